//! Memory that lasts from one launch of an op to the next.

use std::fmt;
use std::ops::{Deref, DerefMut};

use crate::element::Element;
use crate::error::Result;
use crate::kernel::Permit;
use crate::kernel::Queue;
use crate::tensor::{Region, TensorRef, TensorViewMut};

/// A dense tensor that a [`Queue`] lends for intermediate results. Its elements are arbitrary
/// until they are written, and it dereferences to [`TensorRef`].
///
/// Drop it once its launches are enqueued: later work on the queue then reuses the memory. A
/// stream or a graph allocates it when it has none to spare. An engine's queue takes it from the
/// [`Workspace`](crate::engine::Workspace), in the order of a stack.
pub struct Scratch<'a, T> {
    queue: &'a dyn Queue,
    bytes: TensorViewMut<'a, u8>,
    tensor: TensorViewMut<'a, T>,
}

impl<'a, T: Element> Scratch<'a, T> {
    /// Borrows a tensor of this shape, at an address that is a multiple of 64.
    ///
    /// # Errors
    ///
    /// If the shape is too large, the device has no room, or an engine's workspace is too small.
    #[inline]
    pub fn new(queue: &'a impl Queue, shape: &[usize]) -> Result<Self> {
        let region = Region::dense(shape, size_of::<T>())?;
        let bytes = match region.bytes() {
            0 => TensorViewMut::absent(),
            size => queue.lend(Permit(()), size)?,
        };
        let tensor = TensorViewMut::new(region.at(bytes.region()));
        Ok(Self {
            queue,
            bytes,
            tensor,
        })
    }
}

impl<T> Drop for Scratch<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if !self.bytes.is_empty() {
            self.queue.take_back(Permit(()), &self.bytes);
        }
    }
}

impl<T> Deref for Scratch<'_, T> {
    type Target = TensorRef<T>;

    #[inline]
    fn deref(&self) -> &TensorRef<T> {
        &self.tensor
    }
}

impl<T> DerefMut for Scratch<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut TensorRef<T> {
        &mut self.tensor
    }
}

impl<T: Element> fmt::Debug for Scratch<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tensor.fmt(f)
    }
}
