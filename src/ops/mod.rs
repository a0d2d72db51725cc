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
//! An [`engine`](crate::engine) makes a [dry run](crate::engine::DryRun) of its calls, and then
//! passes a [`Call`](crate::engine::Call) to `run_into`. For one op alone, a [`Shape`] and the op's
//! `prepare` are short for that. [`extend`](crate::extend) is for writing more ops.

mod baseline;
mod layer_norm;
mod matmul;
mod reorder;
mod shape;

pub use layer_norm::{LayerNorm, LayerNormShape};
pub use matmul::{BiasShape, Matmul, MatmulShape};
pub use reorder::{IndexElement, Indices, Reorder, ReorderShape};
pub use shape::Shape;

#[cfg(feature = "testing")]
use crate::testing::{Family, Op};

/// The ops of this crate.
#[cfg(feature = "testing")]
pub(crate) const FAMILY: Family = Family {
    name: "builtin",
    bundle: crate::Bundle::builtin,
    ops: &[
        Op::of::<layer_norm::testing::Description>(),
        Op::of::<matmul::testing::Description>(),
        Op::of::<reorder::testing::Description>(),
    ],
};
