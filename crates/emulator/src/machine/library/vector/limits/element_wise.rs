//! Arithmetic, bitwise calls and comparisons.

use super::super::alignment::{is_all_aligned, scalar_columns, starts_block};
use super::super::arithmetic::Unary;
use super::super::call::Call;
use super::super::grid::Grid;
use super::super::operation::Operation;
use super::super::overrun::Footprint;
use super::{MAX_REPEATS, Verdict, WORD_BITS, never_broadcasts, require, stride_fits};
use crate::machine::library::layout::{is_whole_blocks, per_block, steps_by_blocks};
use crate::machine::library::on_chip::BLOCK;
use crate::machine::types::{Element, Space};
use crate::machine::view::View;

/// The blocks that the vector unit handles in one repeat of an instruction.
const REPEAT_BLOCKS: i64 = 8;

const UNALIGNED_ROWS: &str = "the library takes these rows as a multiple of 32 bytes apart; give \
                              the last axis a length that fills whole blocks of 32 bytes";

#[inline]
pub fn arithmetic(call: &Call<'_>, footprint: &mut Footprint) -> Verdict {
    let (target, scalar_columns) = (call.target(), scalar_columns(call));
    let columns = target.inner_axis().0;
    if call.element == Element::I1 {
        mask_logic(call, scalar_columns)?;
    }
    if scalar_columns == columns {
        return Ok(());
    }
    let lane_bits = match call.operation.is_bitwise() {
        true => WORD_BITS,
        false => call.element.bits(),
    };
    require(steps_by_blocks(target), UNALIGNED_ROWS)?;
    for source in call.sources() {
        if source.inner_axis().0 == 1 && columns > 1 {
            require(
                scalar_columns == 0 && can_spread(source),
                "the library misreads this operand as it broadcasts it along the last axis; \
                 broadcast a whole tensor of 16 or 32 bits",
            )?;
        } else if let Some(rows) = source.rank().checked_sub(2) {
            require(steps_by_blocks(source), UNALIGNED_ROWS)?;
            stride_fits(source, rows, lane_bits)?;
        }
    }
    if target.rank() == 3 {
        rows_of_one_block(call)?;
    }
    footprint.whole_units(target, lane_bits);
    Ok(())
}

/// The scalar code takes a mask's bits for bytes, which is right only for `and`, `or` and `xor` of
/// a buffer's first bit.
fn mask_logic(call: &Call<'_>, scalar_columns: i64) -> Verdict {
    let views = || call.sources().chain([call.target()]);
    let is_one_bit = call.operation != Operation::Unary(Unary::Not)
        && views().all(|view| view.len() == 1 && view.offset == 0);
    require(
        is_one_bit || (scalar_columns == 0 && views().all(starts_block)),
        "the library combines masks only if their rows are contiguous and aligned to 32 bytes; \
         combine whole masks, and slice the result",
    )
}

/// Whether the library can fill a block with each element of a column. It reads a packed column
/// with the vector unit, and any other an element at a time.
fn can_spread(column: &View) -> bool {
    let bits = column.element.bits();
    let Grid {
        strides: [plane_stride, row_stride, _],
        ..
    } = Grid::new(column);
    match row_stride {
        1 => matches!(bits, 16 | 32) && is_whole_blocks(column, plane_stride as i64),
        _ => bits >= 16,
    }
}

/// If the result's rows are one block each and packed, and no operand is broadcast along the first
/// or last axis, the library takes the operands' rows as packed too.
fn rows_of_one_block(call: &Call<'_>) -> Verdict {
    let target = call.target();
    let (block, mut sources) = (per_block(target), call.sources());
    let (&[planes, rows, columns], &[plane_stride, row_stride, _], Some(a), Some(b)) = (
        target.sizes(),
        target.strides(),
        sources.next(),
        sources.next(),
    ) else {
        return Ok(());
    };
    let is_whole = |view: &View| view.sizes()[0] == planes && view.sizes()[2] == columns;
    if planes == 1
        || rows == 1
        || [columns, row_stride] != [block; 2]
        || !is_whole(a)
        || !is_whole(b)
    {
        return Ok(());
    }
    // With few planes it loops over them, and assumes their stride as well.
    let has_planes_at =
        |view: &View, stride| planes >= rows / REPEAT_BLOCKS || view.strides()[0] == stride;
    let is_found = |view: &View, other: &View| match view.sizes()[1] {
        1 => other.sizes()[1] > 1 && has_planes_at(view, block),
        _ => view.strides()[1] == block && has_planes_at(view, plane_stride),
    };
    require(
        is_found(a, b) && is_found(b, a),
        "the library takes these rows of 32 bytes as packed like the result's; compute on whole \
         tensors, and slice the result",
    )
}

/// An aligned comparison works in whole repeats, unless that would read past the end of UB.
#[inline]
pub fn comparison(call: &Call<'_>, footprint: &mut Footprint) -> Verdict {
    never_broadcasts(call)?;
    if !is_all_aligned(call) {
        return Ok(());
    }
    let (target, lanes) = (call.target(), REPEAT_BLOCKS * per_block(call.view(0)));
    let len = target.inner_axis().0;
    let mut repeats = (len + lanes - 1) / lanes;
    let bytes = (repeats * REPEAT_BLOCKS) as u64 * BLOCK as u64;
    if call
        .sources()
        .any(|view| view.address() + bytes > Space::Ub.capacity() as u64)
    {
        repeats = len / lanes;
    }
    footprint.rows(target, repeats * lanes);
    // A batch is as many repeats as give whole blocks of the mask. The library runs one batch, and
    // then the repeats after the last.
    let batch = MAX_REPEATS * lanes / per_block(target) * per_block(target) / lanes;
    require(
        repeats < 2 * batch,
        "the library skips the middle of a comparison of 126 KiB or more; use a smaller block",
    )
}
