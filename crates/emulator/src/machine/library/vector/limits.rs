//! Calls that the library accepts, and then skips or gets wrong without a word.

use super::alignment::{check_cast, rows_start_blocks};
use super::call::Call;
use super::grid::LAST;
use super::operation::Operation;
use crate::machine::fault::FaultKind;
use crate::machine::library::on_chip::BLOCK;
use crate::machine::types::{Element, Type};
use crate::machine::view::View;

const ROUND_TO_ODD: i64 = 5;
const WRAP: i64 = 6;

#[inline]
pub fn check(call: &Call<'_>) -> Result<(), FaultKind> {
    let view = |position| call.operands.view(position);
    let is_misread = |view| has_gaps(view) && rows_start_blocks(view);
    let reason = match call.operation {
        Operation::Cast { to } if lacks_mode(call.element, to, call.setting()) => {
            "the library has no such rounding mode for this cast: only f32 to f16 rounds to odd, \
             and only a cast between integers wraps"
        }
        Operation::Copy if matches!(call.types[0], Type::Scalar(_)) && is_misread(view(1)) => {
            "the library fills an aligned row as if it had no gaps; fill a whole tensor"
        }
        Operation::Reduce { axis: LAST, .. } if view(0).rank() > 1 && is_misread(view(0)) => {
            "the library reduces aligned rows as if they had no gaps; reduce a whole tensor"
        }
        Operation::Transpose(..) if has_gaps(view(0)) || has_gaps(view(1)) => {
            "the library transposes rows as if they had no gaps; transpose a whole tensor"
        }
        Operation::Flip if view(0).len() > 1 && view(0).strides() != view(1).strides() => {
            "the library writes a flipped row with its source's stride; flip a whole tensor"
        }
        Operation::Deinterleave(None) if !can_pick_first_channel(view(0), view(1)) => {
            "the library skips or misplaces this copy of strided elements (a deinterleave); make \
             the last axis of each block contiguous in global memory"
        }
        _ => return check_cast(call),
    };
    Err(FaultKind::InvalidOperands(reason))
}

#[inline]
fn has_gaps(view: &View) -> bool {
    let (columns, step) = view.inner_axis();
    step != 1 && columns > 1 && !view.is_empty()
}

/// Casts that cannot need rounding do not look at their mode.
#[inline]
fn lacks_mode(from: Element, to: Element, mode: i64) -> bool {
    let rounds = || match to.is_float() {
        true => from.bits() >= to.bits(),
        false => from.is_float(),
    };
    match mode {
        ROUND_TO_ODD => rounds() && (from, to) != (Element::F32, Element::F16),
        WRAP => rounds(),
        _ => false,
    }
}

/// The library packs the first elements of evenly spaced blocks, or copies one row as it is.
fn can_pick_first_channel(source: &View, target: &View) -> bool {
    let per_block = (8 * BLOCK as i64) / i64::from(source.element.bits());
    let packs = |step: i64| step % per_block == 0 && !has_gaps(target);
    target.is_empty()
        || match (source.strides(), target.strides()) {
            (&[step], &[same]) if step == same => step % per_block == 0,
            (&[step], _) => packs(step),
            (&[from, 1], &[to, _]) => from.checked_rem(to) == Some(0) && packs(from / to),
            (&[from, step], &[to, _]) => to.checked_mul(step) == Some(from) && packs(step),
            _ => false,
        }
}
