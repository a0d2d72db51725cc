//! Moving tensors between the streams of a device.

use std::fmt;
use std::sync::Arc;

use ascend_aot_sys::ACL_EVENT_SYNC;

use super::event::Marker;
use super::handle::Stream;
use super::lane::Turn;
use crate::element::Element;
use crate::error::{Refused, Result};
use crate::kernel::Memory;
use crate::memory::Owner;
use crate::tensor::{SharedTensor, Tensor};

/// A tensor on its way from one stream to another, which may be on another thread.
///
/// ```
/// let device = ascend_aot::Device::auto()?;
/// let (producer, consumer) = (device.stream()?, device.stream()?);
/// let handover = producer.send(producer.zeros::<i32>(&[3])?)?;
/// let x = consumer.receive(handover)?;
/// assert_eq!(consumer.download_vec(&x)?, [0, 0, 0]);
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[must_use = "the tensor is dropped unless a stream receives it"]
pub struct Handover<T> {
    tensor: Tensor<T>,
    sent: Arc<Marker>,
}

impl Stream {
    /// Gives up a tensor, as of the end of the work so far. The host does not wait.
    ///
    /// A fault in that work is reported by this stream alone, so wait for this stream too before
    /// trusting what the receiver computes.
    ///
    /// # Errors
    ///
    /// If the tensor belongs to another stream.
    pub fn send<T: Element>(&self, tensor: Tensor<T>) -> Result<Handover<T>, Refused<Tensor<T>>> {
        let (tensor, sent) =
            self.give_up(tensor, Owner::NOBODY, |turn| turn.record(ACL_EVENT_SYNC))?;
        Ok(Handover { tensor, sent })
    }

    /// Takes over a tensor. This stream's later work waits for the sender's; the host does not.
    ///
    /// # Errors
    ///
    /// If the tensor comes from another device.
    pub fn receive<T: Element>(
        &self,
        handover: Handover<T>,
    ) -> Result<Tensor<T>, Refused<Handover<T>>> {
        let (handover, ()) = Refused::unless(handover, |handover| {
            let mut turn = self.lane.enter()?;
            turn.wait("handover", &handover.sent)?;
            if let Some(block) = &handover.tensor.region().block {
                block.set_owner(self.lane.owner);
                turn.state.batch.take_on(block.bytes());
            }
            Ok(())
        })?;
        Ok(handover.tensor)
    }

    /// Waits for the stream, then makes a tensor read-only and open to every stream of the device.
    ///
    /// # Errors
    ///
    /// If the tensor belongs to another stream, or earlier work failed.
    pub fn share<T: Element>(
        &self,
        tensor: Tensor<T>,
    ) -> Result<SharedTensor<T>, Refused<Tensor<T>>> {
        let (tensor, ()) = self.give_up(tensor, Owner::SHARED, |turn| turn.synchronize())?;
        Ok(SharedTensor::new(tensor))
    }

    /// Passes a tensor of this stream to `owner`, once `finish` has ordered the work on it.
    fn give_up<T, R>(
        &self,
        tensor: Tensor<T>,
        owner: Owner,
        finish: impl FnOnce(&mut Turn<'_>) -> Result<R>,
    ) -> Result<(Tensor<T>, R), Refused<Tensor<T>>> {
        Refused::unless(tensor, |tensor| {
            let (memory, mut turn) = (Memory::of(tensor.region()), self.lane.enter()?);
            let block = self.lane.admit("tensor", memory, true)?;
            let finished = finish(&mut turn)?;
            if let Some(block) = block {
                block.set_owner(owner);
            }
            Ok(finished)
        })
    }
}

impl<T: Element> fmt::Debug for Handover<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Handover").field(&self.tensor).finish()
    }
}
