//! Bytes that several threads may read and write at once.
//!
//! A kernel can race with itself, and that must give it wrong values at worst. So every access has
//! the effect of relaxed atomic accesses to single bytes.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use memmap2::{MmapOptions, MmapRaw};

/// From this size on, memory comes straight from the operating system, which commits it lazily.
const MAPPED_FROM: usize = 256 << 10;

/// Huge pages make first touches and strided access much cheaper. Larger spans go without, since
/// they tend to be touched sparsely.
#[cfg(target_os = "linux")]
const HUGE_PAGES: std::ops::RangeInclusive<usize> = 2 << 20..=1 << 30;

const ALIGNMENT: usize = 64;

/// Zeroed bytes, aligned to a cache line.
pub(super) enum SharedBytes {
    Heap(Box<[AtomicU8]>),
    Mapped(MmapRaw),
    /// Neither zeroed nor aligned by us.
    Lent(Lent),
}

/// Memory that its owner keeps valid for as long as this lives.
pub(super) struct Lent(NonNull<[AtomicU8]>);

impl Lent {
    /// # Safety
    ///
    /// `start` is valid for reads and writes of `len` bytes while the result lives, and no Rust
    /// reference to them is live while it is used.
    pub(super) unsafe fn new(start: NonNull<u8>, len: usize) -> Self {
        Self(NonNull::slice_from_raw_parts(start.cast(), len))
    }
}

// SAFETY: it stands for a shared slice of atomics.
unsafe impl Send for Lent {}
// SAFETY: as above.
unsafe impl Sync for Lent {}

impl SharedBytes {
    /// At least `len` bytes, or `None` if the host has no room for them.
    pub(super) fn new(len: usize) -> Option<Self> {
        if len < MAPPED_FROM {
            return Some(Self::Heap(
                (0..len + ALIGNMENT).map(|_| AtomicU8::new(0)).collect(),
            ));
        }
        let map = MmapRaw::from(
            MmapOptions::new()
                .len(len)
                .no_reserve_swap()
                .map_anon()
                .ok()?,
        );
        #[cfg(target_os = "linux")]
        {
            use memmap2::Advice::{HugePage, NoHugePage};
            // Only a hint: a kernel built without huge pages refuses it.
            let _ = map.advise(if HUGE_PAGES.contains(&len) {
                HugePage
            } else {
                NoHugePage
            });
        }
        Some(Self::Mapped(map))
    }

    #[inline]
    pub(super) fn get(&self) -> &[AtomicU8] {
        match self {
            Self::Heap(bytes) => &bytes[bytes.as_ptr().addr().wrapping_neg() % ALIGNMENT..],
            // SAFETY: the mapping is private, initialised and alive while `self` is borrowed, and
            // it is only ever reached through this slice of atomics.
            Self::Mapped(map) => unsafe {
                std::slice::from_raw_parts(map.as_mut_ptr().cast(), map.len())
            },
            // SAFETY: whoever lent the bytes vouched for them.
            Self::Lent(lent) => unsafe { lent.0.as_ref() },
        }
    }
}

#[inline]
pub(super) fn read(source: &[AtomicU8], target: &mut [u8]) {
    assert_eq!(source.len(), target.len());
    // SAFETY: the lengths are equal, and an exclusive slice overlaps nothing.
    unsafe { copy(source.as_ptr().cast(), target.as_mut_ptr(), target.len()) }
}

#[inline]
pub(super) fn write(source: &[u8], target: &[AtomicU8]) {
    assert_eq!(source.len(), target.len());
    // SAFETY: the lengths are equal, atomics may be written through a shared reference, and plain
    // bytes that are borrowed cannot also be atomics.
    unsafe {
        copy(
            source.as_ptr(),
            target.as_ptr().cast_mut().cast(),
            source.len(),
        )
    }
}

pub(super) fn fill(target: &[AtomicU8], value: u8) {
    const CHUNK: usize = 1024;
    if target.len() < ALIGNMENT {
        return target.iter().for_each(|byte| byte.store(value, Relaxed));
    }
    let values = [value; CHUNK];
    for chunk in target.chunks(CHUNK) {
        write(&values[..chunk.len()], chunk);
    }
}

/// Copies with the effect of relaxed atomic loads and stores of single bytes, in any order.
///
/// Rust has no such copy, and to call `memcpy` from Rust would promise the compiler that nothing
/// races. Called from assembly it promises nothing, and the processor's own loads and stores are
/// atomic for each byte.
///
/// # Safety
///
/// `source` must be readable and `target` writable for `len` bytes, and they must not overlap.
#[inline]
unsafe fn copy(source: *const u8, target: *mut u8, len: usize) {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    unsafe extern "C" {
        fn memcpy(
            target: *mut std::ffi::c_void,
            source: *const std::ffi::c_void,
            len: usize,
        ) -> *mut std::ffi::c_void;
    }
    #[cfg(all(target_arch = "x86_64", unix))]
    // SAFETY: a call by the C convention, with arguments that the caller vouches for.
    unsafe {
        std::arch::asm!(
            "call {memcpy}", memcpy = in(reg) memcpy as *const (),
            in("rdi") target, in("rsi") source, in("rdx") len, clobber_abi("C"),
        );
    }
    #[cfg(all(target_arch = "aarch64", unix))]
    // SAFETY: a call by the C convention, with arguments that the caller vouches for.
    unsafe {
        std::arch::asm!(
            "blr {memcpy}", memcpy = in(reg) memcpy as *const (),
            in("x0") target, in("x1") source, in("x2") len, clobber_abi("C"),
        );
    }
    #[cfg(not(all(any(target_arch = "x86_64", target_arch = "aarch64"), unix)))]
    for index in 0..len {
        // SAFETY: the caller vouches for both ranges, and a relaxed load writes nothing.
        unsafe {
            let value = AtomicU8::from_ptr(source.add(index).cast_mut()).load(Relaxed);
            AtomicU8::from_ptr(target.add(index)).store(value, Relaxed);
        }
    }
}
