//! Device memory with a cache, and pinned host memory.

mod cache;
mod pinned;
mod pool;
mod segments;

pub use pinned::Pinned;
pub use pool::MemoryUsage;
pub(crate) use pool::{Block, Holder, Owner, Pool};
