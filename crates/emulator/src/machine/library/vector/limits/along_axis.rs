//! Reductions, scans and sorts.

use super::super::alignment::{
    has_gaps, round_up, rows_start_blocks, starts_aligned, starts_block, suits_vector_unit,
};
use super::super::arithmetic::Binary;
use super::super::call::Call;
use super::super::grid::LAST;
use super::super::overrun::Footprint;
use super::{Verdict, WORD_BITS, require};
use crate::machine::library::layout::per_block;
use crate::machine::view::View;

/// How many elements the hardware sorts at once.
const SORTED_AT_ONCE: i64 = 32;

/// Along several aligned rows, the library does not look at the stride within a row.
#[inline]
pub fn reads_whole_rows(source: &View, axis: usize) -> Verdict {
    require(
        !(axis == LAST && source.rank() > 1 && has_gaps(source) && rows_start_blocks(source)),
        "the library reduces aligned rows as if they had no gaps; reduce a whole tensor",
    )
}

#[inline]
pub fn reduce(call: &Call<'_>, op: Binary, axis: usize, footprint: &mut Footprint) -> Verdict {
    let (source, target) = (call.view(0), call.target());
    reads_whole_rows(source, axis)?;
    let is_aligned = rows_start_blocks(source)
        && (axis == LAST || (starts_aligned(source) && starts_aligned(target)));
    if source.len() == target.len() {
        require(
            !loses_single_element(call, op, axis, is_aligned),
            "the library loses the sum or product of one unaligned element; reshape the tensor",
        )?;
    }
    if is_aligned && call.operation.is_bitwise() {
        // Bytes are reduced in pairs, so it pads a row of the source, or writes pairs.
        footprint.whole_units(if axis == LAST { source } else { target }, WORD_BITS);
    }
    // It joins planes into one matrix if they hold equally many rows, padding included.
    if let (LAST, &[planes, ..], &[from_plane, from_row, 1], &[to_plane, to_row, 1]) =
        (axis, target.sizes(), source.strides(), target.strides())
        && let Some(rows) = exact_ratio(from_plane, from_row)
        && exact_ratio(to_plane, to_row) == Some(rows)
        && rows > target.sizes()[1]
    {
        footprint.cover(target, &[(planes.saturating_mul(rows), to_row)]);
    }
    Ok(())
}

fn exact_ratio(a: i64, b: i64) -> Option<i64> {
    (a.checked_rem(b)? == 0).then(|| a / b)
}

/// For an axis of size 1, the scalar code that halves a row returns its scratch space, and the
/// vector code that adds packed neighbours does nothing.
fn loses_single_element(call: &Call<'_>, op: Binary, axis: usize, is_aligned: bool) -> bool {
    let is_packed_column = |view: &View| starts_block(view) && matches!(view.strides(), [1, _]);
    match (op, axis) {
        (Binary::Add, LAST) if call.element.is_float() => {
            is_packed_column(call.view(0)) && is_packed_column(call.target())
        }
        (Binary::Add | Binary::Multiply, 1 | LAST) => !is_aligned,
        _ => false,
    }
}

/// A scan has no scalar code.
pub fn scan(call: &Call<'_>, axis: usize, reverse: bool, footprint: &mut Footprint) -> Verdict {
    let (source, target) = (call.view(0), call.target());
    let (len, has_planes) = (call.grid(1).shape[axis], target.rank() == 3);
    let finds_last_row = !(reverse && has_planes) || source.strides()[1] == target.strides()[1];
    require(
        (len == 1 && !has_planes)
            || (suits_vector_unit(source)
                && suits_vector_unit(target)
                && (len == 1 || finds_last_row)),
        "the library scans only contiguous rows that are aligned to 32 bytes, and backwards only \
         with one stride; scan the whole tensor, and slice the result",
    )?;
    // It copies the row that starts each plane in whole blocks.
    if let (&[planes, rows, columns], &[plane_stride, row_stride, _]) =
        (target.sizes(), target.strides())
    {
        let first = target.shifted(if reverse { (rows - 1) * row_stride } else { 0 });
        let first = first.with_axes(&[(planes, plane_stride), (columns, 1)]);
        footprint.rows(&first, round_up(columns, per_block(target)));
    }
    Ok(())
}

/// The library pads the input where it lies, and writes as many results.
pub fn sort(call: &Call<'_>, with_index: bool, footprint: &mut Footprint) -> Verdict {
    let len = call.target().inner_axis().0;
    if len == 1 {
        return Ok(());
    }
    for view in (0..2 + usize::from(with_index)).map(|position| call.view(position)) {
        require(
            suits_vector_unit(view),
            "the library sorts only contiguous rows that are aligned to 32 bytes; sort a whole \
             tensor",
        )?;
        footprint.rows(view, round_up(len, SORTED_AT_ONCE));
    }
    Ok(())
}
