//! Tensors move between a file and a device in pieces, so the host never holds one whole.

use std::ops::Range;

const PIECE_ELEMENTS: usize = 1 << 18;

/// Consecutive ranges that cover `len` elements.
pub fn pieces(len: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len)
        .step_by(PIECE_ELEMENTS)
        .map(move |first| first..len.min(first + PIECE_ELEMENTS))
}
