//! Copies between pinned memory and the device, during which the host goes on.

use std::fmt;
use std::sync::Arc;

use ascend_aot_sys::{ACL_MEMCPY_DEVICE_TO_HOST, ACL_MEMCPY_HOST_TO_DEVICE};

use super::copy::check_len;
use super::event::Event;
use super::handle::Stream;
use super::lane::{Lane, Turn};
use crate::element::Element;
use crate::error::{Error, Result};
use crate::kernel::Memory;
use crate::memory::Pinned;
use crate::tensor::{Region, TensorRef};

/// A copy under way, which has the host buffer until [`wait`](Self::wait) gives it back.
///
/// Dropping or forgetting it is harmless: the copy goes on, and the stream keeps the buffer.
///
/// ```
/// let device = ascend_aot::Device::auto()?;
/// let stream = device.stream()?;
/// let mut x = stream.empty(&[3])?;
///
/// let mut buffer = device.pinned::<i32>(3)?;
/// buffer.copy_from_slice(&[2, 0, 1]);
/// let upload = stream.upload_async(buffer, &mut x)?;
/// let download = stream.download_async(&x, device.pinned(3)?)?;
///
/// assert_eq!(*download.wait()?, [2, 0, 1]);
/// let buffer = upload.wait()?; // Free for the next batch.
/// # Ok::<(), ascend_aot::Error>(())
/// ```
pub struct Transfer<T> {
    buffer: Pinned<T>,
    end: End,
}

enum End {
    Upload(Event),
    /// Only a wait for the whole stream shows that the work which made the data did not fail.
    Download {
        lane: Arc<Lane>,
        waits_before: u64,
    },
}

impl Stream {
    /// Enqueues a copy of `buffer` into `to`, and returns at once. A view that is not aligned as
    /// [`copy`](Self::copy) describes makes it wait instead.
    ///
    /// # Errors
    ///
    /// If the sizes differ, `buffer` is another device's, or `to` belongs to another stream.
    pub fn upload_async<T: Element>(
        &self,
        buffer: Pinned<T>,
        to: &mut TensorRef<T>,
    ) -> Result<Transfer<T>> {
        {
            let (to, mut turn) = (to.region(), self.lane.enter()?);
            let from = turn.hold_pinned(&buffer, to)?;
            turn.hold("to", Memory::of(to), true)?;
            // SAFETY: both are held and alike, and the buffer is pinned.
            unsafe { turn.copy_later(&from, to, ACL_MEMCPY_HOST_TO_DEVICE) }?;
        }
        let end = End::Upload(self.record()?);
        Ok(Transfer { buffer, end })
    }

    /// Enqueues a copy of `from` into `buffer`, and returns at once. A view that is not aligned as
    /// [`copy`](Self::copy) describes makes it wait instead.
    ///
    /// # Errors
    ///
    /// If the sizes differ, `buffer` is another device's, or `from` belongs to another stream.
    pub fn download_async<T: Element>(
        &self,
        from: &TensorRef<T>,
        buffer: Pinned<T>,
    ) -> Result<Transfer<T>> {
        let (from, mut turn) = (from.region(), self.lane.enter()?);
        let to = turn.hold_pinned(&buffer, from)?;
        turn.hold("from", Memory::of(from), false)?;
        // SAFETY: both are held and alike, and the buffer is pinned.
        unsafe { turn.copy_later(from, &to, ACL_MEMCPY_DEVICE_TO_HOST) }?;
        let end = End::Download {
            lane: Arc::clone(&self.lane),
            waits_before: turn.state.waits,
        };
        Ok(Transfer { buffer, end })
    }
}

impl Turn<'_> {
    /// Holds `buffer`, and describes it in the rows and columns of `tensor`.
    fn hold_pinned<T>(&mut self, buffer: &Pinned<T>, tensor: &Region) -> Result<Region> {
        check_len("buffer", buffer.len(), tensor)?;
        if let Some(block) = buffer.block() {
            if !Arc::ptr_eq(&block.session, self.lane.device.session()) {
                return Err(Error::invalid(
                    "buffer",
                    "pinned by this stream's device",
                    "another device's",
                ));
            }
            self.held().add(block);
        }
        Ok(tensor.on_host(buffer.start()))
    }
}

impl<T> Transfer<T> {
    /// Waits for the copy and gives the buffer back. For a download it waits for the whole
    /// stream, unless something already has, so that a fault never passes for a result.
    ///
    /// # Errors
    ///
    /// If the stream's work failed.
    pub fn wait(self) -> Result<Pinned<T>> {
        match &self.end {
            End::Upload(event) => event.synchronize()?,
            End::Download { lane, waits_before } => {
                let mut turn = lane.enter()?;
                if turn.state.waits == *waits_before {
                    turn.synchronize()?;
                }
            }
        }
        Ok(self.buffer)
    }
}

impl<T> fmt::Debug for Transfer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Transfer").field(&self.buffer).finish()
    }
}
