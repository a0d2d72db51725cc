//! What the fuzz targets share with the program that writes their first inputs.

pub mod container;
pub mod device;
pub mod mutate;
