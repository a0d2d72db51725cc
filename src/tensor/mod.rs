//! Typed device memory with a shape.

mod borrowed;
mod heads;
mod overlap;
mod owned;
mod parts;
mod region;
mod views;

pub use borrowed::{TensorRef, TensorView, TensorViewMut};
pub use heads::{Heads, HeadsMut};
pub(crate) use overlap::Span;
pub use owned::{SharedTensor, Tensor};
pub(crate) use region::Region;
