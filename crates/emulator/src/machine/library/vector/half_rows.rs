//! Conversions of rows between `f16` and `f32`, for which the compiler needs the instructions named.

use std::cell::Cell;

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::simd::{LANES, Row, map_blocks};

pub fn widen(source: Row<'_, f16>, target: &[Cell<f32>]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("f16c") {
        // SAFETY: the host has the feature that the function needs.
        return unsafe { x86::widen(source, target) };
    }
    let whole = |halves: [f16; LANES]| {
        let mut floats = [0.0; LANES];
        halves.convert_to_f32_slice(&mut floats);
        floats
    };
    map_blocks(source, target, whole, f16::to_f32);
}

/// Rounds to nearest, ties to even.
pub fn narrow(source: Row<'_, f32>, target: &[Cell<f16>]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("f16c") {
        // SAFETY: the host has the feature that the function needs.
        return unsafe { x86::narrow(source, target) };
    }
    let whole = |floats: [f32; LANES]| {
        let mut halves = [f16::ZERO; LANES];
        halves.convert_from_f32_slice(&floats);
        halves
    };
    map_blocks(source, target, whole, f16::from_f32);
}

/// On x86-64 `half` makes a call for every eight elements, which costs more than converting them.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{_MM_FROUND_TO_NEAREST_INT, _mm256_cvtph_ps, _mm256_cvtps_ph};
    use std::cell::Cell;

    use bytemuck::cast;
    use half::f16;

    use super::{Row, map_blocks};

    #[target_feature(enable = "f16c")]
    pub fn widen(source: Row<'_, f16>, target: &[Cell<f32>]) {
        let whole = |block| {
            let [low, high] = cast(block);
            cast([_mm256_cvtph_ps(low), _mm256_cvtph_ps(high)])
        };
        map_blocks(source, target, whole, f16::to_f32);
    }

    #[target_feature(enable = "f16c")]
    pub fn narrow(source: Row<'_, f32>, target: &[Cell<f16>]) {
        let nearest = |floats| _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(floats);
        let whole = |block| {
            let [low, high] = cast(block);
            cast([nearest(low), nearest(high)])
        };
        map_blocks(source, target, whole, f16::from_f32);
    }
}
