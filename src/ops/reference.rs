//! The ops in f64 on the host, with the error that a device's result may have.
//!
//! The tests, `demo` and `selftest` all judge by this. `docs/ops.md` explains the tolerances.

use crate::{DType, Float};

/// The f32 roundings allowed for on the way to a LayerNorm result, in units of the last place.
const LAYER_NORM_ULPS: f64 = 8.0;

/// Exact values, each with the error of the f32 arithmetic that leads to it.
#[derive(Clone, Debug, Default)]
pub struct Expected {
    pub values: Vec<f64>,
    arithmetic_errors: Vec<f64>,
}

#[derive(Clone, Debug, Default)]
pub struct LayerNormExpected {
    pub y: Expected,
    pub mean: Expected,
    pub rstd: Expected,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Comparison {
    pub max_error: f64,
    /// The largest error over tolerance. It is infinite for a NaN or a wrong length.
    pub worst_ratio: f64,
    /// The element with that ratio.
    pub position: usize,
}

impl Comparison {
    pub fn passed(&self) -> bool {
        self.worst_ratio <= 1.0
    }
}

impl Expected {
    fn push(&mut self, value: f64, ulps: f64, magnitude: f64) {
        self.values.push(value);
        self.arithmetic_errors
            .push(ulps * f64::from(f32::EPSILON) * magnitude);
    }

    /// The error allowed at `position` in a result of type `T`.
    pub fn tolerance<T: Float>(&self, position: usize) -> f64 {
        let (epsilon, smallest_normal) = match T::DTYPE {
            DType::F16 => (half::f16::EPSILON.into(), half::f16::MIN_POSITIVE.into()),
            DType::Bf16 => (half::bf16::EPSILON.into(), f64::from(f32::MIN_POSITIVE)),
            _ => (f64::from(f32::EPSILON), f64::from(f32::MIN_POSITIVE)),
        };
        epsilon * self.values[position].abs().max(smallest_normal)
            + self.arithmetic_errors[position]
    }

    pub fn compare<T: Float>(&self, found: &[T]) -> Comparison {
        let mut comparison = Comparison::default();
        if found.len() != self.values.len() {
            comparison.worst_ratio = f64::INFINITY;
            return comparison;
        }
        for (position, (&found, expected)) in found.iter().zip(&self.values).enumerate() {
            let or_infinity = |value: f64| if value.is_nan() { f64::INFINITY } else { value };
            let error = or_infinity((widen(found) - expected).abs());
            let ratio = or_infinity(error / self.tolerance::<T>(position));
            comparison.max_error = comparison.max_error.max(error);
            if ratio > comparison.worst_ratio {
                (comparison.worst_ratio, comparison.position) = (ratio, position);
            }
        }
        comparison
    }
}

fn widen<T: Float>(value: T) -> f64 {
    value.to_f32().into()
}

/// LayerNorm of contiguous rows of `columns` elements.
pub fn layer_norm<T: Float>(
    x: &[T],
    columns: usize,
    weight: Option<&[T]>,
    bias: Option<&[T]>,
    eps: f32,
) -> LayerNormExpected {
    let mut expected = LayerNormExpected::default();
    for row in x.chunks(columns.max(1)) {
        let average = |term: &dyn Fn(f64) -> f64| {
            row.iter().map(|&x| term(widen(x))).sum::<f64>() / columns as f64
        };
        let (mean, magnitude) = (average(&|x| x), average(&f64::abs));
        let rstd = (average(&|x| (x - mean).powi(2)) + f64::from(eps))
            .sqrt()
            .recip();
        // Centring costs this factor: the mean's error is relative to the values, not their spread.
        let conditioning = magnitude * rstd;
        expected.mean.push(mean, LAYER_NORM_ULPS, magnitude);
        expected
            .rstd
            .push(rstd, LAYER_NORM_ULPS, rstd * (1.0 + conditioning));
        for (column, &x) in row.iter().enumerate() {
            let weight = weight.map_or(1.0, |weight| widen(weight[column]));
            let bias = bias.map_or(0.0, |bias| widen(bias[column]));
            let normalised = (widen(x) - mean) * rstd;
            let terms = weight.abs() * (normalised.abs() + conditioning) + bias.abs();
            expected
                .y
                .push(normalised * weight + bias, LAYER_NORM_ULPS, terms);
        }
    }
    expected
}

/// `x @ y + bias` of contiguous operands. `bias` has `n` or `m * n` elements.
pub fn matmul<T: Float>(
    x: &[T],
    y: &[T],
    bias: Option<&[T]>,
    [m, n, k]: [usize; 3],
    transpose_y: bool,
) -> Expected {
    let x: Vec<f64> = x.iter().copied().map(widen).collect();
    let stored_at = |i| if transpose_y { i } else { i % k * n + i / k };
    let columns: Vec<f64> = (0..n * k).map(|i| widen(y[stored_at(i)])).collect();
    // Roundings in a sum of unknown order add up like a random walk.
    let ulps = 2.0 + (k as f64).sqrt() / 2.0;

    let mut expected = Expected::default();
    for position in 0..m * n {
        let (row, column) = (
            &x[position / n * k..][..k],
            &columns[position % n * k..][..k],
        );
        let mut sum = bias.map_or(0.0, |bias| widen(bias[position % bias.len()]));
        let mut magnitude = sum.abs();
        // An index loop, since this runs in unoptimised test builds, where it is much the fastest.
        let mut i = 0;
        while i < k {
            let product = row[i] * column[i];
            sum += product;
            magnitude += if product < 0.0 { -product } else { product };
            i += 1;
        }
        expected.push(sum, ulps, magnitude);
    }
    expected
}
