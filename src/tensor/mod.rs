//! Typed device memory with a shape.

mod borrowed;
mod overlap;
mod owned;
mod parts;
mod region;

pub use borrowed::{TensorRef, TensorView, TensorViewMut};
pub(crate) use overlap::Span;
pub use owned::{SharedTensor, Tensor};
pub(crate) use region::Region;
