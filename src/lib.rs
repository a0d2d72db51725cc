//! Triton kernels on Huawei Ascend NPUs, with no Python at run time.
//!
//! Kernels are compiled ahead of time and launched through CANN's ACL runtime, which is loaded when
//! a card is opened. Without a card, a built-in emulator runs the same compiled programs.
//! Nothing here has run on a card yet.
//!
//! ```
//! use ascend_aot::ndarray::array;
//! use ascend_aot::{Device, ops::Matmul};
//!
//! let stream = Device::auto()?.stream()?; // The card if there is one, else the emulator.
//! let x = stream.upload(&array![[1.0_f32, 2.0], [3.0, 4.0]])?;
//! let bias = stream.upload(&array![10.0, 20.0])?;
//!
//! let y = Matmul::new().bias(&bias).run(&stream, &x, &x)?;
//! assert_eq!(stream.download(&y)?, array![[17.0, 30.0], [25.0, 42.0]].into_dyn());
//! # Ok::<(), ascend_aot::Error>(())
//! ```
//!
//! # Where to look
//!
//! | To | See |
//! |---|---|
//! | Open a card or the emulator, with its checker or profiler | [`Device`], [`DeviceOptions`] |
//! | Allocate, upload, download and wait | [`Stream`] |
//! | Load a model's weights | `safetensors`, with the feature of that name |
//! | Reshape and slice | [`Tensor`] and [`TensorRef`], which are like `Vec<T>` and `[T]` |
//! | Run LayerNorm, matmul or token reorder | [`ops`] |
//! | Run your own Triton kernel | the `ascend-aot-build` crate for typed launchers, or [`Bundle`] |
//! | Write an op that works on every queue | [`extend`] |
//! | Replay many launches with one call | [`Graph`] |
//! | Overlap copies with work, or use several streams | [`Transfer`], [`Handover`], [`SharedTensor`] |
//! | Use an engine's own streams and memory | [`engine`] |
//!
//! # Environment
//!
//! - `ASCEND_AOT_DEVICE` is what [`Device::auto`] opens: `auto`, `npu`, `npu:N` or `emulator`.
//! - `ASCEND_AOT_SYNC_LAUNCHES=1` waits after every launch, to find the kernel behind a fault.
//!
//! # Features
//!
//! `emulator`, on by default, builds the emulator in. In a debug build it is slow unless your
//! `Cargo.toml` has it optimised:
//!
//! ```toml
//! [profile.dev.package.ascend-aot-emulator]
//! opt-level = 3
//! ```

// Generated launchers name this crate as a user's would.
extern crate self as ascend_aot;

pub mod collective;
mod device;
mod driver;
mod dump;
#[forbid(unsafe_code)]
mod element;
pub mod engine;
#[forbid(unsafe_code)]
mod error;
#[forbid(unsafe_code)]
pub mod extend;
mod kernel;
mod kernels;
#[forbid(unsafe_code)]
mod label;
mod memory;
#[cfg(doctest)]
mod misuse;
pub mod ops;
#[cfg(feature = "safetensors")]
#[forbid(unsafe_code)]
pub mod safetensors;
mod stream;
mod tensor;
#[cfg(feature = "testing")]
pub mod testing;

pub use ascend_aot_sys::{LoadError, UnsupportedSoc};
pub use device::{Device, DeviceChoice, DeviceOptions};
pub use driver::Cores;
pub use element::{DType, Element, Float};
pub use error::{AclError, BundleError, Error, Fault, Refused, Result};
pub use half::{self, bf16, f16};
#[doc(hidden)]
pub use kernel::Embedded;
pub use kernel::{Arg, Bundle, Grid, Kernel, Parameter, Queue};
pub use label::Label;
pub use memory::{MemoryUsage, Pinned};
pub use ndarray;
pub use stream::{Capture, Event, Graph, Handover, Stream, Transfer};
pub use tensor::{Heads, HeadsMut, SharedTensor, Tensor, TensorRef, TensorView, TensorViewMut};

/// What the emulator counts and estimates: see [`Device::take_profile`].
#[cfg(feature = "emulator")]
pub mod profile {
    pub use ascend_aot_emulator::{
        ArgumentTraffic, Counts, Estimate, GroupProfile, LaunchProfile, PipeTimes, Profile,
    };
}

/// Compiles and runs the examples in the manual.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/library.md")]
#[doc = include_str!("../docs/engines.md")]
#[doc = include_str!("../docs/cards.md")]
mod manual {}
