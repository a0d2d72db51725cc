//! Where the library's scalar code, which serves unaligned operands, differs from the vector unit.

use std::f32::consts::{LN_2, LOG2_E};

use super::arithmetic::{Unary, from_f32, to_f32, to_integer};
use super::convert::{Rounding, convert};
use crate::machine::types::Element;

/// Roots and logarithms take anything smaller as 0.
const SMALLEST: f32 = 1e-7;
/// Below this an exponential is 0.
const LOWEST_EXPONENT: f32 = -88.7;

pub fn unary(op: Unary, element: Element, bits: u64) -> u64 {
    if !element.is_float() {
        return op.apply(element, bits);
    }
    let x = to_f32(element, bits);
    let result = match op {
        Unary::Sqrt | Unary::ReciprocalSqrt | Unary::Ln if (0.0..SMALLEST).contains(&x) => {
            return op.apply(element, 0);
        }
        // Infinity and NaN are read as numbers with an exponent of 128.
        Unary::Ln if x == f32::INFINITY || x.is_nan() => {
            let significand = f32::from_bits(x.to_bits() & 0x007f_ffff | 1_f32.to_bits());
            128.0 * LN_2 + significand.ln()
        }
        // The power of two goes into the exponent's bits, with no test of its range.
        Unary::Exp => match (x * LOG2_E).round_ties_even() as i32 {
            128.. => f32::INFINITY,
            -128 if x >= LOWEST_EXPONENT => f32::NEG_INFINITY,
            ..=-127 => 0.0,
            _ => return op.apply(element, bits),
        },
        Unary::Abs if x == 0.0 => -x,
        _ => return op.apply(element, bits),
    };
    from_f32(element, result)
}

/// Integers wrap or round to nearest, whatever the mode. Floats go through an `i64`, but for f16
/// to f32.
pub fn cast(from: Element, to: Element, rounding: Rounding, bits: u64) -> u64 {
    let nearest = |from, bits| convert(from, to, Rounding::NearestEven, bits);
    match (from.is_float(), to.is_float()) {
        (false, false) => to_integer(from, bits) as u64,
        (_, true) if from != to => nearest(from, bits),
        _ => nearest(Element::I64, to_whole(from, rounding, bits) as u64),
    }
}

fn to_whole(from: Element, rounding: Rounding, bits: u64) -> i64 {
    let x = to_f32(from, bits);
    let (truncated, size) = (x as i64, x.trunc().abs());
    let moves_away = match rounding {
        // From 2^23 on this sum is itself rounded, so that whole numbers can move too.
        Rounding::NearestAway => x.abs() >= size + 0.5,
        // Here the mode only breaks ties.
        Rounding::Odd => x.fract().abs() > 0.5 || (x.fract().abs() == 0.5 && truncated % 2 == 0),
        _ => return convert(from, Element::I64, rounding, bits) as i64,
    };
    truncated.saturating_add(i64::from(moves_away) * x.signum() as i64)
}
