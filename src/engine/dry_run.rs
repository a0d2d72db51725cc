//! Checking a call without making it.

use std::cell::Cell;

use super::context::Context;
use crate::driver::Cores;
use crate::error::Result;
use crate::kernel::{Arg, Kernel, Queue, Submit};
use crate::tensor::{Region, TensorRef, TensorView};

/// A [`Queue`] that launches nothing, so that the C API's queries apply an op's own checks.
#[derive(Debug)]
pub struct DryRun<'a> {
    context: &'a Context,
    constants: TensorView<'static, u8>,
    workspace_size: Cell<usize>,
}

impl<'a> DryRun<'a> {
    /// Stands for a stream of `context`. It makes no ACL call.
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            constants: TensorView::new(Region::absent(1)),
            workspace_size: Cell::new(0),
        }
    }

    /// The bytes of workspace that would serve every launch so far.
    pub fn workspace_size(&self) -> usize {
        self.workspace_size.get()
    }
}

impl Queue for DryRun<'_> {
    fn cores(&self) -> Cores {
        self.context.cores()
    }
}

impl Submit for DryRun<'_> {
    unsafe fn submit(&self, kernel: &Kernel, grid: [u32; 3], _: &[Arg<'_>]) -> Result<()> {
        let grid = grid.map(|side| side as usize);
        let needed = self.context.workspace_size(kernel, grid)?;
        self.workspace_size.update(|size| size.max(needed));
        Ok(())
    }

    fn skip(&self, kernel: &Kernel) -> Result<()> {
        self.context.check(kernel)
    }

    fn constants(&self) -> Result<&TensorRef<u8>> {
        Ok(&self.constants)
    }
}
