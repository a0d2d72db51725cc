//! The allocator of a device.
//!
//! A [`Block`] is shared by its tensor and by every stream and graph that has work on it. It comes
//! back here only when the last of them lets go, so a cached block is idle and any stream may
//! take it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};

use super::cache::{Cache, malloc};
use super::segments::{GRAIN, Place};
use crate::driver::{Session, call};
use crate::error::AclError;

/// The device memory that a [`Device`](crate::Device) has taken from the runtime.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUsage {
    /// Bytes that tensors, graphs and unfinished work hold.
    pub in_use: usize,
    /// Bytes kept for later allocations. [`Device::trim`](crate::Device::trim) frees them, but for
    /// those that share a segment with bytes in use.
    pub cached: usize,
}

/// The stream that may use a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Owner(u64);

impl Owner {
    /// Any stream of the device may read it, and none may write it.
    pub(crate) const SHARED: Self = Self(0);
    /// It is on its way from one stream to another.
    pub(crate) const NOBODY: Self = Self(1);

    pub(crate) fn number(self) -> u64 {
        self.0
    }

    /// An owner unlike any other in the process.
    pub(crate) fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(2);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// A stream, as something that keeps memory which may no longer be needed.
pub(crate) trait Holder: Send + Sync {
    /// Waits for the work that keeps memory, if it may, and lets go of that memory.
    fn release(&self);
}

#[derive(Debug)]
pub(crate) struct Pool {
    session: Arc<Session>,
    /// Absent if each block is an allocation of its exact size, as the checker needs.
    cache: Option<Mutex<Cache>>,
    /// The bytes of such allocations.
    exact_bytes: Mutex<usize>,
    holders: Mutex<Vec<(Owner, Weak<dyn Holder>)>>,
    /// Every allocation reads this, and one that found no room writes it, so that nobody else takes
    /// the room that it makes. It is locked before any stream.
    admission: RwLock<()>,
}

impl Pool {
    pub(crate) fn new(session: Arc<Session>, caches: bool) -> Arc<Self> {
        Arc::new(Self {
            session,
            cache: caches.then(Mutex::default),
            exact_bytes: Mutex::default(),
            holders: Mutex::default(),
            admission: RwLock::default(),
        })
    }

    pub(crate) fn caches(&self) -> bool {
        self.cache.is_some()
    }

    pub(crate) fn usage(&self) -> MemoryUsage {
        let Some(cache) = &self.cache else {
            let in_use = *self.exact_bytes.lock();
            return MemoryUsage { in_use, cached: 0 };
        };
        let segments = &cache.lock().segments;
        MemoryUsage {
            in_use: segments.in_use(),
            cached: segments.reserved() - segments.in_use(),
        }
    }

    pub(crate) fn register(&self, owner: Owner, holder: Weak<dyn Holder>) {
        let mut holders = self.holders.lock();
        holders.retain(|(_, holder)| holder.strong_count() > 0);
        holders.push((owner, holder));
    }

    /// `bytes` is positive and at most `isize::MAX`. As for [`making_room`](Self::making_room), the
    /// caller has no stream locked.
    pub(crate) fn allocate(
        self: &Arc<Self>,
        bytes: usize,
        owner: Owner,
    ) -> Result<Arc<Block>, AclError> {
        let bytes = bytes.next_multiple_of(if self.caches() { GRAIN } else { 1 });
        Ok(Arc::new(Block {
            place: self.making_room(owner, || self.take(bytes))?,
            pool: Arc::clone(self),
            bytes,
            owner: AtomicU64::new(owner.0),
        }))
    }

    /// Tries `allocate` until it finds room or every stream, `first` before the others, has let go
    /// of what it can. The caller has no stream locked.
    pub(crate) fn making_room<T>(
        &self,
        first: Owner,
        allocate: impl Fn() -> Result<T, AclError>,
    ) -> Result<T, AclError> {
        let lacks_room =
            |result: &Result<T, AclError>| result.as_ref().is_err_and(AclError::is_out_of_memory);
        let mut result = {
            let _among_others = self.admission.read();
            allocate()
        };
        if lacks_room(&result) {
            let _alone = self.admission.write();
            let mut holders = self.holders.lock().clone();
            holders.sort_by_key(|(owner, _)| *owner != first);
            result = allocate();
            for (_, holder) in holders {
                if !lacks_room(&result) {
                    break;
                }
                // One that is gone has let go already, perhaps since the last try.
                holder.upgrade().inspect(|holder| holder.release());
                result = allocate();
            }
        }
        result
    }

    fn take(&self, bytes: usize) -> Result<Place, AclError> {
        if let Some(cache) = &self.cache {
            return cache.lock().take(&self.session, bytes);
        }
        let mut exact_bytes = self.exact_bytes.lock();
        let segment = malloc(self.session.bind()?, bytes)?;
        *exact_bytes += bytes;
        Ok(Place { segment, offset: 0 })
    }

    fn give_back(&self, place: Place, bytes: usize) {
        if let Some(cache) = &self.cache {
            return cache.lock().segments.give_back(place, bytes);
        }
        let mut exact_bytes = self.exact_bytes.lock();
        *exact_bytes -= bytes;
        // SAFETY: no tensor, stream or graph holds the block any more.
        self.session
            .release(|acl| unsafe { call!(acl, aclrtFree(place.segment as *mut _)) });
    }

    /// Frees every segment that has no block, and reports the first failure.
    pub(crate) fn trim(&self) -> Result<(), AclError> {
        let acl = self.session.bind()?;
        (self.cache.iter()).try_for_each(|cache| cache.lock().shrink(acl, 0))
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if let Some(cache) = &mut self.cache {
            self.session.release(|acl| cache.get_mut().shrink(acl, 0));
        }
    }
}

/// The memory of one tensor.
#[derive(Debug)]
pub(crate) struct Block {
    pool: Arc<Pool>,
    place: Place,
    bytes: usize,
    owner: AtomicU64,
}

impl Block {
    pub(crate) fn address(&self) -> u64 {
        self.place.address()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn session(&self) -> &Arc<Session> {
        &self.pool.session
    }

    pub(crate) fn owner(&self) -> Owner {
        Owner(self.owner.load(Ordering::Acquire))
    }

    pub(crate) fn set_owner(&self, owner: Owner) {
        self.owner.store(owner.0, Ordering::Release);
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.pool.give_back(self.place, self.bytes);
    }
}
