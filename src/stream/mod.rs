//! Queues of work that keep alive whatever the work uses.

mod copy;
mod dump;
mod event;
mod graph;
mod handle;
mod handover;
mod held;
mod lane;
mod launch;
mod non_finite;
mod state;
mod transfer;

pub use event::Event;
pub use graph::{Capture, Graph};
pub use handle::Stream;
pub use handover::Handover;
pub use transfer::Transfer;
