//! Copies between pinned memory and the device, during which the host goes on.

use std::fmt;
use std::sync::Arc;

use ascend_aot_sys::{ACL_MEMCPY_DEVICE_TO_HOST, ACL_MEMCPY_HOST_TO_DEVICE};

use super::copy::check_len;
use super::event::Event;
use super::handle::Stream;
use super::lane::{Lane, Turn};
use crate::element::Element;
use crate::error::{Error, Refused, Result};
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

impl End {
    fn wait(&self) -> Result<()> {
        match self {
            Self::Upload(event) => event.synchronize(),
            Self::Download { lane, waits_before } => {
                let mut turn = lane.enter()?;
                if turn.state.waits == *waits_before {
                    turn.synchronize()?;
                }
                Ok(())
            }
        }
    }
}

impl Stream {
    /// Enqueues a copy of `buffer` into `to`, and returns at once. A view that is not aligned as
    /// [`copy`](Self::copy) describes makes it wait instead.
    ///
    /// # Errors
    ///
    /// If the sizes differ, `buffer` is another device's, or `to` belongs to another stream. The
    /// error gives `buffer` back. If instead the runtime fails partway, the copy may be using the
    /// buffer, so the stream keeps it and the error has an empty one.
    pub fn upload_async<T: Element>(
        &self,
        buffer: Pinned<T>,
        to: &mut TensorRef<T>,
    ) -> Result<Transfer<T>, Refused<Pinned<T>>> {
        let to = to.region();
        self.transfer(buffer, ("to", to, true), |mut turn, from| {
            // SAFETY: both are held and alike, and the buffer is pinned.
            unsafe { turn.copy_later(from, to, ACL_MEMCPY_HOST_TO_DEVICE) }?;
            self.mark(&mut turn).map(End::Upload)
        })
    }

    /// Enqueues a copy of `from` into `buffer`, and returns at once. A view that is not aligned as
    /// [`copy`](Self::copy) describes makes it wait instead.
    ///
    /// # Errors
    ///
    /// If the sizes differ, `buffer` is another device's, or `from` belongs to another stream.
    /// The error gives `buffer` back, as for [`upload_async`](Self::upload_async).
    pub fn download_async<T: Element>(
        &self,
        from: &TensorRef<T>,
        buffer: Pinned<T>,
    ) -> Result<Transfer<T>, Refused<Pinned<T>>> {
        let from = from.region();
        self.transfer(buffer, ("from", from, false), |mut turn, to| {
            // SAFETY: both are held and alike, and the buffer is pinned.
            unsafe { turn.copy_later(from, to, ACL_MEMCPY_DEVICE_TO_HOST) }?;
            Ok(End::Download {
                lane: Arc::clone(&self.lane),
                waits_before: turn.state.waits,
            })
        })
    }

    /// Holds both sides of a copy, then gives `enqueue` the buffer's region.
    fn transfer<T>(
        &self,
        buffer: Pinned<T>,
        (name, tensor, written): (&str, &Region, bool),
        enqueue: impl FnOnce(Turn<'_>, &Region) -> Result<End>,
    ) -> Result<Transfer<T>, Refused<Pinned<T>>> {
        let (buffer, (turn, host)) = Refused::unless(buffer, |buffer| {
            let mut turn = self.lane.enter()?;
            let host = turn.hold_pinned(buffer, tensor)?;
            turn.can_enqueue(&host, tensor)?;
            turn.hold(name, Memory::of(tensor), written)?;
            Ok((turn, host))
        })?;
        match enqueue(turn, &host) {
            Ok(end) => Ok(Transfer { buffer, end }),
            // A part of the copy may be enqueued by now.
            Err(error) => Err(Refused::new(error, Pinned::empty())),
        }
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
            if self.held().add(block) {
                self.state.batch.take_on(block.bytes);
            }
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
    /// If the stream's work failed, or this thread is capturing a graph.
    pub fn wait(self) -> Result<Pinned<T>, Refused<Self>> {
        let (transfer, ()) = Refused::unless(self, |transfer| transfer.end.wait())?;
        Ok(transfer.buffer)
    }
}

impl<T> fmt::Debug for Transfer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Transfer").field(&self.buffer).finish()
    }
}
