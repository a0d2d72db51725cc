//! Device memory with a cache, and pinned host memory.

mod pinned;
mod pool;

pub use pinned::Pinned;
pub use pool::MemoryUsage;
pub(crate) use pool::{Block, Owner, Pool};
