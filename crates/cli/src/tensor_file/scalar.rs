//! The element types that files hold.

use ascend_aot::Element;
use ascend_aot_bundle::Scalar;
use half::{bf16, f16};

/// As Rust spells it, which is how this command names a file's type.
pub fn spelling(scalar: Scalar) -> String {
    match scalar {
        Scalar::I1 => "bool".to_owned(),
        _ => scalar.name().replace("fp", "f"),
    }
}

pub fn is_float(scalar: Scalar) -> bool {
    matches!(
        scalar,
        Scalar::Fp16 | Scalar::Bf16 | Scalar::Fp32 | Scalar::Fp64
    )
}

fn kind(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::I1 => "booleans",
        _ if is_float(scalar) => "floating-point numbers",
        _ => "integers",
    }
}

/// Values convert only within a kind: across kinds, the wrong file was probably given.
/// Booleans are the exception, since a device holds them as `u8`.
pub(super) fn converts(from: Scalar, to: Scalar) -> bool {
    kind(from) == kind(to) || (from, to) == (Scalar::I1, Scalar::U8)
}

/// The exact value of an element of any type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

/// A Rust type whose values a file can hold.
pub trait Stored: Element {
    const SCALAR: Scalar;

    /// The nearest value of this type, or `None` if the number is outside its range.
    fn from_number(number: Number) -> Option<Self>;
}

macro_rules! integers {
    ($($rust:ty: $variant:ident),*) => {$(
        impl Stored for $rust {
            const SCALAR: Scalar = Scalar::$variant;

            fn from_number(number: Number) -> Option<Self> {
                match number {
                    Number::Integer(value) => value.try_into().ok(),
                    Number::Float(_) => None,
                }
            }
        }
    )*};
}
integers!(i8: I8, i16: I16, i32: I32, i64: I64, u8: U8, u16: U16, u32: U32, u64: U64);

macro_rules! floats {
    ($($rust:ty: $variant:ident, $round:expr;)*) => {$(
        impl Stored for $rust {
            const SCALAR: Scalar = Scalar::$variant;

            fn from_number(number: Number) -> Option<Self> {
                let value = match number {
                    Number::Integer(value) => value as f64,
                    Number::Float(value) => value,
                };
                let rounded: Self = $round(value);
                (rounded.is_finite() || !value.is_finite()).then_some(rounded)
            }
        }
    )*};
}
// The 16-bit types go through f32, as in PyTorch, and so round alike on every host.
floats! {
    f16: Fp16, |value| f16::from_f32(value as f32);
    bf16: Bf16, |value| bf16::from_f32(value as f32);
    f32: Fp32, |value| value as f32;
    f64: Fp64, |value| value;
}
