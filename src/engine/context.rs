//! The engine's context, borrowed.

use ascend_aot_bundle::ImageKind;
use ascend_aot_sys::Acl;

use crate::driver::{Chip, Cores, LaunchMemory, current_context, sync_launches_from_env};
use crate::error::{Error, Result};
use crate::kernel::{Grid, Kernel};

/// An ACL context that the engine owns, and the facts about its device. Dropping it does nothing.
#[derive(Clone, Debug)]
pub struct Context {
    pub(super) chip: Chip,
    pub(super) sync_launches: bool,
}

impl Context {
    pub(crate) fn acl(&self) -> &Acl {
        &self.chip.acl
    }

    /// The context of a device of the safe layer, for dry runs.
    #[cfg(feature = "testing")]
    pub fn of(device: &crate::Device) -> Self {
        Self {
            chip: Chip::clone(device.session()),
            sync_launches: false,
        }
    }

    /// Describes the calling thread's context, through the ACL library that the process has
    /// loaded. It only queries, and never falls back to card 0 or to the built-in emulator.
    ///
    /// # Errors
    ///
    /// If the process has no ACL library, the thread has no context, or the chip is not an A2 or
    /// A3.
    pub fn current() -> Result<Self> {
        // SAFETY: the engine's handles come from the library that it loaded.
        unsafe { Self::with_table(Acl::already_loaded()?) }
    }

    /// As [`current`](Self::current), through a given function table.
    ///
    /// # Errors
    ///
    /// If the thread has no current context, or its chip is not supported.
    ///
    /// # Safety
    ///
    /// Every handle that is later passed in comes from that table.
    pub unsafe fn with_table(acl: Acl) -> Result<Self> {
        let images = if acl.is_emulator() {
            ImageKind::Emulator
        } else {
            ImageKind::Npu
        };
        Ok(Self {
            sync_launches: sync_launches_from_env()?,
            chip: Chip::current(acl, images)?,
        })
    }

    /// Whether to wait after every launch outside a capture, so that a fault is reported by the
    /// call that caused it. The default is `ASCEND_AOT_SYNC_LAUNCHES`, which is 0 or 1.
    #[must_use]
    pub fn sync_launches(mut self, on: bool) -> Self {
        self.sync_launches = on;
        self
    }

    /// The chip's name, such as `Ascend910B4`.
    pub fn soc(&self) -> &'static str {
        self.chip.soc.name()
    }

    /// The numbers of its cores.
    #[inline]
    pub fn cores(&self) -> Cores {
        self.chip.cores
    }

    /// Whether `kernel` was compiled for this chip. It makes no ACL call.
    ///
    /// # Errors
    ///
    /// If it was not.
    pub fn check(&self, kernel: &Kernel) -> Result<()> {
        self.chip.image(kernel.variant()).map(drop)
    }

    /// The bytes of [`Workspace`](super::Workspace) that a launch needs, often 0. It makes no ACL
    /// call.
    ///
    /// # Errors
    ///
    /// If `kernel` was not compiled for this chip, or the grid is too large.
    pub fn workspace_size(&self, kernel: &Kernel, grid: impl Into<Grid>) -> Result<usize> {
        let blocks = grid
            .into()
            .checked()?
            .map_or(0, |grid| grid.iter().product());
        Ok(LaunchMemory::of(&self.chip.image(kernel.variant())?.launch, blocks).bytes())
    }

    /// The table, if this is the calling thread's context.
    pub(super) fn require_current(&self) -> Result<&Acl> {
        if current_context(&self.chip.acl)? != self.chip.context {
            return Err(Error::WrongContext);
        }
        Ok(&self.chip.acl)
    }
}
