//! The vector unit takes contiguous rows that start at whole blocks. Each call of the library has
//! its own test of that, and most fall back on scalar code for operands that fail it.

use super::call::Call;
use crate::machine::library::layout::{BLOCK_BITS, is_whole_blocks, outer_axes, steps_by};
use crate::machine::library::on_chip::BLOCK;
use crate::machine::view::View;

/// The next multiple of a positive `unit`.
#[inline]
pub fn round_up(value: i64, unit: i64) -> i64 {
    value.saturating_add(unit - 1) / unit * unit
}

/// How many bits into its block a view starts.
#[inline]
pub fn bits_into_block(view: &View) -> u32 {
    let offset = (view.offset as u32).wrapping_mul(view.element.bits());
    (view.base as u32).wrapping_mul(8).wrapping_add(offset) % BLOCK_BITS
}

#[inline]
pub fn starts_block(view: &View) -> bool {
    bits_into_block(view) == 0
}

/// Whether there are gaps within the rows of a view.
#[inline]
pub fn has_gaps(view: &View) -> bool {
    let (columns, step) = view.inner_axis();
    step != 1 && columns > 1
}

/// Whether the rows of a view are contiguous, and each starts a unit of `bits`.
#[inline]
pub fn is_laid_out_in(view: &View, bits: u32) -> bool {
    bits_into_block(view).is_multiple_of(bits) && steps_by(view, bits) && !has_gaps(view)
}

/// Whether the vector unit finds each element of a view where it is.
#[inline]
pub fn suits_vector_unit(view: &View) -> bool {
    is_laid_out_in(view, BLOCK_BITS)
}

/// The library's test of the strides between rows, which counts axes of size 1 too.
#[inline]
pub fn has_block_strides(view: &View) -> bool {
    outer_axes(view).all(|(_, stride)| is_whole_blocks(view, stride))
}

/// The library's test that each row starts a block, be it contiguous or not.
#[inline]
pub fn rows_start_blocks(view: &View) -> bool {
    starts_block(view) && has_block_strides(view)
}

/// The library's test that a view starts a block, and that its rows are contiguous.
#[inline]
pub fn starts_aligned(view: &View) -> bool {
    starts_block(view) && (view.inner_axis().1 == 1 || view.len() == 1)
}

/// As [`starts_aligned`], for each row of a view.
#[inline]
pub fn has_aligned_rows(view: &View) -> bool {
    starts_aligned(view) && (has_block_strides(view) || view.len() == 1)
}

/// Whether a cast, a comparison or a power runs on the vector unit.
#[inline]
pub fn is_all_aligned(call: &Call<'_>) -> bool {
    call.sources().all(has_aligned_rows) && has_aligned_rows(call.target())
}

/// How many elements at the start of each row an arithmetic or bitwise call leaves to scalar code:
/// all of them, or those before the first whole block if the operands agree on that.
#[inline]
pub fn scalar_columns(call: &Call<'_>) -> i64 {
    let target = call.target();
    let (columns, views) = (target.inner_axis().0, || call.sources().chain([target]));
    // Here the library counts each bit of a mask as a byte.
    let width = call.element.bytes() as i64;
    let past_block = |elements: i64| elements.wrapping_mul(width) & (BLOCK as i64 - 1);
    let lead = |view: &View| {
        (view.base.wrapping_add(past_block(view.offset) as u64) % BLOCK as u64) as i64
    };
    let has_odd_stride =
        |view| outer_axes(view).any(|(_, stride)| stride != 1 && past_block(stride) != 0);
    let broadcasts = || call.sources().any(|view| view.sizes() != target.sizes());
    if views().any(|view| view.inner_axis().1 != 1 || lead(view) != lead(target))
        || (views().any(has_odd_stride) && !broadcasts())
    {
        return columns;
    }
    match lead(target) {
        0 => 0,
        bytes => columns.min((BLOCK as i64 - bytes) / width),
    }
}
