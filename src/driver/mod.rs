//! ACL's calls with `Result`s, below both the safe layer and the engine layer.

mod call;
mod chip;
mod hccl;
mod module;
mod session;

pub(crate) use call::{Handle, call, create};
pub use chip::Cores;
pub(crate) use chip::{Chip, current_context, switch_from_env, sync_launches_from_env};
pub use hccl::Reduction;
pub(crate) use hccl::{Exchange, Rank, check_hccl};
pub(crate) use module::{LaunchMemory, Module};
pub(crate) use session::Session;
