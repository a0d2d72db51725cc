//! Arithmetic on single elements, each held as its bit pattern in the low bits of a `u64`.

use half::{bf16, f16};

use crate::machine::types::Element;

/// The value of a floating-point element.
#[inline]
pub fn to_f32(element: Element, bits: u64) -> f32 {
    match element {
        Element::F16 => f16::from_bits(bits as u16).to_f32(),
        Element::Bf16 => bf16::from_bits(bits as u16).to_f32(),
        _ => f32::from_bits(bits as u32),
    }
}

/// The floating-point element nearest to `value`, ties to even.
#[inline]
pub fn from_f32(element: Element, value: f32) -> u64 {
    match element {
        Element::F16 => f16::from_f32(value).to_bits().into(),
        Element::Bf16 => bf16::from_f32(value).to_bits().into(),
        _ => value.to_bits().into(),
    }
}

pub fn is_signed(element: Element) -> bool {
    matches!(
        element,
        Element::I8 | Element::I16 | Element::I32 | Element::I64
    )
}

/// The value of an integer element.
#[inline]
pub fn to_integer(element: Element, bits: u64) -> i128 {
    let unused = 64 - element.bits();
    if is_signed(element) {
        ((bits << unused) as i64 >> unused).into()
    } else {
        (bits << unused >> unused).into()
    }
}

/// An operation on two elements. Integers wrap; NaN wins a maximum or a minimum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Maximum,
    Minimum,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Power,
}

impl Binary {
    pub fn is_defined_for(self, element: Element) -> bool {
        match self {
            Self::Divide => element.is_float(),
            Self::ShiftLeft | Self::ShiftRight | Self::Power => !element.is_float(),
            _ => true,
        }
    }

    #[inline]
    pub fn apply(self, element: Element, a: u64, b: u64) -> u64 {
        // Rounding f32's result again gives the correctly rounded 16-bit one.
        let float =
            |op: fn(f32, f32) -> f32| from_f32(element, op(to_f32(element, a), to_f32(element, b)));
        let integer = |bits| to_integer(element, bits);
        let shift = || (integer(b) as u64).min(64) as u32;
        match (self, element.is_float()) {
            (Self::Add, true) => float(|a, b| a + b),
            (Self::Subtract, true) => float(|a, b| a - b),
            (Self::Multiply, true) => float(|a, b| a * b),
            (Self::Divide, _) => float(|a, b| a / b),
            (Self::Maximum, true) => float(maximum),
            (Self::Minimum, true) => float(minimum),
            (Self::Add, false) => a.wrapping_add(b),
            (Self::Subtract, false) => a.wrapping_sub(b),
            (Self::Multiply, false) => a.wrapping_mul(b),
            (Self::Maximum, false) => integer(a).max(integer(b)) as u64,
            (Self::Minimum, false) => integer(a).min(integer(b)) as u64,
            (Self::And, _) => a & b,
            (Self::Or, _) => a | b,
            (Self::Xor, _) => a ^ b,
            (Self::ShiftLeft, _) => a.unbounded_shl(shift()),
            (Self::ShiftRight, _) => (integer(a) >> shift()) as u64,
            (Self::Power, _) => power(integer(a) as i64, integer(b) as i64) as u64,
        }
    }
}

#[inline(always)]
pub fn maximum(a: f32, b: f32) -> f32 {
    if a.is_nan() | (a > b) { a } else { b }
}

#[inline(always)]
pub fn minimum(a: f32, b: f32) -> f32 {
    if a.is_nan() | (a < b) { a } else { b }
}

/// `e^x` to within one last place. Unlike the C library's, it has no branches, so that a loop of it
/// becomes SIMD code, and gives the same bits on every host.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    /// Adding this rounds to a whole number, and leaves it in the low bits of the sum.
    const ROUNDER: f32 = (3 << 22) as f32;
    /// ln 2 in two parts, the first so short that its multiples are exact.
    const LN_2_HEAD: f32 = 355.0 / 512.0;
    const LN_2_TAIL: f32 = (std::f64::consts::LN_2 - LN_2_HEAD as f64) as f32;
    /// Of the Taylor series, from the seventh power down to the second.
    const FACTORIALS: [f32; 6] = [5040.0, 720.0, 120.0, 24.0, 6.0, 2.0];

    // Beyond these the result is 0 or infinite. NaN passes through.
    let x = x.clamp(-110.0, 90.0);
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let doublings = shifted - ROUNDER;
    let rest = x - doublings * LN_2_HEAD - doublings * LN_2_TAIL;
    let mut series = 0.0;
    for factorial in FACTORIALS {
        series = series * rest + factorial.recip();
    }
    // Scaling in two steps reaches subnormal and infinite results.
    let doublings = shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
    let two_to = |power: i32| f32::from_bits((power.wrapping_add(127) as u32) << 23);
    let half = doublings >> 1;
    (1.0 + (rest + series * rest * rest)) * two_to(half) * two_to(doublings.wrapping_sub(half))
}

/// A negative exponent gives the truncated reciprocal, and 0 for a base of 0.
fn power(base: i64, exponent: i64) -> i64 {
    if exponent < 0 && base.unsigned_abs() != 1 {
        return 0;
    }
    base.wrapping_pow(exponent.unsigned_abs() as u32)
}

/// An operation on one element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Not,
    Relu,
    Abs,
    Exp,
    Ln,
    Sqrt,
    ReciprocalSqrt,
    Reciprocal,
}

impl Unary {
    pub fn is_defined_for(self, element: Element) -> bool {
        element.is_float() || matches!(self, Self::Not | Self::Relu)
    }

    #[inline]
    pub fn apply(self, element: Element, a: u64) -> u64 {
        let float = |op: fn(f32) -> f32| from_f32(element, op(to_f32(element, a)));
        match self {
            Self::Not => !a,
            Self::Relu => Binary::Maximum.apply(element, a, 0),
            Self::Abs => a & !(1 << (element.bits() - 1)),
            Self::Exp => float(exp),
            Self::Ln => float(f32::ln),
            Self::Sqrt => float(f32::sqrt),
            Self::ReciprocalSqrt => float(|a| a.sqrt().recip()),
            Self::Reciprocal => float(f32::recip),
        }
    }
}

/// A comparison. With a NaN, only [`Comparison::NotEqual`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    #[inline]
    pub fn apply(self, element: Element, a: u64, b: u64) -> bool {
        if element.is_float() {
            self.holds(to_f32(element, a), to_f32(element, b))
        } else {
            self.holds(to_integer(element, a), to_integer(element, b))
        }
    }

    #[inline(always)]
    fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        match self {
            Self::Equal => a == b,
            Self::NotEqual => a != b,
            Self::Less => a < b,
            Self::LessOrEqual => a <= b,
            Self::Greater => a > b,
            Self::GreaterOrEqual => a >= b,
        }
    }
}
