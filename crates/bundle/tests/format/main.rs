//! The bundle format, through the crate's public interface.

mod refusals;
mod round_trip;
mod sample;
mod version_1;
