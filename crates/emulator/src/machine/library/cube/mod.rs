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

use crate::machine::fault::FaultKind;

/// With unit flags the hardware orders a product and its store, and the program sets no flag.
fn refuse_unit_flag(mode: i64) -> Result<(), FaultKind> {
    match mode {
        0 => Ok(()),
        _ => Err(FaultKind::InvalidOperands(
            "the emulator does not model the unit flags of `mma_tile` and `fixpipe`; compile \
             without unit-flag synchronisation",
        )),
    }
}
