//! Page-locked host memory.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use crate::machine::POISON;

/// Memory from `aclrtMallocHost`. Queued copies share it, so an early free is a fault that can be
/// reported, and never a wild access.
pub struct Pinned {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: this owns plain bytes, and gives access to them only through a raw pointer.
unsafe impl Send for Pinned {}
// SAFETY: as above.
unsafe impl Sync for Pinned {}

impl Pinned {
    /// Poisoned bytes, or `None` if `size` is zero or the host has no room.
    pub fn new(size: usize) -> Option<Self> {
        let layout = Layout::from_size_align(size, 64)
            .ok()
            .filter(|_| size > 0)?;
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc(layout) })?;
        // SAFETY: these are the bytes just allocated.
        unsafe { start.write_bytes(POISON, size) };
        Some(Self { start, layout })
    }

    pub fn address(&self) -> u64 {
        self.start.as_ptr().expose_provenance() as u64
    }

    pub fn end(&self) -> u64 {
        self.address() + self.layout.size() as u64
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: `new` allocated this with the same layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) };
    }
}
