//! The library runs a call on the vector unit only if its operands are aligned. Otherwise it falls
//! back on scalar code, which does not always give the same result.

use super::call::Call;
use super::operation::Operation;
use crate::machine::fault::FaultKind;
use crate::machine::library::on_chip::BLOCK;
use crate::machine::types::Element::{Bf16, F16, F32};
use crate::machine::view::View;

/// Whether a view starts a block, and its rows are contiguous.
#[inline]
pub fn starts_aligned(view: &View) -> bool {
    view.address().is_multiple_of(BLOCK as u64) && (view.inner_axis().1 == 1 || view.len() == 1)
}

/// As [`starts_aligned`], for each row of a view.
#[inline]
pub fn has_aligned_rows(view: &View) -> bool {
    starts_aligned(view) && (rows_start_blocks(view) || view.len() == 1)
}

/// Whether each row of a view starts a block, be it contiguous or not.
#[inline]
pub fn rows_start_blocks(view: &View) -> bool {
    let per_block = (8 * BLOCK as i64) >> view.element.bits().trailing_zeros();
    let mut outer_strides = view.strides().iter().rev().skip(1);
    view.address().is_multiple_of(BLOCK as u64)
        && outer_strides.all(|stride| stride & (per_block - 1) == 0)
}

/// Refuses the casts that the scalar code lacks: it skips those of bf16, and traps on f32 to f16.
#[inline]
pub fn check_cast(call: &Call<'_>) -> Result<(), FaultKind> {
    let (Operation::Cast { to } | Operation::ExpandMask { to }) = call.operation else {
        return Ok(());
    };
    if !matches!((call.element, to), (Bf16, _) | (_, Bf16) | (F32, F16)) {
        return Ok(());
    }
    let [source, target] = [0, 1].map(|position| call.operands.view(position));
    if (has_aligned_rows(source) && has_aligned_rows(target)) || target.is_empty() {
        return Ok(());
    }
    Err(FaultKind::InvalidOperands(
        "the library casts from or to bf16, and from f32 to f16, only contiguous rows that are \
         aligned to 32 bytes; cast the whole tensor, and slice the result",
    ))
}
