//! The types that tensors hold.

use std::fmt;

use ascend_aot_bundle::Scalar;
use half::{bf16, f16};

/// An element type as a value. It is displayed as Triton spells it, such as `fp16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// [`f16`](struct@f16)
    F16,
    /// [`bf16`]
    Bf16,
    /// [`f32`]
    F32,
    /// [`f64`]
    F64,
    /// [`i8`]
    I8,
    /// [`i16`]
    I16,
    /// [`i32`]
    I32,
    /// [`i64`]
    I64,
    /// [`u8`], which also holds Triton's `i1`: one byte each, 0 or 1.
    U8,
    /// [`u16`]
    U16,
    /// [`u32`]
    U32,
    /// [`u64`]
    U64,
}

impl DType {
    /// The bytes that one element takes.
    #[inline]
    pub const fn size(self) -> usize {
        self.scalar().size()
    }

    #[inline]
    const fn scalar(self) -> Scalar {
        match self {
            Self::F16 => Scalar::Fp16,
            Self::Bf16 => Scalar::Bf16,
            Self::F32 => Scalar::Fp32,
            Self::F64 => Scalar::Fp64,
            Self::I8 => Scalar::I8,
            Self::I16 => Scalar::I16,
            Self::I32 => Scalar::I32,
            Self::I64 => Scalar::I64,
            Self::U8 => Scalar::U8,
            Self::U16 => Scalar::U16,
            Self::U32 => Scalar::U32,
            Self::U64 => Scalar::U64,
        }
    }

    pub(crate) const fn holding(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Fp16 => Self::F16,
            Scalar::Bf16 => Self::Bf16,
            Scalar::Fp32 => Self::F32,
            Scalar::Fp64 => Self::F64,
            Scalar::I8 => Self::I8,
            Scalar::I16 => Self::I16,
            Scalar::I32 => Self::I32,
            Scalar::I64 => Self::I64,
            Scalar::I1 | Scalar::U8 => Self::U8,
            Scalar::U16 => Self::U16,
            Scalar::U32 => Self::U32,
            Scalar::U64 => Self::U64,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.scalar().fmt(f)
    }
}

mod sealed {
    pub trait Sealed: bytemuck::Pod {}
}

/// A type that a tensor can hold: the floats of 16 to 64 bits and the integers of 8 to 64.
pub trait Element: sealed::Sealed + fmt::Debug + PartialEq + Send + Sync {
    /// The type as a value.
    const DTYPE: DType;
}

macro_rules! elements {
    ($($type:ty: $dtype:ident),*) => {$(
        impl sealed::Sealed for $type {}

        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}

elements!(f16: F16, bf16: Bf16, f32: F32, f64: F64);
elements!(i8: I8, i16: I16, i32: I32, i64: I64, u8: U8, u16: U16, u32: U32, u64: U64);

/// A type that the built-in ops compute in: [`f16`](struct@f16), [`bf16`] or [`f32`].
pub trait Float: Element {
    /// Rounds to the nearest value, ties to even.
    fn from_f32(value: f32) -> Self;

    /// Widens, exactly.
    fn to_f32(self) -> f32;
}

macro_rules! floats {
    ($($type:ty: $round:expr),*) => {$(
        impl Float for $type {
            #[inline]
            fn from_f32(value: f32) -> Self {
                $round(value)
            }

            #[inline]
            fn to_f32(self) -> f32 {
                self.into()
            }
        }
    )*};
}

floats!(f16: f16::from_f32, bf16: bf16::from_f32, f32: f32::from);
