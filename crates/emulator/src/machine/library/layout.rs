//! How a view lies in memory, and among the hardware's blocks.

use super::on_chip::BLOCK;
use crate::machine::view::View;

pub const BLOCK_BITS: u32 = 8 * BLOCK as u32;

/// How many elements of a view fill a block.
#[inline]
pub fn per_block(view: &View) -> i64 {
    (BLOCK_BITS >> view.element.bits().trailing_zeros()).into()
}

#[inline]
pub fn is_whole_blocks(view: &View, elements: i64) -> bool {
    elements & (per_block(view) - 1) == 0
}

/// Whether a view has no gaps, within its rows or between them.
pub fn is_packed(view: &View) -> bool {
    let mut packed_stride = 1_i64;
    let mut axes = view.sizes().iter().zip(view.strides()).rev();
    axes.all(|(&size, &stride)| {
        let is_packed = size == 1 || stride == packed_stride;
        packed_stride = packed_stride.saturating_mul(size);
        is_packed
    })
}

/// The size and stride of each axis but the last.
#[inline]
pub fn outer_axes(view: &View) -> impl Iterator<Item = (i64, i64)> {
    let outer = view.sizes().iter().take(view.rank() - 1);
    outer.copied().zip(view.strides().iter().copied())
}

/// Whether the rows of a view lie whole units of `bits` apart.
#[inline]
pub fn steps_by(view: &View, bits: u32) -> bool {
    let is_whole =
        |stride: i64| (stride as u32).wrapping_mul(view.element.bits()) & (bits - 1) == 0;
    outer_axes(view).all(|(size, stride)| size == 1 || is_whole(stride))
}

#[inline]
pub fn steps_by_blocks(view: &View) -> bool {
    steps_by(view, BLOCK_BITS)
}
