//! Plain arrays, which the compiler vectorises for the baseline of the target.

use half::{bf16, f16};

use super::kernels::{self, Lanes, SIDE, Squares, Strip};
use crate::machine::types::Element;

#[derive(Clone, Copy)]
struct Arrays;

impl Lanes for Arrays {
    const LANES: usize = 4;
    type Vector = [f32; 4];

    #[inline(always)]
    fn splat(self, value: f32) -> [f32; 4] {
        [value; 4]
    }

    #[inline(always)]
    fn load(self, values: &[f32]) -> [f32; 4] {
        [values[0], values[1], values[2], values[3]]
    }

    #[inline(always)]
    fn store(self, vector: [f32; 4], values: &mut [f32]) {
        values[..4].copy_from_slice(&vector);
    }

    #[inline(always)]
    fn multiply_add(self, a: [f32; 4], b: [f32; 4], sum: [f32; 4]) -> [f32; 4] {
        // Without the instruction, a fused multiply-add is a slow library call.
        std::array::from_fn(|lane| match cfg!(target_arch = "aarch64") {
            true => a[lane].mul_add(b[lane], sum[lane]),
            false => a[lane] * b[lane] + sum[lane],
        })
    }
}

pub fn accumulate(left: &[f32], right: &[f32], depth: usize, sums: &mut [f32]) {
    kernels::accumulate::<_, 4, 4>(Arrays, left, right, depth, sums);
}

pub fn widen(element: Element, strip: Strip<'_>, layout: Squares, target: &mut [f32]) {
    type Row = [f32; SIDE];
    let transpose = |rows: [Row; SIDE]| std::array::from_fn(|column| rows.map(|row| row[column]));
    if element == Element::F32 {
        let read = bytemuck::cast::<[u8; 32], Row>;
        return kernels::widen(strip, layout, target, read, transpose);
    }
    if element == Element::I8 {
        let read = |bytes: [u8; SIDE]| bytes.map(|byte| f32::from(byte.cast_signed()));
        return kernels::widen(strip, layout, target, read, transpose);
    }
    let read = |bytes: [u8; 16]| {
        let halves: [u16; SIDE] = bytemuck::cast(bytes);
        match element {
            Element::F16 => halves.map(widen_f16),
            _ => halves.map(|bits| f32::from_bits(u32::from(bits) << 16)),
        }
    };
    kernels::widen(strip, layout, target, read, transpose);
}

/// Has no branches, so that it vectorises.
#[inline(always)]
fn widen_f16(bits: u16) -> f32 {
    let (sign, magnitude) = (
        u32::from(bits & 0x8000) << 16,
        u32::from(bits & 0x7fff) << 13,
    );
    // Scaling by 2^112 moves the exponent's bias, and normalises subnormals on the way.
    let finite = (f32::from_bits(magnitude) * f32::from_bits(239 << 23)).to_bits();
    f32::from_bits(
        sign | if bits & 0x7c00 == 0x7c00 {
            magnitude | 0x7f80_0000
        } else {
            finite
        },
    )
}

pub fn narrow(element: Element, source: &[f32], target: &mut [u16]) {
    let pairs = target.iter_mut().zip(source);
    match element {
        Element::F16 => pairs.for_each(|(bits, &value)| *bits = f16::from_f32(value).to_bits()),
        _ => pairs.for_each(|(bits, &value)| *bits = bf16::from_f32(value).to_bits()),
    }
}
