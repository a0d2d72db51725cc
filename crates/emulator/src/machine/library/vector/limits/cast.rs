//! Casts.

use super::super::alignment::{is_all_aligned, round_up};
use super::super::call::Call;
use super::super::operation::Operation;
use super::super::overrun::Footprint;
use super::{Verdict, WORD_BITS, never_broadcasts, require, stride_fits};
use crate::machine::library::layout::per_block;
use crate::machine::types::Element::{self, Bf16, F16, F32};
use crate::machine::view::View;

const ROUND_TO_ODD: i64 = 5;
const WRAP: i64 = 6;

/// The side of the square of bytes that the hardware transposes at once.
const TILE: i64 = 32;

#[inline]
pub fn check(call: &Call<'_>, to: Element, footprint: &mut Footprint) -> Verdict {
    let (from, source, target) = (call.element, call.view(0), call.target());
    never_broadcasts(call)?;
    if !is_all_aligned(call) {
        return require(
            !matches!((from, to), (Bf16, _) | (_, Bf16) | (F32, F16)) && !call.has_packed_mask(),
            "the library casts from or to bf16, from f32 to f16, and from a mask held in bytes \
             only contiguous rows that are aligned to 32 bytes; cast the whole tensor, and slice \
             the result",
        );
    }
    match call.operation {
        Operation::ExpandMask { .. } => return Ok(()),
        Operation::Wrap { .. } if to.bits() == 8 => {
            wrap_to_bytes(source, target, footprint);
            return Ok(());
        }
        Operation::Cast { .. } => require(
            !lacks_mode(from, to, call.setting()),
            "the library has no such rounding mode for this cast: only f32 to f16 rounds to odd, \
             and only a cast between integers wraps",
        )?,
        _ => {}
    }
    if target.rank() == 2 {
        stride_fits(source, 0, from.bits())?;
        stride_fits(target, 0, to.bits())?;
    }
    Ok(())
}

/// Casts that cannot need rounding do not look at their mode.
#[inline]
fn lacks_mode(from: Element, to: Element, mode: i64) -> bool {
    let rounds = || match to.is_float() {
        true => from.bits() >= to.bits(),
        false => from.is_float(),
    };
    match mode {
        ROUND_TO_ODD => rounds() && (from, to) != (F32, F16),
        WRAP => rounds(),
        _ => false,
    }
}

/// The library picks the low bytes by transposing twice, in whole tiles. It folds a long row into
/// tiles of its own.
fn wrap_to_bytes(source: &View, target: &View, footprint: &mut Footprint) {
    let columns = target.inner_axis().0;
    match (target.sizes(), source.strides(), target.strides()) {
        (&[rows, _], &[from, _], &[to, _]) if from < TILE * TILE / per_block(source) => {
            if to != round_up(columns, TILE) {
                footprint.whole_units(target, WORD_BITS);
            } else if target.len() > 1 {
                footprint.run(target, round_up(rows, TILE) * to);
            }
        }
        _ if columns > 1 => footprint.rows(target, round_up(columns, TILE * TILE)),
        _ => {}
    }
}
