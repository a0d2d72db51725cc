//! The types that the built-in ops compute in.

use std::fmt;

use ascend_aot::Float;
use ascend_aot_bundle::Scalar;

use crate::tensor_file::{Stored, spelling};

/// A type that both the ops and the files know.
pub trait Real: Float + Stored {}

impl<T: Float + Stored> Real for T {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatType {
    F16,
    Bf16,
    F32,
}

/// Evaluates an expression with a name bound to the Rust type of a [`FloatType`].
macro_rules! with_float {
    ($float_type:expr, $T:ident => $body:expr) => {
        match $float_type {
            $crate::workload::FloatType::F16 => {
                type $T = half::f16;
                $body
            }
            $crate::workload::FloatType::Bf16 => {
                type $T = half::bf16;
                $body
            }
            $crate::workload::FloatType::F32 => {
                type $T = f32;
                $body
            }
        }
    };
}
pub(crate) use with_float;

impl FloatType {
    pub const ALL: [Self; 3] = [Self::F16, Self::Bf16, Self::F32];

    /// The type to compute in when `x` is stored as `stored`.
    pub fn computing(stored: Scalar) -> Self {
        match stored {
            Scalar::Fp16 => Self::F16,
            Scalar::Bf16 => Self::Bf16,
            _ => Self::F32,
        }
    }

    pub fn scalar(self) -> Scalar {
        with_float!(self, T => T::SCALAR)
    }
}

impl fmt::Display for FloatType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&spelling(self.scalar()))
    }
}
