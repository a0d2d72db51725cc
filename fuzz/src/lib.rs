//! What the fuzz targets share.

pub mod container;
pub mod device;
pub mod mutate;
pub mod seeds;
