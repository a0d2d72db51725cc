//! The loops that every instruction set shares. They are inlined into functions that enable it.

use crate::machine::library::cube::shape::FRACTAL;
use crate::machine::library::on_chip::BLOCK;

/// The side of the squares in which factors are packed.
pub const SIDE: usize = 8;

/// A line of squares in L1, each of eight fractal rows.
#[derive(Clone, Copy)]
pub struct Strip<'a> {
    /// From the first square on.
    pub bytes: &'a [u8],
    /// The distances between the squares, in bytes, alternate between these.
    pub steps: [usize; 4],
    pub count: usize,
}

/// How widened squares are stored.
#[derive(Clone, Copy)]
pub struct Squares {
    pub transpose: bool,
    /// In elements.
    pub row_stride: usize,
}

/// A vector of `LANES` values. Having a value of the implementing type proves that the host has
/// its instructions.
pub trait Lanes: Copy {
    const LANES: usize;
    type Vector: Copy;

    fn splat(self, value: f32) -> Self::Vector;
    fn load(self, values: &[f32]) -> Self::Vector;
    fn store(self, vector: Self::Vector, values: &mut [f32]);
    /// `a * b + sum`
    fn multiply_add(self, a: Self::Vector, b: Self::Vector, sum: Self::Vector) -> Self::Vector;
}

/// Adds the products for `blocks` of 16 columns, keeping `ROWS` by `VECTORS` sums in registers.
/// `ROWS` divides [`SIDE`], and `VECTORS` cover whole blocks.
#[inline(always)]
pub fn accumulate<L: Lanes, const ROWS: usize, const VECTORS: usize>(
    lanes: L,
    left: &[f32],
    right: &[f32],
    depth: usize,
    sums: &mut [f32],
) {
    let (rows, blocks) = (left.len() / depth, VECTORS * L::LANES / FRACTAL);
    let panels = right.chunks_exact(blocks * FRACTAL * depth);
    for (right, sums) in panels.zip(sums.chunks_exact_mut(blocks * FRACTAL * rows)) {
        for row in (0..rows).step_by(ROWS) {
            let left = &left[row / SIDE * SIDE * depth..][..SIDE * depth];
            let first = if ROWS == SIDE {
                0
            } else {
                (row % SIDE).min(SIDE - ROWS)
            };
            let place = |down: usize, vector: usize| {
                let column = vector * L::LANES;
                (column / FRACTAL * rows + row + down) * FRACTAL + column % FRACTAL
            };
            let mut tile = [[lanes.splat(0.0); VECTORS]; ROWS];
            for (down, tile) in tile.iter_mut().enumerate() {
                for (vector, sum) in tile.iter_mut().enumerate() {
                    *sum = lanes.load(&sums[place(down, vector)..]);
                }
            }
            for (index, square) in left.as_chunks::<{ SIDE * SIDE }>().0.iter().enumerate() {
                let mut strips = [&right[..0]; VECTORS];
                for (vector, strip) in strips.iter_mut().enumerate() {
                    let block = vector * L::LANES / FRACTAL;
                    *strip = &right[(block * depth + index * SIDE) * FRACTAL..][..SIDE * FRACTAL];
                }
                for k in 0..SIDE {
                    let mut b = [lanes.splat(0.0); VECTORS];
                    for (vector, b) in b.iter_mut().enumerate() {
                        *b = lanes
                            .load(&strips[vector][k * FRACTAL + vector * L::LANES % FRACTAL..]);
                    }
                    for (down, tile) in tile.iter_mut().enumerate() {
                        let a = lanes.splat(square[(first + down) * SIDE + k]);
                        for (sum, &b) in tile.iter_mut().zip(&b) {
                            *sum = lanes.multiply_add(a, b, *sum);
                        }
                    }
                }
            }
            for (down, tile) in tile.iter().enumerate() {
                for (vector, &sum) in tile.iter().enumerate() {
                    lanes.store(sum, &mut sums[place(down, vector)..]);
                }
            }
        }
    }
}

/// See `Simd::widen`. `read` widens the `BYTES` bytes of eight elements.
#[inline(always)]
pub fn widen<const BYTES: usize, Row: Copy + bytemuck::Pod>(
    strip: Strip<'_>,
    layout: Squares,
    target: &mut [f32],
    read: impl Fn([u8; BYTES]) -> Row,
    transpose: impl Fn([Row; SIDE]) -> [Row; SIDE],
) {
    let mut start = 0;
    for index in 0..strip.count {
        let bytes = &strip.bytes[start..][..(SIDE - 1) * BLOCK + BYTES];
        let mut rows = [Row::zeroed(); SIDE];
        for (row, values) in rows.iter_mut().enumerate() {
            *values = read(bytes[row * BLOCK..].as_chunks().0[0]);
        }
        if layout.transpose {
            rows = transpose(rows);
        }
        for (row, values) in rows.into_iter().enumerate() {
            let values: [f32; SIDE] = bytemuck::cast(values);
            target[(index * SIDE + row) * layout.row_stride..][..SIDE].copy_from_slice(&values);
        }
        start += strip.steps[index % 4];
    }
}
