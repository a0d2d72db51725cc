//! Scalar arithmetic on register contents.
//!
//! A register holds an integer sign-extended from its width, or the bits of a float.

use std::cmp::Ordering;

use half::{bf16, f16};

use super::fault::FaultKind;
use super::types::Element;

/// Cuts a value to the width of `element`.
#[inline]
pub fn wrap(element: Element, value: i64) -> i64 {
    let unused = 64 - element.bits();
    (value << unused) >> unused
}

#[inline]
pub fn unsigned(element: Element, value: i64) -> u64 {
    value as u64 & (u64::MAX >> (64 - element.bits()))
}

/// Reads a little-endian value of at most eight bytes.
#[inline]
pub fn from_bytes(element: Element, bytes: &[u8]) -> i64 {
    wrap(
        element,
        bytes
            .iter()
            .rev()
            .fold(0, |value, &byte| value << 8 | i64::from(byte)),
    )
}

/// The value of a float, or of an integer in its declared signedness.
pub fn to_f64(element: Element, value: i64) -> f64 {
    match element {
        Element::F16 => f16::from_bits(value as u16).to_f64(),
        Element::Bf16 => bf16::from_bits(value as u16).to_f64(),
        Element::F32 => f32::from_bits(value as u32).into(),
        Element::F64 => f64::from_bits(value as u64),
        _ if element.is_unsigned() => unsigned(element, value) as f64,
        _ => value as f64,
    }
}

/// Rounds to the nearest value of a floating-point type.
pub fn from_f64(element: Element, value: f64) -> i64 {
    match element {
        Element::F16 => f16::from_f32(value as f32).to_bits().into(),
        Element::Bf16 => bf16::from_f32(value as f32).to_bits().into(),
        Element::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits() as i64,
    }
}

/// The orderings for which a comparison is true.
#[derive(Clone, Copy, Debug)]
pub struct Accept(pub u8);

impl Accept {
    pub const LESS: u8 = 1;
    pub const EQUAL: u8 = 2;
    pub const GREATER: u8 = 4;
    pub const UNORDERED: u8 = 8;

    #[inline]
    fn test(self, ordering: Option<Ordering>) -> i64 {
        let bit = ordering.map_or(3, |ordering| ordering as i8 + 1);
        -i64::from(self.0 >> bit & 1)
    }
}

/// An operation on one or two scalars of one type.
#[derive(Clone, Copy, Debug)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    MultiplyHigh,
    MultiplyHighUnsigned,
    Divide,
    DivideFloor,
    DivideCeil,
    DivideUnsigned,
    Remainder,
    RemainderUnsigned,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    Min,
    Max,
    MinUnsigned,
    MaxUnsigned,
    Abs,
    Compare(Accept),
    CompareUnsigned(Accept),
    CompareFloat(Accept),
    /// Computed in f64, which for the basic operations rounds as the narrower type would.
    Float(fn(f64, f64) -> f64),
    /// Keeps the low bits, or extends the sign.
    Resize(Element),
    ZeroExtend(Element),
    ToFloat(Element),
    UnsignedToFloat(Element),
    FloatToFloat(Element),
    /// Rounds towards zero and saturates.
    FloatToSigned(Element),
    FloatToUnsigned(Element),
}

impl Operator {
    /// Applies the operator to operands of type `element`. Unary operators ignore `b`.
    #[inline]
    pub fn apply(self, element: Element, a: i64, b: i64) -> Result<i64, FaultKind> {
        let unsigned = |value| unsigned(element, value);
        let float = |value| to_f64(element, value);
        let divisor = || {
            if b == 0 {
                Err(FaultKind::DivisionByZero)
            } else {
                Ok(b)
            }
        };
        let shift = || unsigned(b).min(64) as u32;
        let value = match self {
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Multiply => a.wrapping_mul(b),
            Self::MultiplyHigh => ((i128::from(a) * i128::from(b)) >> element.bits()) as i64,
            Self::MultiplyHighUnsigned => {
                ((u128::from(unsigned(a)) * u128::from(unsigned(b))) >> element.bits()) as i64
            }
            Self::Divide => a.wrapping_div(divisor()?),
            Self::DivideFloor | Self::DivideCeil => {
                let (quotient, inexact) = (a.wrapping_div(divisor()?), a.wrapping_rem(b) != 0);
                match (self, inexact, (a < 0) == (b < 0)) {
                    (Self::DivideFloor, true, false) => quotient - 1,
                    (Self::DivideCeil, true, true) => quotient + 1,
                    _ => quotient,
                }
            }
            Self::Remainder => a.wrapping_rem(divisor()?),
            Self::DivideUnsigned | Self::RemainderUnsigned => {
                let (a, b) = (unsigned(a), unsigned(b));
                let quotient = a.checked_div(b).ok_or(FaultKind::DivisionByZero)?;
                (if matches!(self, Self::DivideUnsigned) {
                    quotient
                } else {
                    a % b
                }) as i64
            }
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft => a.unbounded_shl(shift()),
            Self::ShiftRight => a.unbounded_shr(shift()),
            Self::ShiftRightUnsigned => unsigned(a).unbounded_shr(shift()) as i64,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::MinUnsigned => unsigned(a).min(unsigned(b)) as i64,
            Self::MaxUnsigned => unsigned(a).max(unsigned(b)) as i64,
            Self::Abs => a.wrapping_abs(),
            Self::Compare(accept) => accept.test(Some(a.cmp(&b))),
            Self::CompareUnsigned(accept) => accept.test(Some(unsigned(a).cmp(&unsigned(b)))),
            Self::CompareFloat(accept) => accept.test(float(a).partial_cmp(&float(b))),
            Self::Float(function) => from_f64(element, function(float(a), float(b))),
            Self::Resize(to) => return Ok(wrap(to, a)),
            Self::ZeroExtend(to) => return Ok(wrap(to, unsigned(a) as i64)),
            Self::ToFloat(to) => return Ok(integer_to_float(to, a.into())),
            Self::UnsignedToFloat(to) => return Ok(integer_to_float(to, unsigned(a).into())),
            Self::FloatToFloat(to) => return Ok(wrap(to, from_f64(to, float(a)))),
            Self::FloatToSigned(to) => {
                let max = i64::MAX >> (64 - to.bits());
                return Ok((float(a) as i64).clamp(!max, max));
            }
            Self::FloatToUnsigned(to) => {
                return Ok(wrap(
                    to,
                    (float(a) as u64).min(self::unsigned(to, -1)) as i64,
                ));
            }
        };
        Ok(wrap(element, value))
    }
}

fn integer_to_float(to: Element, value: i128) -> i64 {
    // Going through f64 could round twice.
    let exact = if to == Element::F64 {
        value as f64
    } else {
        f64::from(value as f32)
    };
    wrap(to, from_f64(to, exact))
}

/// The larger value, or NaN if there is one. +0 is larger than -0.
pub fn maximum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() {
        a + b
    } else {
        std::cmp::max_by(a, b, f64::total_cmp)
    }
}

pub fn minimum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() {
        a + b
    } else {
        std::cmp::min_by(a, b, f64::total_cmp)
    }
}
