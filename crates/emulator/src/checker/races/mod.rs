//! Conflicting accesses that nothing orders: between pipes and cores, and between blocks.

mod check;
mod global;
mod layers;
mod on_chip;
mod order;
mod overwritten;

pub use check::RaceCheck;
