//! Launching on a stream.

use std::sync::Arc;

use super::handle::Stream;
use super::lane::Lane;
use super::state::outside_capture;
use crate::driver::Cores;
use crate::error::{Error, Result};
use crate::kernel::Collective;
use crate::kernel::{Arg, Kernel, Permit, Queue, Submit, Table};
use crate::memory::Block;
use crate::tensor::{Region, TensorRef, TensorView, TensorViewMut};

impl Stream {
    /// Unlike its handle, no later stream has this.
    pub(crate) fn identity(&self) -> u64 {
        self.lane.owner.number()
    }
}

impl Queue for Stream {
    fn cores(&self) -> Cores {
        self.cores()
    }
}

impl Submit for Stream {
    unsafe fn collective(&self, collective: &Collective<'_>) -> Result<()> {
        let is_ours = |(stream, _): &(_, _)| *stream == self.identity();
        if !collective.rank.home.as_ref().is_some_and(is_ours) {
            return Err(Error::invalid(
                "queue",
                "the stream that the communicator was made for",
                "another",
            ));
        }
        let mut turn = self.lane.enter()?;
        if let Some(input) = &collective.input {
            turn.hold("x", input.memory(), false)?;
        }
        let (name, output) = &collective.output;
        turn.hold(name, output.memory(), true)?;
        turn.held().add(collective.rank);
        turn.held().limit_waits(Some(collective.rank.timeout_ms()));
        let _alone = self.device().session().hccl_turn.lock();
        // SAFETY: `enter` bound the context, everything is held, and the caller checked the rest.
        unsafe { collective.enqueue(self.as_raw()) }
    }

    unsafe fn submit(&self, kernel: &Kernel, grid: [u32; 3], args: &[Arg<'_>]) -> Result<()> {
        let device = self.device();
        let loaded = device.load(kernel)?;
        let before = match device.looks_for_nan() {
            true => self.before_launch(kernel, args)?,
            false => None,
        };
        let spare = match loaded.scratch(grid.iter().product()).bytes() {
            0 => None,
            bytes => Some(self.lane.take_spare(bytes)?),
        };
        let mut turn = self.lane.enter()?;
        turn.settle_for_dump(&loaded)?;
        let scratch = spare.as_ref().map_or(0, |block| block.address());
        if let Some(block) = spare {
            turn.held().add_block(&block, true);
            if device.pool().caches() {
                turn.state.batch.spare.push(block);
            }
        }
        for (parameter, arg) in kernel.parameters().iter().zip(args) {
            turn.hold(parameter.name(), arg.memory(), parameter.is_written())?;
        }
        turn.held().add_kernel(&loaded);
        let fields = args.iter().map(Arg::field);
        // SAFETY: `enter` bound the context, everything is held, and the caller checked the rest.
        let launch =
            || unsafe { loaded.launch(device.session(), self.lane.raw, grid, scratch, fields) };
        turn.launch_dumped(&loaded, grid, args, launch)?;
        turn.after_launch(None)?;
        drop(turn);
        before.map_or(Ok(()), |before| {
            self.after_watched_launch(kernel, args, &before)
        })
    }

    fn lend(&self, _: Permit, bytes: usize) -> Result<TensorViewMut<'_, u8>> {
        let block = self.lane.take_spare(bytes)?;
        Ok(TensorViewMut::new(Region::bytes_at(0, bytes).within(block)))
    }

    fn take_back(&self, _: Permit, bytes: &TensorRef<u8>) {
        if let Some(block) = &bytes.region().block
            && self.device().pool().caches()
        {
            self.lane.state.lock().batch.spare.push(Arc::clone(block));
        }
    }

    fn constant(&self, table: Table) -> Result<TensorView<'_, u8>> {
        let device = self.device();
        if let Some(uploaded) = device.uploaded(table) {
            return Ok(uploaded);
        }
        outside_capture(|| device.upload(table)).map_err(|error| {
            let what = format_args!("no thread can upload {}: {error}", table.name);
            Error::unsupported(what, "run the op once before the capture")
        })?
    }
}

impl Lane {
    /// A block that only earlier work on this stream uses. The caller has no turn.
    fn take_spare(&self, bytes: usize) -> Result<Arc<Block>> {
        let mut turn = self.enter()?;
        let spare = &mut turn.state.batch.spare;
        spare.sort_unstable_by_key(|block| block.bytes());
        if let Some(smallest) = spare.iter().position(|block| block.bytes() >= bytes) {
            return Ok(spare.swap_remove(smallest));
        }
        // The new block replaces one, so that there are never more than were lent at once.
        spare.pop();
        drop(turn);
        self.allocate(bytes)
    }
}
