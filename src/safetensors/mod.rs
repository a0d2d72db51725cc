//! Loads tensors from `.safetensors` files onto a device. It needs the `safetensors` feature.
//!
//! Data moves in pieces of at most 2 MiB and is converted on the way, so the host never holds a
//! whole tensor. Only the part that is asked for is read.
//!
//! ```no_run
//! use ascend_aot::safetensors::{Checkpoint, load_joined};
//! use ascend_aot::{Device, bf16};
//!
//! let stream = Device::auto()?.stream()?;
//! let model = Checkpoint::open("models/llama")?; // One file, or shards.
//! let norm = model.tensor("model.norm.weight")?.expect_shape(&[4096])?.load::<bf16>(&stream)?;
//!
//! // The first card's half of two projections, as one matrix.
//! let half = |name| model.tensor(&format!("model.layers.0.mlp.{name}.weight"))?.slice(0, 0..7168);
//! let gate_up = load_joined::<bf16>(&stream, &[half("gate_proj")?, half("up_proj")?])?;
//! # Ok::<(), ascend_aot::Error>(())
//! ```

mod checkpoint;
mod convert;
mod foreign;
mod header;
mod source;
mod stored;

pub use checkpoint::Checkpoint;
pub use stored::{StoredTensor, load_joined};
