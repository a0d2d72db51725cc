//! What the ops' descriptions share.
#![allow(
    dead_code,
    reason = "which are used depends on the families that are switched on"
)]

use ascend_aot::testing::{Expected, Kind, Parameter, Type, Values};
use ascend_aot::{DType, bf16, f16};

/// The types that have variants in this build.
pub(crate) const FLOATS: &[DType] = if cfg!(feature = "f32") {
    &[DType::F16, DType::Bf16, DType::F32]
} else {
    &[DType::F16, DType::Bf16]
};

/// The type in which the benchmarks run.
pub(crate) const BF16: &[DType] = &[DType::Bf16];

pub(crate) const F32: Type = Type::Fixed(DType::F32);
pub(crate) const I32: Type = Type::Fixed(DType::I32);
pub(crate) const I8: Type = Type::Fixed(DType::I8);

pub(crate) const LIVE_ROWS: Parameter = Parameter::new(
    "rows",
    Kind::Input(I32),
    "[1]: how many leading rows are live",
)
.optional();

/// `exact` with the error that any op may have in `dtype`, for inputs of size 1.
pub(crate) fn loosely(dtype: DType, exact: f64) -> (f64, f64) {
    let t = match dtype {
        DType::F16 => 2e-3,
        DType::Bf16 => 1.6e-2,
        _ => 1e-4,
    };
    (exact, t * (1.0 + exact.abs()))
}

/// `exact` with the error of one rounding to `dtype`, after f32 arithmetic on inputs of size 1.
pub(crate) fn closely(dtype: DType, exact: f64) -> (f64, f64) {
    (
        exact,
        ascend_aot::testing::rounding(dtype, exact) + 1e-5 * (1.0 + exact.abs()),
    )
}

pub(crate) const UNTOUCHED: (f64, f64) = (Expected::UNTOUCHED, 0.0);

/// The value that a kernel stores for the f32 nearest to `value`.
pub(crate) fn rounded(dtype: DType, value: f64) -> f64 {
    match dtype {
        DType::F16 => f16::from_f32(value as f32).into(),
        DType::Bf16 => bf16::from_f32(value as f32).into(),
        _ => (value as f32).into(),
    }
}

pub(crate) fn flag(is_raised: bool) -> (&'static str, Expected) {
    ("flag", Expected::exact([f64::from(is_raised)]))
}

/// The live ones of so many rows, and whether [`LIVE_ROWS`] is out of range.
pub(crate) fn live_rows(values: &Values, rows: usize) -> (usize, bool) {
    let live = values
        .optional_input("rows")
        .map_or(rows as f64, |live| live[0]);
    (
        (live as usize).min(rows),
        !(-1.0..=rows as f64).contains(&live),
    )
}

/// `row` over the root of its mean square.
pub(crate) fn normalised(row: &[f64], weight: &[f64], eps: f32) -> Vec<f64> {
    let mean_square = row.iter().map(|x| x * x).sum::<f64>() / row.len() as f64;
    let root = (mean_square + f64::from(eps)).sqrt();
    row.iter()
        .zip(weight)
        .map(|(x, weight)| x / root * weight)
        .collect()
}
