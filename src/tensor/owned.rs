//! Tensors that own their memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::borrowed::{TensorRef, deref_to_tensor_ref};
use super::region::Region;
use crate::element::Element;
use crate::error::{Refused, Result};

/// A dense array in device memory. It dereferences to [`TensorRef`], which has most methods.
///
/// A [`Stream`](crate::Stream) makes it, and only that stream may use it. It can be dropped at
/// any time and on any thread: the memory stays until the work that uses it has finished.
///
/// ```
/// # let stream = ascend_aot::Device::auto()?.stream()?;
/// let x = stream.zeros::<f32>(&[2, 3, 4])?.reshape(&[6, 4])?;
/// assert_eq!(stream.download(&x)?.shape(), [6, 4]);
/// # Ok::<(), ascend_aot::Error>(())
/// ```
pub struct Tensor<T> {
    region: Region,
    element: PhantomData<T>,
}

deref_to_tensor_ref!(mut Tensor<T>);

impl<T> Tensor<T> {
    pub(crate) fn new(region: Region) -> Self {
        Self {
            region,
            element: PhantomData,
        }
    }

    /// The same elements under another shape. Nothing is copied.
    ///
    /// # Errors
    ///
    /// If the number of elements differs.
    pub fn reshape(self, shape: &[usize]) -> Result<Self, Refused<Self>> {
        let (_, region) = Refused::unless(self, |tensor| tensor.region.reshaped(shape))?;
        Ok(Self::new(region))
    }
}

/// A tensor that every stream of its device may read and none may write, such as a model's
/// weights. [`Stream::share`](crate::Stream::share) makes it, and clones share the memory.
#[derive(Clone)]
pub struct SharedTensor<T> {
    region: Region,
    element: PhantomData<T>,
}

deref_to_tensor_ref!(SharedTensor<T>);

impl<T> SharedTensor<T> {
    pub(crate) fn new(Tensor { region, element }: Tensor<T>) -> Self {
        Self { region, element }
    }
}
