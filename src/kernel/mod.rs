//! Compiled kernels: finding one, and launching it on any queue.

mod argument;
mod bundle;
mod collective;
mod grid;
mod queue;
mod table;
mod variant;

pub(crate) use argument::Memory;
pub use argument::{Arg, Parameter};
pub use bundle::{Bundle, Embedded};
pub(crate) use collective::Collective;
pub use grid::Grid;
pub(crate) use grid::MAX_BLOCKS;
pub(crate) use queue::Permit;
pub use queue::Queue;
pub(crate) use queue::Submit;
pub(crate) use table::Table;
pub use variant::Kernel;
pub(crate) use variant::KernelId;
