//! Triton kernels on Huawei Ascend NPUs, with no Python at run time.

// Generated launchers name this crate as a user's would.
extern crate self as ascend_aot;

mod constants;
mod device;
mod driver;
mod element;
pub mod engine;
mod error;
mod kernel;
mod kernels;
mod memory;
pub mod ops;
mod stream;
mod tensor;

pub use device::{Device, DeviceChoice, DeviceOptions};
pub use driver::Cores;
pub use element::{DType, Element, Float};
pub use error::{AclError, Error, Fault, Result};
pub use half::{self, bf16, f16};
#[doc(hidden)]
pub use kernel::Embedded;
pub use kernel::{Arg, Bundle, Grid, Kernel, Parameter, Queue};
pub use memory::{MemoryUsage, Pinned};
pub use ndarray;
pub use stream::{Capture, Event, Graph, Handover, Stream, Transfer};
pub use tensor::{SharedTensor, Tensor, TensorRef, TensorView, TensorViewMut};

/// What the emulator counts and estimates: see [`Device::take_profile`].
#[cfg(feature = "emulator")]
pub mod profile {
    pub use ascend_aot_emulator::{
        ArgumentTraffic, Counts, Estimate, LaunchProfile, PipeTimes, Profile,
    };
}
