//! AVX2 and AVX-512.

use std::arch::x86_64::*;

use super::kernels::{self, Lanes, SIDE, Squares, Strip};
use crate::machine::library::cube::shape::FRACTAL;
use crate::machine::types::Element;

/// Declares a type whose values are made only inside functions that enable its instructions.
macro_rules! lanes {
    ($name:ident, $vector:ty, $lanes:literal, $splat:ident, $load:ident, $store:ident, $fma:ident) => {
        #[derive(Clone, Copy)]
        struct $name;

        impl Lanes for $name {
            const LANES: usize = $lanes;
            type Vector = $vector;

            #[inline(always)]
            fn splat(self, value: f32) -> $vector {
                // SAFETY: `self` proves that the host has the instruction.
                unsafe { $splat(value) }
            }

            #[inline(always)]
            fn load(self, values: &[f32]) -> $vector {
                // SAFETY: as for `splat`, and the slice holds a whole vector.
                unsafe { $load(values[..$lanes].as_ptr()) }
            }

            #[inline(always)]
            fn store(self, vector: $vector, values: &mut [f32]) {
                // SAFETY: as for `load`.
                unsafe { $store(values[..$lanes].as_mut_ptr(), vector) }
            }

            #[inline(always)]
            fn multiply_add(self, a: $vector, b: $vector, sum: $vector) -> $vector {
                // SAFETY: as for `splat`.
                unsafe { $fma(a, b, sum) }
            }
        }
    };
}

lanes!(
    Avx2,
    __m256,
    8,
    _mm256_set1_ps,
    _mm256_loadu_ps,
    _mm256_storeu_ps,
    _mm256_fmadd_ps
);
lanes!(
    Avx512,
    __m512,
    16,
    _mm512_set1_ps,
    _mm512_loadu_ps,
    _mm512_storeu_ps,
    _mm512_fmadd_ps
);

#[target_feature(enable = "avx2,fma")]
pub fn accumulate_avx2(left: &[f32], right: &[f32], depth: usize, sums: &mut [f32]) {
    kernels::accumulate::<_, 4, 2>(Avx2, left, right, depth, sums);
}

#[target_feature(enable = "avx512f")]
pub fn accumulate_avx512(left: &[f32], right: &[f32], depth: usize, sums: &mut [f32]) {
    let paired = right.len() / depth / (2 * FRACTAL) * (2 * FRACTAL);
    let (right, odd_right) = right.split_at(paired * depth);
    let (sums, odd_sums) = sums.split_at_mut(paired * (left.len() / depth));
    kernels::accumulate::<_, 8, 2>(Avx512, left, right, depth, sums);
    kernels::accumulate::<_, 8, 1>(Avx512, left, odd_right, depth, odd_sums);
}

#[target_feature(enable = "avx2,f16c")]
pub fn widen(element: Element, strip: Strip<'_>, layout: Squares, target: &mut [f32]) {
    let transpose = |rows| transpose(rows);
    match element {
        Element::F16 => {
            let read = |bytes: [u8; 16]| _mm256_cvtph_ps(bytemuck::cast(bytes));
            kernels::widen(strip, layout, target, read, transpose);
        }
        Element::Bf16 => {
            let read = |bytes: [u8; 16]| {
                let wide = _mm256_cvtepu16_epi32(bytemuck::cast(bytes));
                _mm256_castsi256_ps(_mm256_slli_epi32::<16>(wide))
            };
            kernels::widen(strip, layout, target, read, transpose);
        }
        Element::I8 => {
            let read = |bytes: [u8; 8]| {
                _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(bytemuck::cast(
                    bytes,
                ))))
            };
            kernels::widen(strip, layout, target, read, transpose);
        }
        _ => {
            let read = bytemuck::cast::<[u8; 32], __m256>;
            kernels::widen(strip, layout, target, read, transpose);
        }
    }
}

/// Interleaves single values, then pairs, then halves.
#[target_feature(enable = "avx2")]
#[inline]
fn transpose(rows: [__m256; SIDE]) -> [__m256; SIDE] {
    let mut quads = rows;
    for half in [0, 4] {
        let [a, b, c, d] = [rows[half], rows[half + 1], rows[half + 2], rows[half + 3]];
        let (low, high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
        let (next_low, next_high) = (_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
        quads[half] = _mm256_shuffle_ps::<0x44>(low, next_low);
        quads[half + 1] = _mm256_shuffle_ps::<0xee>(low, next_low);
        quads[half + 2] = _mm256_shuffle_ps::<0x44>(high, next_high);
        quads[half + 3] = _mm256_shuffle_ps::<0xee>(high, next_high);
    }
    let mut columns = quads;
    for index in 0..4 {
        columns[index] = _mm256_permute2f128_ps::<0x20>(quads[index], quads[index + 4]);
        columns[index + 4] = _mm256_permute2f128_ps::<0x31>(quads[index], quads[index + 4]);
    }
    columns
}

#[target_feature(enable = "avx2,f16c")]
pub fn narrow(source: &[f32], target: &mut [u16]) {
    for (bits, &values) in target
        .as_chunks_mut::<SIDE>()
        .0
        .iter_mut()
        .zip(source.as_chunks::<SIDE>().0)
    {
        *bits = bytemuck::cast(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(
            bytemuck::cast(values),
        ));
    }
}
