//! HCCL across the cards of one emulator.
//!
//! Wherever cards would hang or mix up their data, the whole group fails with an error that names
//! the ranks.

mod call;
mod communicator;
mod enqueue;
mod exchange;
mod group;
mod rendezvous;

pub use call::{Call, Kind};
pub use enqueue::Collective;
pub use group::{Communicator, Group};
pub(super) use rendezvous::{Meeting, Waits};
