//! The built-in operations: [`LayerNorm`], [`Matmul`] and [`Reorder`], in f16, bf16 and f32.
//!
//! Each is a builder that describes one call. `run` allocates the result on a
//! [`Stream`](crate::Stream). `run_into` writes a given tensor, and takes any
//! [`Queue`](crate::Queue): a stream, a graph capture, or an engine's own stream. Both only
//! enqueue, and a call that returns an error about its arguments has launched nothing.
//!
//! ```
//! use ascend_aot::ops::{Indices, Matmul, Reorder};
//!
//! let stream = ascend_aot::Device::auto()?.stream()?;
//! let tokens = stream.upload_slice(&[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0], &[3, 2])?;
//! let weights = stream.upload_slice(&[1.0, 10.0], &[2, 1])?;
//!
//! let routed = Reorder::new(&Indices::new(&stream, &[2, 0], 3)?).run(&stream, &tokens)?;
//! let scores = Matmul::new().run(&stream, &routed, &weights)?;
//! assert_eq!(stream.download_vec(&scores)?, [65.0, 21.0]);
//! # Ok::<(), ascend_aot::Error>(())
//! ```
//!
//! An [`engine`](crate::engine) asks a [`Shape`] whether a call can run and what workspace it
//! needs, loads the kernels with the op's `prepare`, and passes the handle's
//! [`Call`](crate::engine::Call) to `run_into`.

mod layer_norm;
mod matmul;
mod operand;
mod plan;
#[doc(hidden)]
pub mod reference;
mod reorder;

pub use layer_norm::{LayerNorm, LayerNormShape};
pub use matmul::{BiasShape, Matmul, MatmulShape};
#[doc(hidden)]
pub use plan::Plan;
pub use plan::Shape;
pub use reorder::{IndexElement, Indices, Reorder, ReorderShape};
