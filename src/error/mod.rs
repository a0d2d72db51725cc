//! What can go wrong.

mod acl;
mod kind;
mod refused;

pub use acl::{AclError, Fault};
pub use kind::{BundleError, Error, Result};
pub use refused::Refused;
