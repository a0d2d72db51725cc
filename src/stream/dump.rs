//! A stream's part in `ASCEND_AOT_DUMP` on a card.

use super::lane::Turn;
use crate::driver::Module;
use crate::error::{AclError, Result};
use crate::kernel::Arg;

impl Turn<'_> {
    fn may_dump(&self) -> bool {
        !self.state.batch.is_capture && self.state.may_wait()
    }

    /// Waits for earlier work if the module's launches are saved. A wait lets go of all that is
    /// held, so this comes before a launch's memory is.
    #[inline]
    pub(super) fn settle_for_dump(&mut self, module: &Module) -> Result<()> {
        match module.dump() {
            Some(_) if self.may_dump() => self.synchronize(),
            _ => Ok(()),
        }
    }

    /// Calls `launch`, which enqueues the module on this stream, and saves it if that is wanted.
    #[inline]
    pub(super) fn launch_dumped(
        &mut self,
        module: &Module,
        grid: [u32; 3],
        args: &[Arg<'_>],
        launch: impl FnOnce() -> Result<(), AclError>,
    ) -> Result<()> {
        let Some(subject) = module.dump() else {
            return Ok(launch()?);
        };
        if !self.may_dump() {
            subject.pass_over(grid, args, "a card ran it during the capture of a graph")?;
            return Ok(launch()?);
        }
        let acl = self.acl;
        let run = || {
            launch()?;
            self.synchronize()
        };
        // SAFETY: the turn has bound the context, and the stream is settled.
        unsafe { subject.save(acl, grid, args, run) }
    }
}
