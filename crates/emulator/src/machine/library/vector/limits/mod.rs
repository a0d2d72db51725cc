//! The layouts that the library accepts, and then skips or gets wrong without a word; and those
//! for which it writes more than its results. Each rule follows a branch of the library's source.

mod along_axis;
mod broadcast;
mod cast;
mod element_wise;
mod movement;

use super::arithmetic::Binary;
use super::call::Call;
use super::operation::Operation;
use super::overrun::Footprint;
use crate::machine::view::View;

/// Bitwise calls, and most calls on bytes or masks, run on lanes of this width.
const WORD_BITS: u32 = 16;
/// How often one instruction can repeat.
const MAX_REPEATS: i64 = 255;

/// What the library would get wrong, and a way out.
type Verdict = Result<(), &'static str>;

/// Judges a call, and adds to `footprint` what it writes.
#[inline]
pub fn check(call: &Call<'_>, footprint: &mut Footprint) -> Verdict {
    if call.target().is_empty() || call.sources().any(View::is_empty) {
        return Ok(());
    }
    match call.operation {
        Operation::Binary(Binary::Power) | Operation::WideMultiply | Operation::Interleave => {
            Ok(())
        }
        Operation::Unary(_) | Operation::Binary(_) => element_wise::arithmetic(call, footprint),
        Operation::Compare(_) => element_wise::comparison(call, footprint),
        Operation::Select { .. } => never_broadcasts(call),
        Operation::Cast { to } | Operation::Wrap { to } | Operation::ExpandMask { to } => {
            cast::check(call, to, footprint)
        }
        Operation::Fill => broadcast::fill(call.target(), footprint),
        Operation::Broadcast(kind) => broadcast::check(call, kind, footprint),
        Operation::Copy => movement::copy(call, footprint),
        Operation::Arange { .. } => movement::arange(call, footprint),
        Operation::Transpose(_, second) => movement::transpose(call, second, footprint),
        Operation::Flip => movement::flip(call),
        Operation::Deinterleave(Some(_)) => Ok(()),
        Operation::Deinterleave(None) => movement::first_channel(call, footprint),
        Operation::Gather => movement::gather(call),
        Operation::Compress => movement::compress(call),
        Operation::Reduce { op, axis } => along_axis::reduce(call, op, axis, footprint),
        Operation::FindExtreme(search) => along_axis::reads_whole_rows(call.view(0), search.axis),
        Operation::Scan { axis, reverse, .. } => along_axis::scan(call, axis, reverse, footprint),
        Operation::Sort { with_index } => along_axis::sort(call, with_index, footprint),
    }
}

#[inline]
fn require(holds: bool, otherwise: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// Only arithmetic and bitwise calls repeat an axis of size 1. The others step along it.
#[inline]
fn never_broadcasts(call: &Call<'_>) -> Verdict {
    let wanted = call.target().sizes();
    let is_too_short = |view: &View| {
        let mut axes = view.sizes().iter().zip(view.strides()).zip(wanted);
        axes.any(|((&size, &stride), &wanted)| size == 1 && wanted > 1 && stride != 0)
    };
    let mut values = call.sources().skip(call.has_packed_mask().into());
    require(
        !values.any(is_too_short),
        "this call reads on past an axis of size 1; broadcast the operand first",
    )
}

/// The library holds the distance between the rows along `axis` in 16 bits, as a count of lanes of
/// `lane_bits`.
#[inline]
fn stride_fits(view: &View, axis: usize, lane_bits: u32) -> Verdict {
    let lanes = || view.strides()[axis] * i64::from(view.element.bits()) / i64::from(lane_bits);
    require(
        view.sizes()[axis] == 1 || u16::try_from(lanes()).is_ok(),
        "the library cuts the stride between these rows to 16 bits; use shorter rows",
    )
}
