//! Finds what a card would get wrong only now and then: races, unpaired flags, and uninitialised
//! data that reaches an output. The machine itself checks bounds and finds deadlocks.
//!
//! State about global memory is kept in intervals, so a huge tensor costs only what is touched.
//! `docs/checker.md` states the rules.

mod access;
mod allocations;
mod intervals;
mod launch;
mod parallel;
mod races;
mod region;
mod scene;
mod streams;
mod undefined;
mod undo;
mod waiver;

pub use access::Finding;
pub use allocations::Checker;
pub use launch::LaunchCheck;
pub use parallel::check_in_parallel;
pub use streams::{Stamp, Timelines};
pub use waiver::{InvalidWaiver, Waiver};
