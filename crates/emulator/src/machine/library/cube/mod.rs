//! The calls of the cube core.

mod fixpipe;
mod gemm;
mod load;
mod mma;
mod pack;
mod shape;
mod simd;

pub(super) use fixpipe::{converts, fixpipe};
pub(super) use load::{fill_l1, load_bias, load_fractal};
pub(super) use mma::Mma;
