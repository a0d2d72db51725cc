//! Collectives across cards, through HCCL. Only a program that uses them needs that library.
//!
//! Each rank has a card, a [`Communicator`] and **a thread of its own**, since a rank's first
//! collective of each kind blocks until all have called it. Every rank makes the same calls in the
//! same order. `docs/cards.md` has the rules, and a launch on two hosts.
//!
//! ```
//! use ascend_aot::collective::{Communicator, Reduction};
//! use ascend_aot::{Device, DeviceChoice, Result};
//!
//! let cards = Device::options().choice(DeviceChoice::Emulator).open_cards(2)?;
//! let streams = cards.iter().map(Device::stream).collect::<Result<Vec<_>>>()?;
//! let ranks = Communicator::for_streams(&streams)?;
//! std::thread::scope(|scope| {
//!     for (stream, rank) in streams.iter().zip(&ranks) {
//!         scope.spawn(move || {
//!             let mut x = stream.upload_slice(&[rank.rank() as f32 + 1.0], &[1]).unwrap();
//!             rank.all_reduce(stream, Reduction::Sum, &mut x).unwrap();
//!             assert_eq!(stream.download_vec(&x).unwrap(), [3.0]);
//!         });
//!     }
//! });
//! # Ok::<(), ascend_aot::Error>(())
//! ```

mod calls;
mod communicator;
mod root_info;

pub use crate::driver::Reduction;
pub use communicator::Communicator;
pub use root_info::RootInfo;
