//! CANN's compiler, which makes the binaries that a card runs.

mod binaries;
mod elf;
mod host_library;
mod installation;
mod socs;

pub(crate) use binaries::add_binaries;
pub use binaries::argument_mismatches;
pub use installation::Cann;
pub(crate) use socs::{SOC_VARIABLE, Socs};
