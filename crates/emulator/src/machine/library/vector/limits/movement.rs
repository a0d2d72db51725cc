//! Copies, sequences, transposes and other calls that pick elements.

use super::super::alignment::{
    bits_into_block, has_block_strides, has_gaps, is_laid_out_in, round_up, rows_start_blocks,
    starts_block,
};
use super::super::call::Call;
use super::super::grid::LAST;
use super::super::overrun::Footprint;
use super::{Verdict, WORD_BITS, never_broadcasts, require, stride_fits};
use crate::machine::library::layout::{is_packed, is_whole_blocks, per_block};
use crate::machine::types::Element;
use crate::machine::view::View;

/// The rows that the hardware transposes at once.
const TRANSPOSED_ROWS: i64 = 16;

/// Rows that end within a block are copied as the maximum or the `or` of each with itself.
#[inline]
pub fn copy(call: &Call<'_>, footprint: &mut Footprint) -> Verdict {
    let (source, target) = (call.view(0), call.target());
    never_broadcasts(call)?;
    if call.element == Element::I1 {
        require(
            is_laid_out_in(source, 8) && is_laid_out_in(target, 8),
            "the library copies a mask by whole bytes; slice the values before comparing them",
        )?;
        footprint.whole_units(target, 8);
    }
    let both = |test: fn(&View) -> bool| test(source) && test(target);
    let (columns, lead) = (target.inner_axis().0, bits_into_block(target));
    if !both(|view| view.inner_axis().1 == 1) || bits_into_block(source) != lead {
        return Ok(());
    }
    if !both(has_block_strides) {
        if lead == 0 && call.element.bits() < WORD_BITS && both(is_packed) {
            let per_word = WORD_BITS / call.element.bits();
            footprint.run(target, round_up(target.len() as i64, per_word.into()));
        }
        return Ok(());
    }
    // Scalar code copies up to the first whole block.
    let end = i64::from(lead / call.element.bits()) + columns;
    if lead != 0 && end <= per_block(target) {
        return Ok(());
    }
    footprint.whole_units(target, WORD_BITS);
    let axis = match *target.sizes() {
        [planes, rows, _] => usize::from(planes <= rows),
        [_, _] => 0,
        _ => return Ok(()),
    };
    if is_whole_blocks(target, end) {
        stride_fits(target, axis, call.element.bits())?;
    } else if call.element != Element::F32 {
        return stride_fits(source, axis, WORD_BITS);
    }
    stride_fits(source, axis, call.element.bits())
}

/// Scalar code starts a sequence, and the vector unit continues one that is longer than a block.
#[inline]
pub fn arange(call: &Call<'_>, footprint: &mut Footprint) -> Verdict {
    let target = call.target();
    let step = |axis: usize| call.operands.int(call.types.len() - target.rank() + axis);
    let ratio = |axis| step(axis).checked_div(call.setting());
    // If the steps look like those of one long row, the library first writes that row.
    let starts_as_one_row = match *target.sizes() {
        [_, columns] => ratio(0) == Some(columns),
        [_, rows, columns] => ratio(1) == Some(rows) && ratio(0) == Some(rows * columns),
        _ => target.inner_axis().1 == 1,
    };
    let len = target.len() as i64;
    if target.rank() > 1 {
        require(
            !has_gaps(target),
            "the library numbers these rows as if they had no gaps; number a whole tensor",
        )?;
        if starts_as_one_row {
            footprint.run(target, len);
        }
    }
    let uses_vector_unit = starts_as_one_row && len > per_block(target) && call.element.bits() < 64;
    require(
        !uses_vector_unit || starts_block(target),
        "the library numbers more than 32 bytes only from a multiple of 32; number a whole tensor",
    )
}

/// Aligned operands are transposed in whole tiles.
pub fn transpose(call: &Call<'_>, second_axis: usize, footprint: &mut Footprint) -> Verdict {
    let (source, target) = (call.view(0), call.target());
    require(
        !has_gaps(source) && !has_gaps(target),
        "the library transposes rows as if they had no gaps; transpose a whole tensor",
    )?;
    if !rows_start_blocks(source) || !rows_start_blocks(target) {
        return Ok(());
    }
    let block = per_block(target);
    let (first_axis, columns) = (target.sizes()[0], target.inner_axis().0);
    let (mut rows, width) = (round_up(first_axis, block), round_up(columns, block));
    if second_axis != LAST {
        if source.inner_axis().1 == 1 && target.inner_axis().1 == 1 {
            footprint.rows(target, width);
        }
        return Ok(());
    }
    if call.element.bits() == 32 {
        // A tile is 16 by 8, either way round.
        let is_tall = |len: i64| len % TRANSPOSED_ROWS == 0;
        if !is_tall(source.strides()[0]) && !is_tall(target.strides()[0]) {
            return Ok(());
        }
        if !is_tall(width) {
            rows = round_up(rows, TRANSPOSED_ROWS);
        }
    }
    let stride = if first_axis == 1 {
        width
    } else {
        target.strides()[0]
    };
    match (target.sizes(), target.strides()) {
        _ if (first_axis, columns) == (1, 1) => {}
        (&[_, count, _], &[_, step, _]) => {
            footprint.cover(target, &[(rows, stride), (count, step), (width, 1)]);
        }
        _ => footprint.cover(target, &[(rows, stride), (width, 1)]),
    }
    Ok(())
}

pub fn flip(call: &Call<'_>) -> Verdict {
    require(
        call.target().len() == 1 || call.view(0).strides() == call.target().strides(),
        "the library writes a flipped row with its source's stride; flip a whole tensor",
    )
}

/// The library packs the first elements of evenly spaced blocks, or copies one row as it is.
pub fn first_channel(call: &Call<'_>, footprint: &mut Footprint) -> Verdict {
    let (source, target) = (call.view(0), call.target());
    let packs = |step| {
        is_whole_blocks(source, step)
            && !has_gaps(target)
            && starts_block(source)
            && starts_block(target)
    };
    require(
        match (source.strides(), target.strides()) {
            (&[step], &[same]) if step == same => is_whole_blocks(source, step),
            (&[step], _) => packs(step),
            (&[from, 1], &[to, _]) => from.checked_rem(to) == Some(0) && packs(from / to),
            (&[from, step], &[to, _]) => to.checked_mul(step) == Some(from) && packs(step),
            _ => false,
        },
        "the library skips or misplaces this copy of strided elements (a deinterleave); make the \
         last axis of each block contiguous in global memory",
    )?;
    if let (&[rows, _], &[stride, _]) = (target.sizes(), target.strides()) {
        footprint.run(target, rows.saturating_mul(stride));
    }
    Ok(())
}

/// The scalar code ignores the stride of the indices, and the vector unit that of the source.
pub fn gather(call: &Call<'_>) -> Verdict {
    let (source, indices) = (call.view(0), call.view(1));
    let is_aligned = |view: &View| starts_block(view) && view.inner_axis().1 == 1;
    let uses_vector_unit = is_aligned(indices) && is_aligned(call.target());
    require(
        !has_gaps(if uses_vector_unit { source } else { indices }),
        "the library gathers as if this row had no gaps; gather with whole tensors",
    )
}

pub fn compress(call: &Call<'_>) -> Verdict {
    require(
        !has_gaps(call.view(1)),
        "the library reads this mask as if it had no gaps; use a whole mask",
    )
}
