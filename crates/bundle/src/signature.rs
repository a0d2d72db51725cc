//! A kernel's run-time arguments.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An element or scalar type. It is displayed and stored as Triton spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scalar {
    /// A Boolean that takes one byte in memory.
    I1,
    /// `i8`
    I8,
    /// `i16`
    I16,
    /// `i32`
    I32,
    /// `i64`
    I64,
    /// `u8`
    U8,
    /// `u16`
    U16,
    /// `u32`
    U32,
    /// `u64`
    U64,
    /// IEEE half precision.
    Fp16,
    /// bfloat16.
    Bf16,
    /// `f32`
    Fp32,
    /// `f64`
    Fp64,
}

impl Scalar {
    /// Every type.
    pub const ALL: [Self; 13] = [
        Self::I1,
        Self::I8,
        Self::I16,
        Self::I32,
        Self::I64,
        Self::U8,
        Self::U16,
        Self::U32,
        Self::U64,
        Self::Fp16,
        Self::Bf16,
        Self::Fp32,
        Self::Fp64,
    ];

    /// The type that Triton spells `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scalar| scalar.name() == name)
    }

    /// Triton's spelling, such as `fp16`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::I1 => "i1",
            Self::I8 => "i8",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::U8 => "u8",
            Self::U16 => "u16",
            Self::U32 => "u32",
            Self::U64 => "u64",
            Self::Fp16 => "fp16",
            Self::Bf16 => "bf16",
            Self::Fp32 => "fp32",
            Self::Fp64 => "fp64",
        }
    }

    /// The bytes that one element takes in memory.
    pub const fn size(self) -> usize {
        match self {
            Self::I1 | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::Fp16 | Self::Bf16 => 2,
            Self::I32 | Self::U32 | Self::Fp32 => 4,
            Self::I64 | Self::U64 | Self::Fp64 => 8,
        }
    }

    /// Whether a kernel may take this type by value. Huawei's launchers disagree on how
    /// anything narrower than 4 bytes is laid out in the argument block.
    pub const fn can_be_passed_by_value(self) -> bool {
        self.size() >= 4
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What a kernel does with the memory behind a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// It never writes there.
    Read,
    /// It writes there and never reads.
    Write,
    /// It may do both.
    ReadWrite,
}

/// How an argument is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ArgumentKind {
    /// By value. The type is 4 or 8 bytes wide, and aligned to its size.
    Value,
    /// As an 8-byte device address.
    Pointer(Access),
}

/// One run-time argument of a variant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Argument {
    /// The name in the Python function. It may be a Rust keyword.
    pub name: String,
    /// By value or by pointer.
    pub kind: ArgumentKind,
    /// The type of the value, or of the elements pointed at.
    pub scalar: Scalar,
    /// The key of [`Variant::types`](crate::Variant::types) that gave `scalar`, if any.
    pub type_variable: Option<String>,
    /// Whether it is a Boolean, which is passed as an `i32` that is true unless it is 0.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_flag: bool,
}

impl Argument {
    /// Whether the argument is a device address.
    pub fn is_pointer(&self) -> bool {
        matches!(self.kind, ArgumentKind::Pointer(_))
    }

    /// Whether the kernel may write through it.
    pub fn is_written(&self) -> bool {
        matches!(
            self.kind,
            ArgumentKind::Pointer(Access::Write | Access::ReadWrite)
        )
    }

    /// The type as Triton spells it, such as `*fp16` or `i32`.
    pub fn type_name(&self) -> String {
        let star = if self.is_pointer() { "*" } else { "" };
        format!("{star}{}", self.scalar)
    }
}

/// As in `X: *fp16`.
impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.type_name())
    }
}
