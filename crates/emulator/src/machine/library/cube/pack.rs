//! Widens factors to f32 and lays them out as [`Simd::accumulate`] reads them. K is padded with
//! zeros to a multiple of [`SIDE`].

use std::ops::Range;

use super::shape::{FRACTAL, Operand};
use super::simd::{SIDE, Simd, Squares, Strip};

/// Packs the range `ks` of a left factor as `[m / 8][k / 8][8 rows][8 k]`.
pub(super) fn left(simd: Simd, l1: &[u8], operand: &Operand, ks: Range<usize>, packed: &mut [f32]) {
    let depth = ks.len().next_multiple_of(SIDE);
    for (index, panel) in packed.chunks_exact_mut(SIDE * depth).enumerate() {
        let layout = Squares {
            transpose: !operand.k_along_columns,
            row_stride: SIDE,
        };
        strip(simd, l1, operand, index * SIDE, &ks, layout, panel);
        if !ks.len().is_multiple_of(SIDE) {
            let last = &mut panel[SIDE * (depth - SIDE)..];
            last.chunks_exact_mut(SIDE)
                .for_each(|row| row[ks.len() % SIDE..].fill(0.0));
        }
    }
}

/// Packs the range `ks` of a right factor as `[n / 16][k][16 columns]`.
pub(super) fn right(
    simd: Simd,
    l1: &[u8],
    operand: &Operand,
    ks: Range<usize>,
    packed: &mut [f32],
) {
    let depth = ks.len().next_multiple_of(SIDE);
    for (index, panel) in packed.chunks_exact_mut(FRACTAL * depth).enumerate() {
        let layout = Squares {
            transpose: operand.k_along_columns,
            row_stride: FRACTAL,
        };
        for half in [0, SIDE] {
            strip(
                simd,
                l1,
                operand,
                index * FRACTAL + half,
                &ks,
                layout,
                &mut panel[half..],
            );
        }
        panel[FRACTAL * ks.len()..].fill(0.0);
    }
}

/// Packs the eight rows or columns from `across` on, along all of `ks`.
fn strip(
    simd: Simd,
    l1: &[u8],
    operand: &Operand,
    across: usize,
    ks: &Range<usize>,
    layout: Squares,
    target: &mut [f32],
) {
    if across >= operand.breadth() {
        return target
            .chunks_mut(layout.row_stride)
            .for_each(|row| row[..SIDE].fill(0.0));
    }
    let tile = &operand.tile;
    let address = |k| match operand.k_along_columns {
        true => tile.address_of(across, k),
        false => tile.address_of(k, across),
    };
    // The distances between squares repeat after four, which spares a division for each.
    let starts = [0, 1, 2, 3, 4].map(|square| address(ks.start + square * SIDE));
    let strip = Strip {
        bytes: &l1[starts[0]..],
        steps: std::array::from_fn(|square| starts[square + 1] - starts[square]),
        count: ks.len().div_ceil(SIDE),
    };
    simd.widen(tile.element, strip, layout, target);
}
