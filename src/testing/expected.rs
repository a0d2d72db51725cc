//! What a result should be, and how far it is from that.

use std::fmt;

use crate::{DType, bf16, f16};

/// The most that storing `value` as `dtype` may change it: one unit in the last place.
pub fn rounding(dtype: DType, value: f64) -> f64 {
    let (epsilon, smallest_normal) = match dtype {
        DType::F16 => (f16::EPSILON.into(), f16::MIN_POSITIVE.into()),
        DType::Bf16 => (bf16::EPSILON.into(), f64::from(f32::MIN_POSITIVE)),
        _ => (f64::from(f32::EPSILON), f64::from(f32::MIN_POSITIVE)),
    };
    epsilon * value.abs().max(smallest_normal)
}

/// The sum of the products of two rows, and the sum of those products' magnitudes.
pub fn dot(left: &[f64], right: &[f64]) -> (f64, f64) {
    let (mut sum, mut magnitude, mut at) = (0.0, 0.0, left.len().min(right.len()));
    // An index loop, since this runs in unoptimised test builds, where it is much the fastest.
    while at > 0 {
        at -= 1;
        let product = left[at] * right[at];
        sum += product;
        magnitude += if product < 0.0 { -product } else { product };
    }
    (sum, magnitude)
}

/// A tensor's exact values in C order, each with the error that it may have. Collect it from pairs
/// of the two.
#[derive(Clone, Debug, Default)]
pub struct Expected {
    /// The values. A NaN or an infinity must come back as such.
    pub values: Vec<f64>,
    /// As many absolute errors.
    pub tolerances: Vec<f64>,
}

impl FromIterator<(f64, f64)> for Expected {
    fn from_iter<I: IntoIterator<Item = (f64, f64)>>(pairs: I) -> Self {
        let (values, tolerances) = pairs.into_iter().unzip();
        Self { values, tolerances }
    }
}

impl Expected {
    /// The value for an element of an output that the op must leave alone, of whatever type.
    pub const UNTOUCHED: f64 = f64::NAN;

    /// Values with no tolerance.
    pub fn exact(values: impl IntoIterator<Item = f64>) -> Self {
        values.into_iter().map(|value| (value, 0.0)).collect()
    }

    /// Adds an element.
    pub fn push(&mut self, value: f64, tolerance: f64) {
        self.values.push(value);
        self.tolerances.push(tolerance);
    }

    /// Adds an element of type `dtype`, which comes of f32 arithmetic on terms of this total
    /// `magnitude`, and may be off by `ulps` units in their last place.
    pub fn push_rounded(&mut self, dtype: DType, value: f64, ulps: f64, magnitude: f64) {
        let arithmetic = ulps * f64::from(f32::EPSILON) * magnitude;
        self.push(value, rounding(dtype, value) + arithmetic);
    }

    /// How far `found`, the tensor `name`, is from this.
    pub fn compare(&self, name: &str, found: &[f64]) -> Comparison {
        if found.len() != self.values.len() {
            let (found, expected) = (found.len(), self.values.len());
            return Comparison::failed(format!("`{name}` has {found} elements, not {expected}"));
        }
        let or_infinity = |value: f64| if value.is_nan() { f64::INFINITY } else { value };
        let (mut comparison, mut worst) = (Comparison::default(), None);
        for (at, (&found, &expected)) in found.iter().zip(&self.values).enumerate() {
            if found == expected || (found.is_nan() && expected.is_nan()) {
                continue;
            }
            let error = or_infinity((found - expected).abs());
            let share = or_infinity(error / self.tolerances[at]);
            comparison.max_error = comparison.max_error.max(error);
            if share > comparison.tolerance_used {
                (comparison.tolerance_used, worst) = (share, Some(at));
            }
        }
        if let Some(at) = worst {
            let (found, expected, tolerance) = (found[at], self.values[at], self.tolerances[at]);
            comparison.position = at;
            comparison.worst =
                format!("element {at} of `{name}` is {found}, not {expected} +- {tolerance:.1e}");
        }
        comparison
    }
}

/// How far a result is from the reference. It is displayed as its worst element.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// The largest absolute error, which is infinite for a NaN.
    pub max_error: f64,
    /// The largest error as a share of its own element's tolerance.
    pub tolerance_used: f64,
    /// The element that has that share.
    pub position: usize,
    worst: String,
}

impl Comparison {
    pub(super) fn failed(worst: String) -> Self {
        Self {
            max_error: f64::INFINITY,
            tolerance_used: f64::INFINITY,
            position: 0,
            worst,
        }
    }

    /// Whether every element is within its tolerance.
    pub fn passed(&self) -> bool {
        self.tolerance_used <= 1.0
    }

    /// Both as one.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        let max_error = self.max_error.max(other.max_error);
        match self.tolerance_used >= other.tolerance_used {
            true => Self { max_error, ..self },
            false => Self { max_error, ..other },
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.worst.as_str() {
            "" => f.write_str("every element is exact"),
            worst => f.write_str(worst),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Expected;

    #[test]
    fn a_nan_fails_and_is_named() {
        let comparison = Expected::exact([1.0, 2.0]).compare("out", &[1.0, f64::NAN]);
        assert!(!comparison.passed());
        assert_eq!(comparison.max_error, f64::INFINITY);
        assert!((comparison.to_string()).starts_with("element 1 of `out` is NaN, not 2"));
    }

    #[test]
    fn what_is_not_finite_must_come_back_as_it_is() {
        let expected = Expected::exact([Expected::UNTOUCHED, f64::INFINITY]);
        assert!(expected.compare("out", &[f64::NAN, f64::INFINITY]).passed());
        assert!(!expected.compare("out", &[0.0, f64::INFINITY]).passed());
        assert!(!expected.compare("out", &[f64::NAN, 1e300]).passed());
        assert!(!expected.compare("out", &[f64::NAN]).passed());
    }
}
