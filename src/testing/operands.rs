//! A call with its tensors on the device.

use std::ops::Deref;

use super::numbers::decode;
use super::request::{Request, Slot, missing};
use crate::engine::DryRun;
use crate::tensor::Region;
use crate::{DType, Element, Error, Queue, Result, Stream, Tensor, TensorRef, TensorViewMut};

/// A tensor whose type is known only at run time.
#[derive(Clone, Debug)]
pub struct Untyped {
    pub(super) dtype: DType,
    pub(super) region: Region,
}

impl<T: Element> From<Tensor<T>> for Untyped {
    fn from(tensor: Tensor<T>) -> Self {
        Self {
            dtype: T::DTYPE,
            region: tensor.region().clone(),
        }
    }
}

impl Untyped {
    /// The slot's tensor, in dense memory that `bytes` provides.
    fn dense(slot: Slot<'_>, bytes: impl FnOnce(usize) -> Result<Region>) -> Result<Self> {
        let region = Region::dense(&slot.parameter.view_shape(slot.shape), slot.dtype.size())?;
        let place = bytes(region.bytes())?;
        Ok(Self {
            dtype: slot.dtype,
            region: region.at(&place),
        })
    }
}

/// A [`Request`] with a tensor for each operand, which can be launched many times.
#[derive(Debug)]
pub struct Operands {
    request: Request,
    /// By the parameters' positions.
    tensors: Vec<Option<Untyped>>,
}

impl Deref for Operands {
    type Target = Request;

    fn deref(&self) -> &Request {
        &self.request
    }
}

impl Request {
    /// Takes each input from `load`, by name and type, and makes the outputs, full of zeros.
    ///
    /// # Errors
    ///
    /// If `load` fails or gives another type or size, or the device has no room.
    pub fn stage<E: From<Error>>(
        &self,
        stream: &Stream,
        mut load: impl FnMut(&str, DType) -> Result<Untyped, E>,
    ) -> Result<Operands, E> {
        let operands = self.place(|slot| -> Result<_, E> {
            if !slot.parameter.is_input() {
                let zeros = |bytes| Ok(stream.zeros::<u8>(&[bytes])?.region().clone());
                return Ok(Untyped::dense(slot, zeros)?);
            }
            let Untyped { dtype, region } = load(slot.parameter.name, slot.dtype)?;
            let region = region.reshaped(&slot.parameter.view_shape(slot.shape))?;
            Ok(Untyped { dtype, region })
        })?;
        Ok(operands.completed(stream)?)
    }

    /// The call on tensors that have no memory, for a dry run or an ACL table that does nothing.
    ///
    /// # Errors
    ///
    /// If a shape is too large to address.
    pub fn imagine(&self, dry_run: &DryRun) -> Result<Operands> {
        let imagined = |bytes| Ok(dry_run.tensor::<u8>(&[bytes])?.region().clone());
        self.place(|slot| Untyped::dense(slot, imagined))
    }

    pub(super) fn place<E>(
        &self,
        mut make: impl FnMut(Slot<'_>) -> Result<Untyped, E>,
    ) -> Result<Operands, E> {
        let mut tensors = vec![None; self.op().parameters.len()];
        for slot in self.tensors() {
            tensors[slot.position] = Some(make(slot)?);
        }
        Ok(Operands {
            request: self.clone(),
            tensors,
        })
    }
}

impl Operands {
    /// Enqueues the op.
    ///
    /// # Errors
    ///
    /// The op's own.
    #[inline]
    pub fn launch(&self, queue: &dyn Queue) -> Result<()> {
        (self.op().launch)(queue, self)
    }

    /// A tensor to read.
    ///
    /// # Errors
    ///
    /// If the call lacks it, or it has another type.
    #[inline]
    pub fn input<T: Element>(&self, name: &str) -> Result<&TensorRef<T>> {
        self.optional_input(name)?.ok_or_else(|| missing(name))
    }

    /// A tensor to read, if the call has it.
    ///
    /// # Errors
    ///
    /// If it has another type.
    #[inline]
    pub fn optional_input<T: Element>(&self, name: &str) -> Result<Option<&TensorRef<T>>> {
        match &self.tensors[self.op().position(name)?] {
            None => Ok(None),
            Some(tensor) if tensor.dtype == T::DTYPE => Ok(Some(TensorRef::new(&tensor.region))),
            Some(tensor) => Err(Error::invalid(name, T::DTYPE, tensor.dtype)),
        }
    }

    /// A tensor to write or update.
    ///
    /// # Errors
    ///
    /// As for [`input`](Self::input).
    #[inline]
    pub fn output<T: Element>(&self, name: &str) -> Result<TensorViewMut<'_, T>> {
        self.optional_output(name)?.ok_or_else(|| missing(name))
    }

    /// A tensor to write or update, if the call has it.
    ///
    /// # Errors
    ///
    /// If it has another type.
    #[inline]
    pub fn optional_output<T: Element>(&self, name: &str) -> Result<Option<TensorViewMut<'_, T>>> {
        let tensor = self.optional_input::<T>(name)?;
        Ok(tensor.map(|tensor| TensorViewMut::new(tensor.region().clone())))
    }

    /// A tensor's elements in C order, once the stream's work is done.
    ///
    /// # Errors
    ///
    /// If the call lacks it, or the stream has failed.
    pub fn download(&self, stream: &Stream, name: &str) -> Result<Vec<f64>> {
        let tensor = self
            .at(self.op().position(name)?)
            .ok_or_else(|| missing(name))?;
        let bytes = stream.download_vec(TensorRef::<u8>::new(&tensor.region.retyped(1)?))?;
        Ok(decode(tensor.dtype, &bytes))
    }

    /// Adds or replaces an operand, in [`Describe::complete`](super::Describe::complete).
    ///
    /// # Errors
    ///
    /// If the op has no such parameter.
    pub fn insert<T: Element>(&mut self, name: &str, tensor: Tensor<T>) -> Result<()> {
        let position = self.op().position(name)?;
        self.request.set_tensor(position, T::DTYPE, tensor.shape());
        self.tensors[position] = Some(tensor.into());
        Ok(())
    }

    pub(super) fn completed(mut self, stream: &Stream) -> Result<Self> {
        (self.op().complete)(stream, &mut self)?;
        Ok(self)
    }

    pub(super) fn at(&self, position: usize) -> Option<&Untyped> {
        self.tensors[position].as_ref()
    }
}
