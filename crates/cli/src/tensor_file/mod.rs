//! Tensors in `.npy` and `.safetensors` files.
//!
//! [`TensorFile`] reads one, in whatever type, byte order and layout it was saved. [`Outputs`]
//! writes several, whole or not at all.

mod entry;
mod error;
mod foreign;
mod location;
mod npy;
mod npy_header;
mod pieces;
mod read;
mod safetensors;
mod saved;
mod scalar;
mod write;

#[cfg(test)]
mod tests;

pub use entry::MAX_AXES;
pub use error::FileError;
pub use read::TensorFile;
pub use saved::{Saved, Slot};
pub use scalar::{Number, Stored, is_float, spelling};
pub use write::Outputs;
