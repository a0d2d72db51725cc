//! Tensors in `.npy` and `.safetensors` files.
//!
//! [`TensorFile`] reads one, in whatever type, byte order and layout it was saved. [`Outputs`]
//! writes several, whole or not at all.

mod error;
mod location;
mod npy;
mod npy_header;
mod read;
mod safetensors;
mod saved;
mod scalar;
mod write;

#[cfg(test)]
mod tests;

pub use error::FileError;
pub use read::TensorFile;
pub use saved::{Saved, Slot};
pub use scalar::{Number, Stored, is_float};
pub use write::Outputs;

/// NumPy's own limit.
pub const MAX_AXES: usize = 64;
