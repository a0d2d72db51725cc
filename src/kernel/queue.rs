//! Where launches go.

use super::argument::Arg;
use super::grid::Grid;
use super::variant::Kernel;
use crate::driver::Cores;
use crate::error::Result;
use crate::tensor::TensorRef;

/// Something that takes launches: a [`Stream`](crate::Stream), a graph's
/// [`Capture`](crate::Capture), or an engine's [`Call`](crate::engine::Call).
///
/// A function that takes `&impl Queue` works with all three. No other type can implement it.
pub trait Queue: Submit {
    /// The cores of the device that will run the work.
    fn cores(&self) -> Cores;
}

/// The part of [`Queue`] that users cannot name.
pub trait Submit {
    /// Finds the loaded kernel and its scratch memory, and enqueues it.
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`], which has checked the grid and the arguments.
    #[doc(hidden)]
    unsafe fn submit(&self, kernel: &Kernel, grid: [u32; 3], args: &[Arg<'_>]) -> Result<()>;

    /// Is told of a launch with no blocks, which enqueues nothing.
    #[doc(hidden)]
    #[inline]
    fn skip(&self, _kernel: &Kernel) -> Result<()> {
        Ok(())
    }

    /// The device's copy of the table in the `constants` module.
    #[doc(hidden)]
    fn constants(&self) -> Result<&TensorRef<u8>>;
}

impl<Q: Queue> Queue for &Q {
    #[inline]
    fn cores(&self) -> Cores {
        (**self).cores()
    }
}

impl<Q: Queue> Submit for &Q {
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
    fn constants(&self) -> Result<&TensorRef<u8>> {
        (**self).constants()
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
