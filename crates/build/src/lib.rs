//! Compiles Triton-Ascend kernels ahead of time, from a build script.
//!
//! List the kernels in `kernels/kernels.toml`, and make this the whole of `build.rs`:
//!
//! ```no_run
//! fn main() -> Result<(), ascend_aot_build::Error> {
//!     ascend_aot_build::Build::new("kernels/kernels.toml").run()
//! }
//! ```
//!
//! The crate then gets a typed launcher for each kernel from
//! `include!(concat!(env!("OUT_DIR"), "/kernels.rs"))`.
//!
//! [`Build`] is all that a build script needs. To write a bundle file, or to install the
//! compilers, use the `ascend-aot` command.
//!
//! Compiling a kernel runs its Python file, with the rights of whoever builds.

#![allow(
    clippy::needless_doctest_main,
    reason = "the examples are whole build scripts"
)]

mod back_end;
mod build_script;
mod cache;
mod cann;
mod codegen;
mod committed;
mod compile;
mod emulator;
mod environment;
mod error;
mod files;
mod from_python;
mod front_end;
mod manifest;
mod process;
#[doc(hidden)]
pub mod replace;
mod sources;
mod toolchain;
mod workers;

pub use build_script::Build;
pub use error::{Error, ErrorKind};

// For the `ascend-aot` command, which pins this crate's exact version.
#[doc(hidden)]
pub use {
    cann::Cann,
    compile::Compile,
    toolchain::Toolchain,
    workers::{Event, Progress},
};
