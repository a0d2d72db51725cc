//! Raw bindings to CANN's ACL runtime and to HCCL, loaded at run time.
//!
//! [`Acl`] and [`Hccl`] are the function tables. Types and constants keep their C names. Nothing
//! here links against CANN, so a program that uses this crate starts on any machine.
//!
//! ```no_run
//! use ascend_aot_sys::{Acl, Status};
//!
//! let acl = Acl::find()?;
//! let mut cards = 0;
//! // SAFETY: `cards` is valid for the write.
//! let status = Status(unsafe { acl.aclrtGetDeviceCount(&mut cards) });
//! println!("{status}: {cards} cards");
//! # Ok::<(), ascend_aot_sys::LoadError>(())
//! ```

mod bindings;
mod calls;
#[forbid(unsafe_code)]
mod cards;
mod hccl;
mod library;
#[forbid(unsafe_code)]
mod search;
#[forbid(unsafe_code)]
mod soc;
#[forbid(unsafe_code)]
mod status;
mod table;

pub use bindings::{codes::*, hccl_types::*, types::*};
pub use calls::AclCalls;
pub use hccl::{Hccl, HcclCalls};
pub use soc::{Family, Soc, UnsupportedSoc};
pub use status::Status;
pub use table::{Acl, LoadError};
#[doc(hidden)]
pub use {calls::Sealed, cards::card_nodes, search::cann_roots};
