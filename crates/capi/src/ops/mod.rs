//! The built-in ops.

pub(crate) mod handle;
mod layer_norm;
mod matmul;
mod reorder;
