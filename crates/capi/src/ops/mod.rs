//! The built-in ops.

mod handle;
mod layer_norm;
mod matmul;
mod reorder;
