//! An Ascend A2/A3 device that runs compiled kernels on the host's processor.

#[doc(hidden)]
pub mod machine;
#[doc(hidden)]
pub mod profiler;

pub use profiler::{ArgumentTraffic, Counts, Estimate, LaunchProfile, PipeTimes, Profile};
