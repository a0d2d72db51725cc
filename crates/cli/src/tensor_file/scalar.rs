//! The element types that files hold, and conversion between them.

use std::fmt;

use bytemuck::Pod;
use half::{bf16, f16};

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    Bf16,
    F32,
    F64,
}

/// Evaluates an expression with a name bound to the Rust type of a [`ScalarType`].
macro_rules! with_scalar {
    ($scalar_type:expr, $T:ident => $body:expr) => {
        with_scalar!(@match $scalar_type, $T, $body,
            Bool: u8, I8: i8, I16: i16, I32: i32, I64: i64,
            U8: u8, U16: u16, U32: u32, U64: u64,
            F16: half::f16, Bf16: half::bf16, F32: f32, F64: f64)
    };
    (@match $scalar_type:expr, $T:ident, $body:expr, $($variant:ident: $rust:ty),*) => {
        match $scalar_type {
            $(ScalarType::$variant => {
                type $T = $rust;
                $body
            })*
        }
    };
}

impl ScalarType {
    /// Bytes per element.
    pub fn size(self) -> usize {
        with_scalar!(self, T => size_of::<T>())
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    /// Values convert only within a kind: across kinds, the wrong file was probably given.
    /// Booleans are the exception, since a device holds them as `u8`.
    pub(super) fn converts_to(self, target: Self) -> bool {
        self.kind() == target.kind() || (self, target) == (Self::Bool, Self::U8)
    }

    pub(super) fn kind(self) -> &'static str {
        match self {
            Self::Bool => "booleans",
            _ if self.is_float() => "floating-point numbers",
            _ => "integers",
        }
    }

    /// The value of one element, given its bytes in the host's order.
    pub(super) fn decode(self, bytes: &[u8]) -> Number {
        with_scalar!(self, T => bytemuck::pod_read_unaligned::<T>(bytes).to_number())
    }
}

impl fmt::Display for ScalarType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// The exact value of an element of any type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

/// A Rust type that stands for a [`ScalarType`].
pub trait Scalar: Pod {
    const TYPE: ScalarType;

    fn to_number(self) -> Number;

    /// The nearest value of this type, or `None` if the number is outside its range.
    fn from_number(number: Number) -> Option<Self>;
}

macro_rules! integers {
    ($($rust:ty: $variant:ident),*) => {$(
        impl Scalar for $rust {
            const TYPE: ScalarType = ScalarType::$variant;

            fn to_number(self) -> Number {
                Number::Integer(self.into())
            }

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
        impl Scalar for $rust {
            const TYPE: ScalarType = ScalarType::$variant;

            fn to_number(self) -> Number {
                Number::Float(self.into())
            }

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
    f16: F16, |value| f16::from_f32(value as f32);
    bf16: Bf16, |value| bf16::from_f32(value as f32);
    f32: F32, |value| value as f32;
    f64: F64, |value| value;
}
