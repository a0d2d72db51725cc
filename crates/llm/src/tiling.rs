//! Sharing a product's tiles evenly among the cores.

/// So many products of -128 and -128 still fit an `i32`.
pub(crate) const MAX_INT8_DEPTH: usize = (1 << 17) - 1;

/// The cube works on so many columns at once.
const COLUMN_STEP: usize = 16;

/// The width, up to `widest`, at which `tiles_down` rows of tiles over `n` columns keep every core
/// busy to the end.
#[inline]
pub(crate) fn even_width(n: usize, widest: usize, tiles_down: usize, cores: usize) -> usize {
    let rounds = (tiles_down * n.div_ceil(widest)).div_ceil(cores.max(1));
    let tiles_across = (rounds * cores / tiles_down.max(1)).max(1);
    let width = n.div_ceil(tiles_across).next_multiple_of(COLUMN_STEP);
    width.clamp(COLUMN_STEP, widest)
}
