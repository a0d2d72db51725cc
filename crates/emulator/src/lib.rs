//! An Ascend A2/A3 device that runs compiled kernels on the host's processor.
//!
//! An [`Emulator`] offers the same ACL functions as CANN's library. It keeps their rules and status
//! codes, and faults wherever a card would go wrong in silence.
//!
//! ```
//! use ascend_aot_emulator::Emulator;
//! use ascend_aot_sys::{ACL_ERROR_RT_CONTEXT_NULL, ACL_SUCCESS};
//!
//! let acl = Emulator::new().acl();
//! let mut stream = std::ptr::null_mut();
//! // SAFETY: the pointers are null where that is allowed, and otherwise valid.
//! unsafe {
//!     assert_eq!(acl.aclInit(std::ptr::null()), ACL_SUCCESS);
//!     assert_eq!(acl.aclrtCreateStream(&mut stream), ACL_ERROR_RT_CONTEXT_NULL);
//!     assert_eq!(acl.aclrtSetDevice(0), ACL_SUCCESS);
//!     assert_eq!(acl.aclrtCreateStream(&mut stream), ACL_SUCCESS);
//! }
//! ```

mod acl;
mod attached;
#[forbid(unsafe_code)]
mod checker;
#[forbid(unsafe_code)]
mod control;
#[forbid(unsafe_code)]
mod label;
#[doc(hidden)]
pub mod machine;
#[forbid(unsafe_code)]
mod profiler;
mod runtime;

pub use attached::Attached;
pub use checker::{InvalidWaiver, Waiver};
pub use control::{Emulator, EmulatorBuilder, Hold};
pub use label::Label;
pub use profiler::{
    ArgumentTraffic, Counts, Estimate, GroupProfile, LaunchProfile, PipeTimes, Profile,
};
pub use runtime::{Cann, Usage};
// For the library's dumps. It pins this crate's exact version.
#[doc(hidden)]
pub use runtime::{Witness, witnessed};
