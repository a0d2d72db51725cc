//! Device memory that is also the host's, for a program that stands in for a tensor library.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::NonNull;
use std::{fmt, ptr};

use crate::control::Emulator;
use crate::machine::padded;

/// An allocation on device 0 whose bytes are host memory, so that neither side needs a copy.
/// Dropping it frees the allocation, as `aclrtFree` would.
///
/// ```
/// use ascend_aot_emulator::{Attached, Emulator};
///
/// let mut bytes = vec![0; Attached::room_for(100)];
/// let host = std::ptr::NonNull::from(bytes.as_mut_slice()).cast();
/// // SAFETY: `bytes` has the room, and is not touched while it is attached.
/// let attached = unsafe { Emulator::new().attach(host, 100) }.expect("the device has room");
/// assert!(!attached.as_ptr().is_null());
/// ```
pub struct Attached {
    emulator: Emulator,
    address: u64,
    /// The offsets that held the filler when they were last looked at.
    unwritten: Vec<Range<usize>>,
}

impl Emulator {
    /// Makes `len` bytes at `host` a device allocation, unless the device has no room for it.
    ///
    /// # Safety
    ///
    /// `host` is valid for reads and writes of [`Attached::room_for`] that many bytes, until the
    /// result is dropped and no launch runs. No Rust reference to them is live during a call to
    /// the emulator.
    pub unsafe fn attach(&self, host: NonNull<u8>, len: usize) -> Option<Attached> {
        Some(Attached {
            // SAFETY: the caller's duty is the same.
            address: unsafe { self.runtime().attach(host, len as u64) }.ok()?,
            emulator: self.clone(),
            unwritten: std::iter::once(0..len).collect(),
        })
    }
}

impl Attached {
    /// The host memory that `len` bytes need, with the padding that kernels may read.
    pub fn room_for(len: usize) -> usize {
        padded(len as u64) as usize
    }

    /// The device address.
    pub fn as_ptr(&self) -> *mut c_void {
        ptr::without_provenance_mut(self.address as usize)
    }

    /// Tells the checker what the host has written, which it cannot see: everything but the
    /// aligned words that have held `filler` at every call. Until the first call, nothing is.
    pub fn written_except(&mut self, filler: [u8; 4]) {
        let runtime = self.emulator.runtime();
        runtime.find_unwritten(self.address, filler, &mut self.unwritten);
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        self.emulator.runtime().detach(self.address);
    }
}

impl fmt::Debug for Attached {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Attached({:#x})", self.address)
    }
}
