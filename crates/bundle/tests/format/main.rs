//! The bundle format, through the crate's public interface.

mod round_trip;
mod sample;
