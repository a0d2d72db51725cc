//! The built-in ops against PyTorch and an f64 reference, on the device that `ASCEND_AOT_DEVICE`
//! names. On the built-in emulator the checker is on.

#[macro_use]
mod support;

mod baselines;
mod layer_norm;
mod matmul;
mod pytorch;
mod reorder;
mod tolerances;
mod variants;

// These open the built-in emulator themselves.
#[cfg(feature = "emulator")]
mod engine;
mod extremes;
#[cfg(feature = "emulator")]
mod large;
#[cfg(feature = "emulator")]
mod refusals;
#[cfg(feature = "emulator")]
mod targets;
