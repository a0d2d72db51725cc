//! The cube's inner loops, for the best instructions that the host has.

mod kernels;
mod portable;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(super) use kernels::{SIDE, Squares, Strip};

use crate::machine::types::Element;

/// An instruction set that the host is known to have.
#[derive(Clone, Copy, Debug)]
pub(super) struct Simd(Level);

#[derive(Clone, Copy, Debug)]
enum Level {
    /// Whatever the compiler makes of arrays: NEON on aarch64.
    Portable,
    /// With FMA and F16C.
    #[cfg(target_arch = "x86_64")]
    Avx2,
    /// With all that `Avx2` has.
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Simd {
    pub fn detect() -> Self {
        Self::available().last().unwrap_or(Self(Level::Portable))
    }

    /// From the slowest to the fastest.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let levels = {
            use std::arch::is_x86_feature_detected as has;
            let avx2 = has!("avx2") && has!("fma") && has!("f16c");
            [
                (Level::Portable, true),
                (Level::Avx2, avx2),
                (Level::Avx512, avx2 && has!("avx512f")),
            ]
        };
        #[cfg(not(target_arch = "x86_64"))]
        let levels = [(Level::Portable, true)];
        levels
            .into_iter()
            .filter_map(|(level, present)| present.then_some(Self(level)))
    }

    /// Adds the product of two packed factors, `depth` deep, to `[n / 16][m][16]` sums.
    pub fn accumulate(self, left: &[f32], right: &[f32], depth: usize, sums: &mut [f32]) {
        match self.0 {
            Level::Portable => portable::accumulate(left, right, depth, sums),
            // SAFETY: this level exists only where its features were detected.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { x86::accumulate_avx2(left, right, depth, sums) },
            // SAFETY: this level exists only where its features were detected.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { x86::accumulate_avx512(left, right, depth, sums) },
        }
    }

    /// Widens the squares of a strip to f32, and stores them one below the other.
    pub fn widen(self, element: Element, strip: Strip<'_>, layout: Squares, target: &mut [f32]) {
        match self.0 {
            Level::Portable => portable::widen(element, strip, layout, target),
            // SAFETY: both of the other levels exist only where AVX2 and F16C were detected.
            #[cfg(target_arch = "x86_64")]
            _ => unsafe { x86::widen(element, strip, layout, target) },
        }
    }

    /// Rounds a multiple of eight values to the nearest f16 or bf16.
    pub fn narrow(self, element: Element, source: &[f32], target: &mut [u16]) {
        match (self.0, element) {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: these levels exist only where F16C was detected.
            (Level::Avx2 | Level::Avx512, Element::F16) => unsafe { x86::narrow(source, target) },
            _ => portable::narrow(element, source, target),
        }
    }
}
