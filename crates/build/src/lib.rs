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
#![deny(unsafe_code)]
#![allow(
    clippy::needless_doctest_main,
    reason = "the examples are whole build scripts"
)]

mod back_end;
mod build_script;
mod cache;
#[expect(unsafe_code, reason = "it calls CANN's libraries")]
mod cann;
mod cargo;
mod codegen;
mod committed;
mod compile;
mod emulator;
mod environment;
mod error;
mod exclusions;
mod files;
mod from_python;
mod front_end;
#[doc(hidden)]
pub mod interrupt;
mod live;
mod manifest;
mod options;
mod prebuilt;
mod process;
#[doc(hidden)]
pub mod replace;
mod sources;
mod toolchain;
mod verify;
mod workers;

pub use build_script::Build;
pub use error::{Error, ErrorKind};

// For the `ascend-aot` command, which pins this crate's exact version.
#[doc(hidden)]
pub use {
    cann::{Cann, argument_mismatches},
    compile::Compile,
    live::{Folder, Launched, Live, Recording},
    toolchain::Toolchain,
    verify::{Verdict, Verified, verify},
    workers::{Event, Progress},
};
