//! Launching on a stream.

use std::sync::Arc;

use super::handle::Stream;
use super::lane::Turn;
use crate::driver::Cores;
use crate::error::Result;
use crate::kernel::{Arg, Kernel, Queue, Submit};
use crate::tensor::TensorRef;

impl Queue for Stream {
    fn cores(&self) -> Cores {
        self.cores()
    }
}

impl Submit for Stream {
    unsafe fn submit(&self, kernel: &Kernel, grid: [u32; 3], args: &[Arg<'_>]) -> Result<()> {
        let device = self.device();
        let loaded = device.load(kernel)?;
        let mut turn = self.lane.enter()?;
        let scratch = turn.hold_scratch(loaded.scratch(grid.iter().product()).bytes())?;
        for (parameter, arg) in kernel.parameters().iter().zip(args) {
            turn.hold(parameter.name(), arg.memory(), parameter.is_written())?;
        }
        turn.held().add_kernel(&loaded);
        let fields = args.iter().map(Arg::field);
        // SAFETY: `enter` bound the context, everything is held, and the caller checked the rest.
        unsafe { loaded.launch(device.session(), self.lane.raw, grid, scratch, fields) }?;
        if device.syncs_launches() && turn.state.may_wait() {
            turn.synchronize()?;
        }
        Ok(())
    }

    fn constants(&self) -> Result<&TensorRef<u8>> {
        self.device().constants()
    }
}

impl Turn<'_> {
    /// The address of `bytes` for the next launch alone.
    fn hold_scratch(&mut self, bytes: usize) -> Result<u64> {
        if bytes == 0 {
            return Ok(0);
        }
        let block = match self.state.batch.scratch.take() {
            Some(block) if block.bytes() >= bytes => block,
            _ => self.allocate(bytes)?,
        };
        self.held().add_block(&block, true);
        if self.lane.device.pool().caches() {
            self.state.batch.scratch = Some(Arc::clone(&block));
        }
        Ok(block.address())
    }
}
