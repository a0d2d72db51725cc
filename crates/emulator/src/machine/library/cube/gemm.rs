//! The arithmetic of a matrix product. Sums run along K in order, in f32 or i32.

use super::pack;
use super::shape::{FRACTAL, Operand};
use super::simd::{SIDE, Simd};
use crate::machine::library::on_chip::OnChip;
use crate::machine::scalar;
use crate::machine::types::Element;
use crate::machine::view::{Tile, View};

/// A product whose tiles were checked. Where the result is broader than a factor, the factor counts
/// as zero.
pub(super) struct Product {
    pub factors: [Operand; 2],
    pub k: usize,
    pub result: Tile,
    pub accumulate: bool,
    pub bias: Option<View>,
    /// Whether the factors are rounded to HF32 first.
    pub in_hf32: bool,
}

pub(super) fn multiply(simd: Simd, product: &Product, chip: &mut OnChip) {
    let Product {
        factors: [a, b],
        k,
        result,
        ..
    } = *product;
    let l1 = &*chip.l1.bytes();
    let sums = &mut chip.l0c.bytes()[result.address..][..result.rows * result.columns * 4];
    if let Some(bias) = &product.bias {
        start_from_bias(bytemuck::cast_slice_mut(sums), &result, l1, bias);
    } else if !product.accumulate {
        sums.fill(0);
    }
    let is_integer = a.tile.element == Element::I8;
    // Deep products go in slices, so that a panel of the right factor stays in the host's L1 cache.
    const DEPTH: usize = 256;
    for start in (0..k).step_by(DEPTH) {
        let ks = start..k.min(start + DEPTH);
        let depth = ks.len().next_multiple_of(SIDE);
        let (factors, partial) = (
            (result.rows + result.columns) * depth,
            result.rows * result.columns,
        );
        let scratch = chip
            .scratch
            .slice::<f32>(factors + if is_integer { partial } else { 0 });
        let (packed, partial) = scratch.split_at_mut(factors);
        let (right, left) = packed.split_at_mut(result.columns * depth);
        pack::left(simd, l1, &a, ks.clone(), left);
        pack::right(simd, l1, &b, ks, right);
        if product.in_hf32 {
            left.iter_mut().chain(&mut *right).for_each(round_to_hf32);
        }
        if is_integer {
            // A slice's sum of i8 products is below 2^24, so f32 holds it exactly.
            partial.fill(0.0);
            simd.accumulate(left, right, depth, bytemuck::cast_slice_mut(partial));
            add_whole_numbers(bytemuck::cast_slice_mut(sums), partial);
        } else {
            simd.accumulate(left, right, depth, bytemuck::cast_slice_mut(sums));
        }
    }
}

/// Keeps 10 bits of the fraction, rounding to nearest even.
fn round_to_hf32(value: &mut f32) {
    const DROPPED: u32 = 13;
    if !value.is_nan() {
        let bits = value.to_bits();
        let is_odd = (bits >> DROPPED) & 1;
        let rounded = bits + (1 << (DROPPED - 1)) - 1 + is_odd;
        *value = f32::from_bits(rounded >> DROPPED << DROPPED);
    }
}

fn start_from_bias(sums: &mut [[u32; FRACTAL]], result: &Tile, l1: &[u8], bias: &View) {
    for (block, rows) in sums.chunks_exact_mut(result.rows).enumerate() {
        rows.fill(std::array::from_fn(|column| {
            let address = bias.address_of(bias.offset + (block * FRACTAL + column) as i64) as usize;
            let value = scalar::from_bytes(bias.element, &l1[address..][..bias.element.bytes()]);
            match result.element {
                Element::F32 => (scalar::to_f64(bias.element, value) as f32).to_bits(),
                _ => value as u32,
            }
        }));
    }
}

/// `whole` is at most 2^22 in size. Adding 1.5 * 2^23 leaves such a number in the low bits, which
/// unlike a cast vectorises.
fn add_whole_numbers(sums: &mut [i32], whole: &[f32]) {
    const SHIFT: f32 = 12_582_912.0;
    for (sum, value) in sums.iter_mut().zip(whole) {
        *sum = sum
            .wrapping_add((value + SHIFT).to_bits().cast_signed() - SHIFT.to_bits().cast_signed());
    }
}
