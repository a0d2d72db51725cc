//! One allocation of device memory, poisoned a page at a time.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering};

use parking_lot::{Mutex, MutexGuard};

use super::shared::{self, Lent, SharedBytes};

/// What fresh memory holds: a NaN in every floating-point type, and -1 in every integer type.
pub const POISON: u8 = 0xff;

const PAGE: usize = 4096;

/// A page that is not yet stored has two bytes of state, both zero at first: this one, which is
/// then not `STORED`, and the difference between `POISON` and the value of all its bytes.
const STORED: u8 = 1;

/// A range of device addresses with its contents.
pub struct Allocation {
    address: u64,
    len: u64,
    bytes: SharedBytes,
    pages: SharedBytes,
    /// Held while the state of a page that is not stored changes.
    paging: Mutex<()>,
    /// Held for the whole of an atomic update.
    atomics: Mutex<()>,
}

impl Allocation {
    pub(super) fn new(address: u64, len: u64) -> Option<Self> {
        let bytes = SharedBytes::new(usize::try_from(padded(len)).ok()?)?;
        Self::of(address, len, bytes)
    }

    /// `bytes` has the padded size, and keeps its contents but for the padding.
    pub(super) fn over(address: u64, len: u64, bytes: Lent) -> Option<Self> {
        let allocation = Self::of(address, len, SharedBytes::Lent(bytes))?;
        shared::fill(allocation.pages.get(), STORED);
        shared::fill(&allocation.bytes.get()[len as usize..], POISON);
        Some(allocation)
    }

    fn of(address: u64, len: u64, bytes: SharedBytes) -> Option<Self> {
        Some(Self {
            address,
            len,
            bytes,
            pages: SharedBytes::new(2 * (padded(len) as usize).div_ceil(PAGE))?,
            paging: Mutex::new(()),
            atomics: Mutex::new(()),
        })
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    /// The size that was asked for. Nothing may be written past it.
    pub fn size(&self) -> u64 {
        self.len
    }

    /// The size with the padding that ACL adds, which kernels may read.
    pub fn padded_size(&self) -> u64 {
        padded(self.len)
    }

    /// Reads from `offset` on, which must stay within the padded size.
    #[inline]
    pub(in crate::machine) fn read(&self, offset: usize, target: &mut [u8]) {
        let range = offset..offset + target.len();
        if self.is_stored(&range) {
            shared::read(&self.bytes.get()[range], target);
        } else {
            self.read_by_page(range, target);
        }
    }

    /// Writes from `offset` on, which must stay within the padded size.
    #[inline]
    pub(in crate::machine) fn write(&self, offset: usize, source: &[u8]) {
        let range = offset..offset + source.len();
        if self.is_stored(&range) {
            shared::write(source, &self.bytes.get()[range]);
        } else {
            self.write_by_page(range, source);
        }
    }

    /// Sets a range of bytes. Whole pages that were never written stay unstored.
    pub(super) fn fill(&self, range: Range<usize>, value: u8) {
        for (page, part) in pages_of(range) {
            if part.len() == PAGE {
                let _paging = self.paging.lock();
                if self.uniform_value(page).is_some() {
                    self.state(page)[1].store(value ^ POISON, Ordering::Relaxed);
                    continue;
                }
            }
            self.store(page);
            shared::fill(&self.bytes.get()[part], value);
        }
    }

    /// Excludes every other atomic update of this allocation.
    pub(in crate::machine) fn lock_atomics(&self) -> MutexGuard<'_, ()> {
        self.atomics.lock()
    }

    fn read_by_page(&self, range: Range<usize>, target: &mut [u8]) {
        for (page, part) in pages_of(range.clone()) {
            let target = &mut target[part.start - range.start..][..part.len()];
            match self.uniform_value(page) {
                Some(value) => target.fill(value),
                None => shared::read(&self.bytes.get()[part], target),
            }
        }
    }

    fn write_by_page(&self, range: Range<usize>, source: &[u8]) {
        for (page, part) in pages_of(range.clone()) {
            self.store(page);
            shared::write(
                &source[part.start - range.start..][..part.len()],
                &self.bytes.get()[part],
            );
        }
    }

    /// Makes host memory hold the page's contents.
    fn store(&self, page: usize) {
        if self.uniform_value(page).is_none() {
            return;
        }
        let _paging = self.paging.lock();
        if let Some(value) = self.uniform_value(page) {
            let bytes = &self.bytes.get()[page * PAGE..];
            shared::fill(&bytes[..bytes.len().min(PAGE)], value);
            self.state(page)[0].store(STORED, Ordering::Release);
        }
    }

    #[inline]
    fn is_stored(&self, range: &Range<usize>) -> bool {
        (range.start / PAGE..range.end.div_ceil(PAGE))
            .all(|page| self.uniform_value(page).is_none())
    }

    /// The value of every byte of a page that is not stored.
    #[inline]
    fn uniform_value(&self, page: usize) -> Option<u8> {
        let state = self.state(page);
        (state[0].load(Ordering::Acquire) != STORED)
            .then(|| state[1].load(Ordering::Relaxed) ^ POISON)
    }

    #[inline]
    fn state(&self, page: usize) -> &[AtomicU8] {
        &self.pages.get()[2 * page..][..2]
    }
}

/// ACL rounds a size up to 32 bytes and adds 32 more.
pub fn padded(len: u64) -> u64 {
    (len.saturating_add(31) & !31).saturating_add(32)
}

/// Each page that a range meets, with the part of the range that lies in it.
fn pages_of(range: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
    (range.start / PAGE..range.end.div_ceil(PAGE)).map(move |page| {
        (
            page,
            range.start.max(page * PAGE)..range.end.min((page + 1) * PAGE),
        )
    })
}
