//! The file format that holds compiled Triton-Ascend kernels.
//!
//! A `Bundle` has one `Kernel` per Triton function. A kernel has one `Variant` per choice
//! of types and constants, and a variant has one `Image` per device that can run it. Opening a
//! bundle reads only its index; code stays compressed in a `Blob` until it is asked for.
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
//! The file format is stable. This crate's Rust types are not, and are hidden: they are shared by
//! `ascend-aot` and `ascend-aot-build`, which pin its exact version and are what programs should use.
#![forbid(unsafe_code)]

mod blob;
mod bundle;
#[doc(hidden)]
pub mod dump;
mod error;
mod format;
mod image;
mod kernel;
#[doc(hidden)]
pub mod limits;
mod selector;
mod signature;
mod validate;

#[doc(hidden)]
pub use {
    blob::Blob,
    bundle::{Bundle, Lookups, Source},
    error::Error,
    format::FORMAT_VERSION,
    image::{CoreType, Image, ImageKind, Launch, OnChipMemory},
    kernel::{Constant, Kernel, MixMode, Variant, Warning},
    selector::Selector,
    signature::{Access, Argument, ArgumentKind, Scalar},
    validate::is_identifier,
};
