//! Conversions between element types, in each of the hardware's rounding modes.

use super::arithmetic::{from_f32, is_signed, to_f32, to_integer};
use crate::machine::types::Element;

/// What becomes of a value that the target type cannot hold exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    NearestAway,
    Floor,
    Ceiling,
    Truncate,
    /// The neighbour whose last bit is set.
    Odd,
}

impl Rounding {
    /// Reads a cast's mode operand. Mode 6 asks for wrapping, which only the call's name selects.
    pub fn from_mode(mode: i64) -> Option<Self> {
        Some(match mode {
            0 => Self::NearestEven,
            1 => Self::NearestAway,
            2 => Self::Floor,
            3 => Self::Ceiling,
            4 | 6 => Self::Truncate,
            5 => Self::Odd,
            _ => return None,
        })
    }

    fn to_whole(self, value: f64) -> f64 {
        match self {
            Self::NearestEven => value.round_ties_even(),
            Self::NearestAway => value.round(),
            Self::Floor => value.floor(),
            Self::Ceiling => value.ceil(),
            Self::Truncate => value.trunc(),
            Self::Odd if value.floor() % 2.0 == 0.0 => value.ceil(),
            Self::Odd => value.floor(),
        }
    }

    /// Whether a finite value beyond a float type's range becomes infinite, not the largest value.
    fn overflows_to_infinity(self, negative: bool) -> bool {
        match self {
            Self::NearestEven | Self::NearestAway => true,
            Self::Floor => negative,
            Self::Ceiling => !negative,
            Self::Truncate | Self::Odd => false,
        }
    }
}

/// Converts one element. Integer results saturate, and NaN gives 0. A cast from a float type to
/// itself rounds to a whole number.
pub fn convert(from: Element, to: Element, rounding: Rounding, bits: u64) -> u64 {
    let float = || f64::from(to_f32(from, bits));
    match (from.is_float(), to.is_float()) {
        (true, true) if from == to => from_f32(to, rounding.to_whole(float()) as f32),
        (true, true) => round_to_float(to, rounding, float()),
        (true, false) => saturate(to, rounding.to_whole(float()) as i128),
        (false, true) => round_to_float(to, rounding, sticky_f64(to_integer(from, bits))),
        (false, false) => saturate(to, to_integer(from, bits)),
    }
}

fn saturate(to: Element, value: i128) -> u64 {
    let count = 1_i128 << to.bits();
    let lowest = if is_signed(to) { -count / 2 } else { 0 };
    value.clamp(lowest, lowest + count - 1) as u64
}

/// A 64-bit integer as an `f64` that rounds to any narrower float as the integer itself does: bits
/// that do not fit are remembered in the last one that does.
fn sticky_f64(value: i128) -> f64 {
    const DROPPED: u64 = (1 << (u64::BITS - f64::MANTISSA_DIGITS)) - 1;
    let mut magnitude = value.unsigned_abs() as u64;
    if magnitude >> f64::MANTISSA_DIGITS != 0 && magnitude & DROPPED != 0 {
        magnitude = magnitude & !DROPPED | (DROPPED + 1);
    }
    if value < 0 {
        -(magnitude as f64)
    } else {
        magnitude as f64
    }
}

fn round_to_float(to: Element, rounding: Rounding, value: f64) -> u64 {
    if !value.is_finite() {
        return from_f32(to, value as f32);
    }
    let (fraction_bits, lowest_exponent, largest) = match to {
        Element::F16 => (10, -14, half::f16::MAX.to_f64_const()),
        Element::Bf16 => (7, -126, half::bf16::MAX.to_f64_const()),
        _ => (23, -126, f32::MAX.into()),
    };
    let exponent = (value.abs().to_bits() >> 52) as i64 - 1023;
    let last_place = exponent.max(lowest_exponent) - fraction_bits;
    let spacing = f64::from_bits(((last_place + 1023) as u64) << 52);
    let mut rounded = rounding.to_whole(value / spacing) * spacing;
    if !rounding.overflows_to_infinity(value < 0.0) {
        rounded = rounded.clamp(-largest, largest);
    }
    from_f32(to, rounded as f32)
}
