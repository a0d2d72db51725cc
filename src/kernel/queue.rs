//! Where launches go.

use super::Collective;
use super::argument::Arg;
use super::grid::Grid;
use super::table::Table;
use super::variant::Kernel;
use crate::driver::Cores;
use crate::error::Result;
use crate::tensor::{TensorRef, TensorView, TensorViewMut};

/// Something that takes launches: a [`Stream`](crate::Stream), a graph's
/// [`Capture`](crate::Capture), or an engine's [`Call`](crate::engine::Call).
///
/// A function that takes `&impl Queue` works with all three, and with a
/// [`DryRun`](crate::engine::DryRun). No other crate can implement it.
pub trait Queue: Submit {
    /// The cores of the device that will run the work.
    fn cores(&self) -> Cores;
}

/// Only this crate can make one. Other crates can call [`Submit`]'s methods through a bound.
pub struct Permit(pub(crate) ());

/// The part of [`Queue`] that users cannot name.
pub trait Submit {
    /// # Safety
    ///
    /// Its tensors have the sizes that it needs.
    unsafe fn collective(&self, collective: &Collective<'_>) -> Result<()>;

    /// Finds the loaded kernel and its scratch memory, and enqueues it.
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`], which has checked the grid and the arguments.
    unsafe fn submit(&self, kernel: &Kernel, grid: [u32; 3], args: &[Arg<'_>]) -> Result<()>;

    /// Is told of a launch with no blocks, which enqueues nothing.
    #[inline]
    fn skip(&self, _kernel: &Kernel) -> Result<()> {
        Ok(())
    }

    /// Lends this many bytes, which are not none, at a multiple of 64.
    fn lend(&self, permit: Permit, bytes: usize) -> Result<TensorViewMut<'_, u8>>;

    /// Lets later work reuse what `lend` gave.
    fn take_back(&self, permit: Permit, bytes: &TensorRef<u8>);

    /// The device's copy of a constant.
    fn constant(&self, table: Table) -> Result<TensorView<'_, u8>>;
}

impl<Q: Queue + ?Sized> Queue for &Q {
    #[inline]
    fn cores(&self) -> Cores {
        (**self).cores()
    }
}

impl<Q: Queue + ?Sized> Submit for &Q {
    unsafe fn collective(&self, collective: &Collective<'_>) -> Result<()> {
        // SAFETY: the caller's duty is the same.
        unsafe { (**self).collective(collective) }
    }

    #[inline]
    unsafe fn submit(&self, kernel: &Kernel, grid: [u32; 3], args: &[Arg<'_>]) -> Result<()> {
        // SAFETY: the caller's duty is the same.
        unsafe { (**self).submit(kernel, grid, args) }
    }

    #[inline]
    fn skip(&self, kernel: &Kernel) -> Result<()> {
        (**self).skip(kernel)
    }

    #[inline]
    fn lend(&self, permit: Permit, bytes: usize) -> Result<TensorViewMut<'_, u8>> {
        (**self).lend(permit, bytes)
    }

    #[inline]
    fn take_back(&self, permit: Permit, bytes: &TensorRef<u8>) {
        (**self).take_back(permit, bytes);
    }

    #[inline]
    fn constant(&self, table: Table) -> Result<TensorView<'_, u8>> {
        (**self).constant(table)
    }
}

impl Kernel {
    /// Enqueues the kernel with `args`, one for each of its [`parameters`](Self::parameters).
    ///
    /// The queue provides the workspace and resets the locks. A [`Stream`](crate::Stream) loads
    /// the kernel on first use, and keeps it and the tensors alive until the work has finished.
    ///
    /// # Errors
    ///
    /// If the arguments do not fit the parameters or belong to another stream, the grid is too
    /// large, the kernel cannot be loaded, or the runtime refuses the launch. A fault on the
    /// device is reported later, by the next wait.
    ///
    /// # Safety
    ///
    /// Nothing on a card checks a kernel's accesses, so with this grid and these scalars the
    /// kernel must:
    ///
    /// - read only within the tensors that it is given, and write only within its outputs;
    /// - not let two blocks race on the same element, other than by atomics;
    /// - end.
    ///
    /// The emulator's checker ([`DeviceOptions::check`](crate::DeviceOptions::check)) tests all
    /// three for the inputs that it is shown.
    #[inline]
    pub unsafe fn launch(
        &self,
        queue: &impl Queue,
        grid: impl Into<Grid>,
        args: &[Arg<'_>],
    ) -> Result<()> {
        self.check(args)?;
        // SAFETY: the arguments are checked, and the rest is the caller's duty.
        unsafe { self.launch_typed(queue, grid, args) }
    }

    /// [`launch`](Self::launch) for generated launchers, whose types have checked the arguments.
    ///
    /// # Safety
    ///
    /// The same, and `args` fit the parameters.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn launch_typed(
        &self,
        queue: &impl Queue,
        grid: impl Into<Grid>,
        args: &[Arg<'_>],
    ) -> Result<()> {
        match grid.into().checked()? {
            // SAFETY: the grid is checked, and the rest is the caller's duty.
            Some(grid) => unsafe { queue.submit(self, grid, args) },
            None => queue.skip(self),
        }
    }
}
