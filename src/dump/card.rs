//! Saving launches on a card, by copying around each.

use std::io;

use ascend_aot_sys::{self as sys, Acl};

use super::{Entry, Subject};
use crate::driver::call;
use crate::error::{Error, Result};
use crate::kernel::{Arg, Memory};

fn failed(cause: io::Error) -> Error {
    Error::unsupported(cause, "make room, or name another folder")
}

impl Subject {
    fn begin_with(&self, grid: [u32; 3], args: &[Arg<'_>]) -> Result<Option<Entry>> {
        let values = args.iter().map(|arg| arg.field().0).collect();
        self.begin(values, grid).map_err(failed)
    }

    /// Names a launch that cannot be saved.
    #[cold]
    pub(crate) fn pass_over(&self, grid: [u32; 3], args: &[Arg<'_>], why: &str) -> Result<()> {
        let entry = self.begin_with(grid, args)?;
        entry.map_or(Ok(()), |mut entry| {
            entry.give_up(why.into()).map_err(failed)
        })
    }

    /// Saves a launch around `run`, which enqueues it and waits for it.
    ///
    /// # Safety
    ///
    /// The context of the arguments is current, and no work is using them.
    #[cold]
    pub(crate) unsafe fn save(
        &self,
        acl: &Acl,
        grid: [u32; 3],
        args: &[Arg<'_>],
        run: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Some(mut entry) = self.begin_with(grid, args)? else {
            return run();
        };
        for (position, arg) in args.iter().enumerate() {
            if let Memory::Ours(block) = arg.memory() {
                entry.include_argument(position, block.address(), block.bytes() as u64);
            }
        }
        let read = |address: u64, bytes: &mut [u8]| {
            let (to, from, size) = (bytes.as_mut_ptr().cast(), address as *const _, bytes.len());
            let kind = sys::ACL_MEMCPY_DEVICE_TO_HOST;
            // SAFETY: `bytes` is valid for the write, and the range lies in an argument's block.
            let copied = unsafe { call!(acl, aclrtMemcpy(to, size, from, size, kind)) };
            copied.map_err(io::Error::other)
        };
        entry.save_before(&read).map_err(failed)?;
        let ended = run();
        let saved = match &ended {
            Ok(()) => entry.save_after(&read),
            Err(fault) => entry.give_up(format!("it stopped with a fault: {fault}")),
        };
        ended.and(saved.map_err(failed))
    }
}
