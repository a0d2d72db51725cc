//! Learning what calls need without making them.

use std::cell::{Cell, RefCell};

use smallvec::SmallVec;

use super::context::Context;
use super::prepared::Prepared;
use super::stack::Stack;
use crate::driver::{Cores, LaunchMemory};
use crate::element::Element;
use crate::error::{Error, Result};
use crate::kernel::Collective;
use crate::kernel::{Arg, Kernel, Permit, Queue, Submit, Table};
use crate::tensor::{Region, TensorRef, TensorView, TensorViewMut};

/// Imagined tensors start here, far above any device's memory. The workspace lies just below.
const FIRST_TENSOR: u64 = 1 << 60;
const WORKSPACE: u64 = FIRST_TENSOR / 2;

/// A [`Queue`] that launches nothing, and notes what the calls on it would need.
///
/// Run an op or a whole model on it. An error is the one that a real call would give. Then ask for
/// the [`workspace_size`](Self::workspace_size), and [`prepare`](Self::prepare) all of it as one.
/// Until then it makes no ACL call.
///
/// ```no_run
/// use ascend_aot::engine::{Context, DryRun};
/// use ascend_aot::ops::{LayerNorm, Matmul};
/// use ascend_aot::{Queue, Result, TensorRef, f16};
///
/// fn block(queue: &impl Queue, x: &mut TensorRef<f16>, weights: &TensorRef<f16>) -> Result<()> {
///     let mut y = ascend_aot::extend::Scratch::new(queue, x.shape())?;
///     Matmul::new().run_into(queue, x, weights, &mut y)?;
///     LayerNorm::new().run_into(queue, &y, x)
/// }
///
/// let dry_run = DryRun::new(&Context::current()?);
/// let weights = dry_run.tensor(&[512, 512])?;
/// block(&dry_run, &mut dry_run.tensor(&[64, 512])?, &weights)?;
/// let (bytes, prepared) = (dry_run.workspace_size(), dry_run.prepare()?);
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Debug)]
pub struct DryRun {
    context: Context,
    kernels: RefCell<SmallVec<[Kernel; 4]>>,
    constants: RefCell<SmallVec<[Table; 1]>>,
    stack: Stack,
    workspace_size: Cell<usize>,
    next_address: Cell<u64>,
}

impl DryRun {
    /// Stands for a stream of `context`.
    pub fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            kernels: RefCell::default(),
            constants: RefCell::default(),
            stack: Stack::default(),
            workspace_size: Cell::new(0),
            next_address: Cell::new(FIRST_TENSOR),
        }
    }

    /// Imagines a dense tensor, apart from every other. It has no memory, so it is for dry runs
    /// alone, which take real tensors too.
    ///
    /// # Errors
    ///
    /// If the shape is too large to address.
    pub fn tensor<T: Element>(&self, shape: &[usize]) -> Result<TensorViewMut<'static, T>> {
        let mut region = Region::dense(shape, size_of::<T>())?;
        if region.len() > 0 {
            let start = self.next_address.get();
            let end = start.checked_add(LaunchMemory::padded(region.bytes()) as u64);
            self.next_address.set(end.ok_or_else(|| {
                Error::invalid("shape", "small enough to address", format!("{shape:?}"))
            })?);
            region.address = start;
        }
        Ok(TensorViewMut::new(region))
    }

    /// The bytes of [`Workspace`](super::Workspace) that serve every call so far, in any order.
    /// Other shapes may need more, fewer rows too, so run each that you will use.
    pub fn workspace_size(&self) -> usize {
        self.workspace_size.get()
    }

    /// Loads the kernels and constants of every call so far. With each kernel come the others of
    /// its Python file that have its types, so the result serves every shape of those ops.
    ///
    /// Call it under the dry run's context, and before any capture begins.
    ///
    /// # Errors
    ///
    /// As for [`Context::prepare`].
    pub fn prepare(&self) -> Result<Prepared> {
        let mut prepared = self.context.prepare([])?;
        self.prepare_into(&mut prepared).map(|()| prepared)
    }

    /// Adds to `prepared` whatever of that it lacks.
    ///
    /// # Errors
    ///
    /// As for [`prepare`](Self::prepare), or if `prepared` is of another context. It is then
    /// unchanged.
    pub fn prepare_into(&self, prepared: &mut Prepared) -> Result<()> {
        let kernels = self.kernels.borrow();
        let wanted = kernels.iter().flat_map(Kernel::relatives);
        let mut more =
            (self.context).prepare(wanted.filter(|kernel| prepared.module(kernel).is_err()))?;
        for &table in self.constants.borrow().iter() {
            if prepared.constant(table).is_err() {
                more.load_constant(table)?;
            }
        }
        prepared.merge(&mut more)
    }

    #[cfg(feature = "testing")]
    pub(crate) fn kernels(&self) -> Vec<Kernel> {
        self.kernels.borrow().to_vec()
    }

    fn note(&self, kernel: &Kernel, workspace_size: usize) {
        let mut kernels = self.kernels.borrow_mut();
        if kernels.iter().all(|known| known.key() != kernel.key()) {
            kernels.push(kernel.clone());
        }
        self.workspace_size.update(|size| size.max(workspace_size));
    }
}

impl Queue for DryRun {
    fn cores(&self) -> Cores {
        self.context.cores()
    }
}

impl Submit for DryRun {
    unsafe fn collective(&self, _: &Collective<'_>) -> Result<()> {
        Ok(())
    }

    unsafe fn submit(&self, kernel: &Kernel, grid: [u32; 3], _: &[Arg<'_>]) -> Result<()> {
        let grid = grid.map(|side| side as usize);
        let needed = self.context.workspace_size(kernel, grid)?;
        self.note(kernel, self.stack.top().saturating_add(needed));
        Ok(())
    }

    fn skip(&self, kernel: &Kernel) -> Result<()> {
        self.context.check(kernel).map(|()| self.note(kernel, 0))
    }

    fn lend(&self, _: Permit, bytes: usize) -> Result<TensorViewMut<'_, u8>> {
        let end = self.stack.after(bytes);
        if end as u64 > FIRST_TENSOR - WORKSPACE {
            let found = format_args!("{bytes} bytes");
            return Err(Error::invalid("shape", "small enough to address", found));
        }
        self.workspace_size.update(|size| size.max(end));
        let address = WORKSPACE + self.stack.push(bytes) as u64;
        Ok(TensorViewMut::new(Region::bytes_at(address, bytes)))
    }

    fn take_back(&self, _: Permit, bytes: &TensorRef<u8>) {
        let offset = bytes.region().address - WORKSPACE;
        self.stack.pop(offset as usize, bytes.len());
    }

    fn constant(&self, table: Table) -> Result<TensorView<'_, u8>> {
        let mut constants = self.constants.borrow_mut();
        if constants.iter().all(|known| known.key() != table.key()) {
            constants.push(table);
        }
        let place = self.tensor::<u8>(&[table.bytes.len()])?;
        Ok(TensorView::new(place.region().clone()))
    }
}
