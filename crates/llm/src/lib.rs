//! The ops of a language model's decoder, for [`ascend_aot`].
//!
//! Whatever changes from step to step is read on the device: lengths, positions, block tables,
//! routes and temperatures. So one captured graph serves every step. Each op is a builder whose
//! `run_into` takes any [`Queue`](ascend_aot::Queue), as the built-in ops' does. `docs/llm.md` has
//! the contracts. Nothing here has run on a card yet.
//!
//! # Features
//!
//! Each family is a feature, on by default: `norm`, `attention`, `moe`, `int8` and `sampling`. A
//! build for a card compiles every variant, so leave out those that you do not need. Models compute
//! in f16 or bf16, and with the `f32` feature in f32 too.

#[cfg(feature = "attention")]
mod attention;
mod checks;
mod index;
#[cfg(feature = "int8")]
mod int8;
#[cfg(feature = "moe")]
mod moe;
#[cfg(feature = "norm")]
mod norm;
#[cfg(feature = "sampling")]
mod sampling;
#[cfg(feature = "testing")]
mod testing;
#[cfg(any(feature = "moe", feature = "int8"))]
mod tiling;

#[cfg(feature = "attention")]
pub use attention::{Attention, RopeCache};
pub use index::Index;
#[cfg(feature = "int8")]
pub use int8::{MatmulInt8, Quantize};
#[cfg(feature = "moe")]
pub use moe::{GroupedMatmul, GroupedMatmulInt8, MoeCombine, MoeDispatch, MoeRoute, Scoring};
#[cfg(feature = "norm")]
pub use norm::{RmsNorm, SwiGlu};
#[cfg(feature = "sampling")]
pub use sampling::Sample;

/// The families that are switched on, described for tools and tests. Unstable.
#[cfg(feature = "testing")]
pub const FAMILIES: &[ascend_aot::testing::Family] = &[
    #[cfg(feature = "norm")]
    norm::FAMILY,
    #[cfg(feature = "attention")]
    attention::FAMILY,
    #[cfg(feature = "moe")]
    moe::FAMILY,
    #[cfg(feature = "int8")]
    int8::FAMILY,
    #[cfg(feature = "sampling")]
    sampling::FAMILY,
];
