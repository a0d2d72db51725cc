//! ACL's calls with `Result`s, below both the safe layer and the engine layer.

mod call;
mod chip;
mod module;
mod session;

pub(crate) use call::{Handle, call, create};
pub use chip::Cores;
pub(crate) use chip::{Chip, current_context, sync_launches_from_env};
pub(crate) use module::{Module, Scratch};
pub(crate) use session::Session;
