//! Every instruction set that the host has, against plain loops.

use half::{bf16, f16};

use super::*;

#[test]
fn products_are_exact_on_small_integers() {
    let (rows, columns, depth) = (24, 48, 16);
    let left = |row: usize, k: usize| ((row * 7 + k * 3) % 11) as f32 - 5.0;
    let right = |k: usize, column: usize| ((k * 5 + column * column) % 13) as f32 - 6.0;
    let packed_left: Vec<_> = (0..rows * depth)
        .map(|at| {
            left(
                at / (8 * depth) * 8 + at / 8 % 8,
                at % (8 * depth) / 64 * 8 + at % 8,
            )
        })
        .collect();
    let packed_right: Vec<_> = (0..columns * depth)
        .map(|at| right(at / 16 % depth, at / (16 * depth) * 16 + at % 16))
        .collect();
    let sum = |row, column| {
        (0..depth)
            .map(|k| left(row, k) * right(k, column))
            .sum::<f32>()
    };
    let expected: Vec<_> = (0..rows * columns)
        .map(|at| 1.0 + sum(at / 16 % rows, at / (16 * rows) * 16 + at % 16))
        .collect();
    for simd in Simd::available() {
        let mut sums = vec![1.0; rows * columns];
        simd.accumulate(&packed_left, &packed_right, depth, &mut sums);
        assert_eq!(sums, expected, "{simd:?}");
    }
}

#[test]
fn every_16_bit_value_widens_and_narrows_exactly() {
    let all: Vec<u16> = (0..=u16::MAX).collect();
    for simd in Simd::available() {
        for (element, transpose) in [
            (Element::F16, false),
            (Element::F16, true),
            (Element::Bf16, true),
        ] {
            // A fractal row holds 16 values, of which a square takes 8.
            for first in [0, 8] {
                let (mut wide, mut narrow) = (vec![0.0; all.len() / 2], vec![0; all.len() / 2]);
                let strip = Strip {
                    bytes: bytemuck::cast_slice(&all[first..]),
                    steps: [256; 4],
                    count: wide.len() / 64,
                };
                let layout = Squares {
                    transpose,
                    row_stride: 8,
                };
                simd.widen(element, strip, layout, &mut wide);
                simd.narrow(element, &wide, &mut narrow);
                for (at, (&wide, &narrow)) in wide.iter().zip(&narrow).enumerate() {
                    let (row, column) = if transpose {
                        (at % 8, at / 8 % 8)
                    } else {
                        (at / 8 % 8, at % 8)
                    };
                    let bits = all[(at / 64 * 8 + row) * 16 + first + column];
                    let exact = match element {
                        Element::F16 => f16::from_bits(bits).to_f32(),
                        _ => bf16::from_bits(bits).to_f32(),
                    };
                    let same = wide.to_bits() == exact.to_bits() && narrow == bits;
                    assert!(
                        same || (exact.is_nan() && wide.is_nan()),
                        "{simd:?} {element:?} {bits:#x}"
                    );
                }
            }
        }
    }
}
