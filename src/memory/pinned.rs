//! Host memory that the device can reach while the host goes on.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::slice;
use std::sync::Arc;

use super::pool::{Owner, Pool};
use crate::driver::{Handle, Session, call, create};
use crate::element::Element;
use crate::error::{Error, Result};

/// One pinned allocation, shared by its buffer and by the streams that copy to or from it.
#[derive(Debug)]
pub(crate) struct HostBlock {
    pub(crate) session: Arc<Session>,
    address: Handle,
    pub(crate) bytes: usize,
}

impl Drop for HostBlock {
    fn drop(&mut self) {
        // SAFETY: no buffer or stream holds the block any more.
        self.session
            .release(|acl| unsafe { call!(acl, aclrtFreeHost(self.address.0)) });
    }
}

/// Page-locked host memory, used as a slice. [`Device::pinned`](crate::Device::pinned) makes it.
///
/// An asynchronous copy takes the buffer and gives it back when the copy is done, so the host
/// cannot touch it meanwhile. See [`Stream::upload_async`](crate::Stream::upload_async).
pub struct Pinned<T> {
    /// Absent when the buffer is empty.
    block: Option<Arc<HostBlock>>,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Element> Pinned<T> {
    pub(crate) fn zeroed(session: &Arc<Session>, pool: &Pool, len: usize) -> Result<Self> {
        let layout = std::alloc::Layout::array::<T>(len)
            .map_err(|_| Error::invalid("len", "small enough to address", len))?;
        if len == 0 {
            return Ok(Self::empty());
        }
        let (acl, bytes) = (session.bind()?, layout.size());
        let address = pool.making_room(Owner::NOBODY, || {
            // SAFETY: `create` gives a pointer that is valid for the write.
            create(|out| unsafe { call!(acl, aclrtMallocHost(out, bytes)) })
        })?;
        // SAFETY: the allocation has that size.
        unsafe { address.0.cast::<u8>().write_bytes(0, bytes) };
        let session = Arc::clone(session);
        Ok(Self {
            block: Some(Arc::new(HostBlock {
                session,
                address,
                bytes,
            })),
            len,
            element: PhantomData,
        })
    }
}

impl<T> Pinned<T> {
    pub(crate) fn empty() -> Self {
        Self {
            block: None,
            len: 0,
            element: PhantomData,
        }
    }

    pub(crate) fn block(&self) -> Option<&Arc<HostBlock>> {
        self.block.as_ref()
    }

    /// The start, without a reference to memory that a copy may be using.
    pub(crate) fn start(&self) -> *mut T {
        let dangling = NonNull::dangling().as_ptr();
        self.block()
            .map_or(dangling, |block| block.address.0.cast())
    }
}

impl<T> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the memory is 64-byte aligned and initialised, any bits are a valid element,
        // and a buffer is out of the caller's reach while a copy uses it.
        unsafe { slice::from_raw_parts(self.start(), self.len) }
    }
}

impl<T> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and no other buffer has this block.
        unsafe { slice::from_raw_parts_mut(self.start(), self.len) }
    }
}

/// Shows no contents, since a [`Transfer`](crate::Transfer) shows its buffer through this.
impl<T> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pinned")
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}
