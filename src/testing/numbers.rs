//! Elements of any type, as f64 and as bytes.

use crate::{DType, bf16, f16};

/// Evaluates an expression with a type, and its conversions from and to f64.
macro_rules! with_conversions {
    ($dtype:expr, |$narrow:pat_param, $widen:pat_param| $body:expr) => {
        with_conversions!(
            $dtype, $narrow, $widen, $body,
            F32: f32, F64: f64, I8: i8, I16: i16, I32: i32, I64: i64,
            U8: u8, U16: u16, U32: u32, U64: u64
        )
    };
    ($dtype:expr, $narrow:pat, $widen:pat, $body:expr, $($name:ident: $type:ty),*) => {
        match $dtype {
            DType::F16 => {
                let ($narrow, $widen) = (f16::from_f64, f16::to_f64);
                $body
            }
            DType::Bf16 => {
                let ($narrow, $widen) = (bf16::from_f64, bf16::to_f64);
                $body
            }
            $(DType::$name => {
                let ($narrow, $widen) = (|wide: f64| wide as $type, |value: $type| value as f64);
                $body
            })*
        }
    };
}

/// The nearest elements of `dtype`.
pub(super) fn encode(dtype: DType, values: &[f64]) -> Vec<u8> {
    with_conversions!(dtype, |narrow, _| {
        let elements: Vec<_> = values.iter().copied().map(narrow).collect();
        bytemuck::cast_slice(&elements).to_vec()
    })
}

pub(super) fn decode(dtype: DType, bytes: &[u8]) -> Vec<f64> {
    with_conversions!(dtype, |_, widen| {
        let elements = bytemuck::pod_collect_to_vec(bytes);
        elements.into_iter().map(widen).collect()
    })
}

/// `period` over and over, to `len` elements. It is quick in an unoptimised build too.
pub(super) fn cycled<T: Copy>(period: &[T], len: usize) -> Vec<T> {
    let mut values = period.repeat(len.div_ceil(period.len().max(1)));
    values.truncate(len);
    values
}
