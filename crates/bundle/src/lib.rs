//! The file format that holds compiled Triton-Ascend kernels.
//!
//! A [`Bundle`] has one [`Kernel`] per Triton function. A kernel has one [`Variant`] per choice
//! of types and constants, and a variant has one [`Image`] per device that can run it. Opening a
//! bundle reads only its index; code stays compressed in a [`Blob`] until it is asked for.
//!
//! ```no_run
//! use ascend_aot_bundle::Bundle;
//!
//! let bundle = Bundle::open("kernels/kernels.bundle")?;
//! for variant in bundle.variants() {
//!     println!("{variant}: {} images", variant.images.len());
//! }
//! # Ok::<(), ascend_aot_bundle::Error>(())
//! ```
//!
//! The file format is stable. This crate's Rust types are not: they are shared by `ascend-aot`
//! and `ascend-aot-build`, which pin its exact version and are what programs should use.

mod blob;
mod bundle;
mod error;
mod format;
mod image;
mod kernel;
pub mod limits;
mod signature;
mod validate;

pub use blob::Blob;
pub use bundle::{Bundle, Source};
pub use error::Error;
pub use format::FORMAT_VERSION;
pub use image::{CoreType, Image, ImageKind, Launch, OnChipMemory};
pub use kernel::{Constant, Kernel, MixMode, Variant, Warning};
pub use signature::{Access, Argument, ArgumentKind, Scalar};
pub use validate::is_identifier;
