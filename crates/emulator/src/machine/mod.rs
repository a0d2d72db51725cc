//! The device itself: its memory, and the cores that run scheduled programs.

#[forbid(unsafe_code)]
mod buffer;
#[forbid(unsafe_code)]
mod execute;
#[forbid(unsafe_code)]
mod fault;
mod library;
mod memory;
#[forbid(unsafe_code)]
mod observer;
#[forbid(unsafe_code)]
mod program;
#[forbid(unsafe_code)]
pub(crate) mod scalar;
#[forbid(unsafe_code)]
mod source;
#[forbid(unsafe_code)]
mod types;
#[forbid(unsafe_code)]
mod view;

pub use execute::{DEFAULT_STEP_BUDGET, Launch};
pub use fault::{Awaited, Fault, FaultKind, OutOfBounds};
pub(crate) use library::set_bits;
pub use library::{FAMILIES, family};
pub(crate) use memory::padded;
pub use memory::{DEVICE_ADDRESSES_START, Memory, MemoryError, POISON};
pub use observer::{
    CLEAN, Event, Factor, Flow, Multiply, Observer, Role, Site, Stage, Taint, Transfer,
    TransferKind, VectorOperation, Work,
};
pub use program::{Kernel, LoadError, MAX_NESTING, MAX_PROGRAM_BYTES, MAX_PROGRAM_ITEMS, Program};
pub use source::{Location, Parameter, Purpose};
pub use types::{CORE_FLAG_IDS, Core, Element, Flag, Pipe, Space, Type};
pub use view::{MAX_RANK, Tile, View};
