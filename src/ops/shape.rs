//! Asking about a call of a built-in op by its sizes.

use crate::Result;
use crate::engine::{Context, DryRun, Prepared};

/// The sizes of a call, without its tensors, for an engine to ask about ahead of time.
/// It is short for a [`DryRun`] of that one call.
///
/// ```no_run
/// use ascend_aot::ops::{BiasShape, MatmulShape, Shape};
///
/// let context = ascend_aot::engine::Context::current()?;
/// let shape = MatmulShape::<ascend_aot::f16>::new(64, 4096, 1024).bias(BiasShape::Full);
/// if shape.check(&context).is_ok() {
///     println!("needs {} bytes", shape.workspace_size(&context)?);
/// }
/// # Ok::<(), ascend_aot::Error>(())
/// ```
pub trait Shape: Sealed {
    /// Whether a call of this shape can run on the context's chip. Nothing is loaded.
    ///
    /// # Errors
    ///
    /// The reason why not: a size past the op's limits, or a build without a binary for the chip.
    fn check(&self, context: &Context) -> Result<()> {
        self.rehearse(&DryRun::new(context))
    }

    /// The bytes of [`Workspace`](crate::engine::Workspace) that a call of this shape needs.
    /// Only a matmul with a [full](super::BiasShape::Full) bias needs any.
    ///
    /// # Errors
    ///
    /// As for [`check`](Self::check).
    fn workspace_size(&self, context: &Context) -> Result<usize> {
        let dry_run = DryRun::new(context);
        self.rehearse(&dry_run).map(|()| dry_run.workspace_size())
    }
}

pub trait Sealed {
    /// Makes the call, on imagined tensors.
    fn rehearse(&self, dry_run: &DryRun) -> Result<()>;

    /// What [`rehearse`](Self::rehearse) needs, which serves every other shape too.
    fn prepare(&self, context: &Context) -> Result<Prepared> {
        let dry_run = DryRun::new(context);
        self.rehearse(&dry_run).and_then(|()| dry_run.prepare())
    }
}
