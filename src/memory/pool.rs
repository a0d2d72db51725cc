//! The caching allocator.
//!
//! A [`Block`] is shared by its tensor and by every stream and graph that has work on it. It comes
//! back here only when the last of them lets go, so a cached block is idle and any stream may
//! take it.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ascend_aot_sys::{ACL_MEM_MALLOC_HUGE_FIRST, Acl};
use parking_lot::Mutex;

use crate::driver::{Handle, Session, call, create};
use crate::error::AclError;

/// The device memory that a [`Device`](crate::Device) has taken from the runtime.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUsage {
    /// Bytes that tensors, graphs and unfinished work hold.
    pub in_use: usize,
    /// Bytes kept for later allocations. [`Device::trim`](crate::Device::trim) frees them.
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

    /// An owner unlike any other in the process.
    pub(crate) fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(2);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

#[derive(Debug)]
pub(crate) struct Pool {
    session: Arc<Session>,
    caches: bool,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    idle_by_size: HashMap<usize, Vec<Handle>>,
    usage: MemoryUsage,
}

impl Pool {
    /// Without `caches`, each block is an allocation of its exact size, as the checker needs.
    pub(crate) fn new(session: Arc<Session>, caches: bool) -> Arc<Self> {
        Arc::new(Self {
            session,
            caches,
            state: Mutex::default(),
        })
    }

    pub(crate) fn caches(&self) -> bool {
        self.caches
    }

    pub(crate) fn usage(&self) -> MemoryUsage {
        self.state.lock().usage
    }

    /// `bytes` is positive and at most `isize::MAX`.
    pub(crate) fn allocate(
        self: &Arc<Self>,
        bytes: usize,
        owner: Owner,
    ) -> Result<Arc<Block>, AclError> {
        let bytes = if self.caches {
            size_class(bytes)
        } else {
            bytes
        };
        let address = match self.take_cached(bytes) {
            Some(address) => address,
            None => self.take_fresh(bytes)?,
        };
        Ok(Arc::new(Block {
            pool: Arc::clone(self),
            address,
            bytes,
            owner: AtomicU64::new(owner.0),
        }))
    }

    fn take_cached(&self, bytes: usize) -> Option<Handle> {
        let mut state = self.state.lock();
        let address = state.idle_by_size.get_mut(&bytes)?.pop()?;
        state.usage.cached -= bytes;
        state.usage.in_use += bytes;
        Some(address)
    }

    fn take_fresh(&self, bytes: usize) -> Result<Handle, AclError> {
        let acl = self.session.bind()?;
        let malloc = || {
            // SAFETY: `create` gives a pointer that is valid for the write.
            create(|out| unsafe { call!(acl, aclrtMalloc(out, bytes, ACL_MEM_MALLOC_HUGE_FIRST)) })
        };
        let address = match malloc() {
            Err(error) if error.is_out_of_memory() && self.usage().cached > 0 => {
                self.trim()?;
                malloc()
            }
            result => result,
        }?;
        self.state.lock().usage.in_use += bytes;
        Ok(address)
    }

    /// Frees every cached block, and reports the first failure.
    pub(crate) fn trim(&self) -> Result<(), AclError> {
        self.free_cached(self.session.bind()?)
    }

    fn free_cached(&self, acl: &Acl) -> Result<(), AclError> {
        let idle = {
            let mut state = self.state.lock();
            state.usage.cached = 0;
            mem::take(&mut state.idle_by_size)
        };
        let mut result = Ok(());
        for address in idle.into_values().flatten() {
            // SAFETY: a cached block is ours and idle.
            result = result.and(unsafe { call!(acl, aclrtFree(address.0)) });
        }
        result
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.session.release(|acl| self.free_cached(acl));
    }
}

/// Rounds up by less than an eighth, so that near sizes share blocks.
fn size_class(bytes: usize) -> usize {
    bytes.next_multiple_of((bytes.next_power_of_two() / 16).max(512))
}

/// One allocation.
#[derive(Debug)]
pub(crate) struct Block {
    pool: Arc<Pool>,
    address: Handle,
    bytes: usize,
    owner: AtomicU64,
}

impl Block {
    pub(crate) fn address(&self) -> u64 {
        self.address.0 as u64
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
        let mut state = self.pool.state.lock();
        state.usage.in_use -= self.bytes;
        if self.pool.caches {
            state.usage.cached += self.bytes;
            let idle = state.idle_by_size.entry(self.bytes).or_default();
            idle.push(self.address);
        } else {
            drop(state);
            // SAFETY: no tensor, stream or graph holds the block any more.
            self.session()
                .release(|acl| unsafe { call!(acl, aclrtFree(self.address.0)) });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::size_class;

    #[test]
    fn a_size_class_holds_the_request_and_wastes_little() {
        let edges = (1..63).flat_map(|bit| [(1 << bit) - 1, 1 << bit, (1 << bit) + 1]);
        for bytes in edges.chain([isize::MAX as usize]) {
            let class = size_class(bytes);
            assert!(
                class >= bytes && class - bytes <= (bytes / 8).max(511),
                "{bytes}"
            );
            assert_eq!(size_class(class), class);
        }
    }
}
