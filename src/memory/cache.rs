//! When the cache takes a segment from the runtime, how large, and when it gives one back.

use ascend_aot_sys::{ACL_HBM_MEM, ACL_MEM_MALLOC_HUGE_FIRST, Acl};

use super::segments::{Class, GRAIN, Place, Segments};
use crate::driver::{Session, call, create};
use crate::error::AclError;

/// The peak of use is that of the current and the previous period of this many allocations.
const PERIOD: u32 = 4096;

/// Segments for small blocks grow with the need for them, up to this size.
const SMALL_SEGMENT: usize = 2 << 20;

#[derive(Debug, Default)]
pub(super) struct Cache {
    pub(super) segments: Segments,
    /// The most bytes in use, in the previous period and in this one.
    peaks: [usize; 2],
    allocations: u32,
    /// What the segments could grow to, when the runtime was last asked.
    reach: usize,
}

impl Cache {
    /// `bytes` is a positive multiple of the grain.
    pub(super) fn take(&mut self, session: &Session, bytes: usize) -> Result<Place, AclError> {
        if self.allocations == PERIOD {
            (self.allocations, self.peaks) = (0, [self.peaks[1], self.segments.occupied()]);
            self.shrink(session.bind()?, self.bound(bytes))?;
        }
        let place = match self.segments.take(bytes, self.splittable(bytes)) {
            Some(place) => place,
            None => self.grow(session.bind()?, bytes)?,
        };
        self.allocations += 1;
        self.peaks[1] = self.peaks[1].max(self.segments.occupied());
        Ok(place)
    }

    /// Frees idle segments, smallest first, until all together have at most `limit` bytes.
    pub(super) fn shrink(&mut self, acl: &Acl, limit: usize) -> Result<(), AclError> {
        let mut result = Ok(());
        while self.segments.reserved() > limit {
            let Some((address, ..)) = self.segments.idle().next() else {
                break;
            };
            result = result.and(self.free(acl, address));
        }
        result
    }

    /// The recent peak of use, once `bytes` more are taken.
    fn peak(&self, bytes: usize) -> usize {
        let next = self.segments.occupied() + bytes;
        self.peaks.into_iter().fold(next, usize::max)
    }

    /// What the segments should not exceed.
    fn bound(&self, bytes: usize) -> usize {
        let peak = self.peak(bytes);
        peak.saturating_add(peak / 2)
    }

    /// The largest idle or new segment that may be split. A block in it strands the rest, and could
    /// so make an allocation fail for which the device has room.
    fn splittable(&self, bytes: usize) -> usize {
        let spare = self.reach.saturating_sub(self.peak(bytes));
        let allowance = (self.reach / 8).min(spare / 2);
        allowance.saturating_sub(self.segments.stranded())
    }

    fn grow(&mut self, acl: &Acl, bytes: usize) -> Result<Place, AclError> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: both pointers are valid for the writes.
        unsafe { call!(acl, aclrtGetMemInfo(ACL_HBM_MEM, &mut free, &mut total)) }?;
        self.reach = self.segments.reserved().saturating_add(free);

        let mut size = self.roomy_size(acl, bytes)?;
        self.shrink(acl, self.bound(bytes).saturating_sub(size))?;
        let address = match malloc(acl, size) {
            Err(error) if error.is_out_of_memory() => {
                self.shrink(acl, 0)?;
                size = bytes;
                malloc(acl, size)
            }
            result => result,
        }?;
        Ok(self.segments.add(address, size, bytes))
    }

    /// The size of a new segment for a block of `bytes`. Idle segments that were too small for it
    /// are traded for room in the new one, so that varying sizes come to share a few segments.
    fn roomy_size(&mut self, acl: &Acl, bytes: usize) -> Result<usize, AclError> {
        let (class, splittable) = (Class::of(bytes), self.splittable(bytes));
        let wanted = if class == Class::Small {
            (self.segments.reserved_for(class) / 2).min(SMALL_SEGMENT)
        } else {
            let idle: Vec<_> = self.segments.idle().collect();
            let mut merged = bytes;
            for (address, size, _) in idle.into_iter().filter(|idle| idle.2 == class) {
                if merged + size <= splittable {
                    merged += size;
                    self.free(acl, address)?;
                }
            }
            merged
        };
        let room = self.bound(bytes).saturating_sub(self.segments.reserved());
        let size = wanted.min(room).min(splittable);
        Ok((size - size % GRAIN).max(bytes))
    }

    fn free(&mut self, acl: &Acl, segment: u64) -> Result<(), AclError> {
        self.segments.remove(segment);
        // SAFETY: the segment is ours, and has no block.
        unsafe { call!(acl, aclrtFree(segment as *mut _)) }
    }
}

pub(super) fn malloc(acl: &Acl, bytes: usize) -> Result<u64, AclError> {
    // SAFETY: `create` gives a pointer that is valid for the write.
    create(|out| unsafe { call!(acl, aclrtMalloc(out, bytes, ACL_MEM_MALLOC_HUGE_FIRST)) })
        .map(|address| address.0 as u64)
}
