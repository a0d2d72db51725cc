//! Typed device memory with a shape.

mod borrowed;
mod owned;
mod region;

pub use borrowed::{TensorRef, TensorView, TensorViewMut};
pub use owned::{SharedTensor, Tensor};
pub(crate) use region::{Region, Span};
