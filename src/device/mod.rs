//! A card or an emulator, opened by us.

mod choice;
mod constants;
#[cfg(feature = "emulator")]
mod emulated;
mod handle;
mod kernels;
mod options;

pub use choice::DeviceChoice;
pub use handle::Device;
pub(crate) use kernels::LoadedKernel;
pub use options::DeviceOptions;
