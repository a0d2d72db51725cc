//! Checking a call without making it.

use super::context::Context;
use crate::driver::Cores;
use crate::error::Result;
use crate::kernel::{Arg, Kernel, Queue, Submit};
use crate::tensor::{Region, TensorRef, TensorView};

/// A [`Queue`] that launches nothing, so that the C API's queries apply an op's own checks.
#[derive(Debug)]
pub struct DryRun {
    cores: Cores,
    constants: TensorView<'static, u8>,
}

impl DryRun {
    /// Stands for a stream of `context`. It makes no ACL call.
    pub fn new(context: &Context) -> Self {
        Self {
            cores: context.cores(),
            constants: TensorView::new(Region::absent(1)),
        }
    }
}

impl Queue for DryRun {
    fn cores(&self) -> Cores {
        self.cores
    }
}

impl Submit for DryRun {
    unsafe fn submit(&self, _: &Kernel, _: [u32; 3], _: &[Arg<'_>]) -> Result<()> {
        Ok(())
    }

    fn constants(&self) -> Result<&TensorRef<u8>> {
        Ok(&self.constants)
    }
}
