//! Compiled kernels: finding one, and launching it on any queue.

mod argument;
mod bundle;
mod grid;
mod queue;
mod variant;

pub(crate) use argument::Memory;
pub use argument::{Arg, Parameter};
pub use bundle::{Bundle, Embedded};
pub use grid::Grid;
pub(crate) use grid::MAX_BLOCKS;
pub use queue::Queue;
pub(crate) use queue::Submit;
pub use variant::Kernel;
pub(crate) use variant::KernelId;
