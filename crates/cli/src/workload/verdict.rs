//! How far a result is from the reference.

use ascend_aot::ops::reference::Comparison;
use bytemuck::bytes_of;

use super::float_type::Real;

#[derive(Clone, Copy, Debug, Default)]
pub struct Verdict {
    pub max_error: f64,
    /// The largest error as a share of its own element's tolerance. Over 1 fails.
    pub tolerance_used: f64,
}

impl Verdict {
    /// No tolerance: a single differing bit fails.
    pub(super) fn of_bits<'a, T: Real>(found: &[T], expected: impl Iterator<Item = &'a T>) -> Self {
        let differing = found
            .iter()
            .zip(expected)
            .filter(|&(a, b)| bytes_of(a) != bytes_of(b));
        let verdict = |(a, b): (&T, &T)| Self {
            max_error: (a.to_f32() - b.to_f32()).abs().into(),
            tolerance_used: f64::INFINITY,
        };
        differing.map(verdict).fold(Self::default(), Self::worse)
    }

    pub fn worse(self, other: Self) -> Self {
        Self {
            max_error: self.max_error.max(other.max_error),
            tolerance_used: self.tolerance_used.max(other.tolerance_used),
        }
    }

    pub fn passed(self) -> bool {
        self.tolerance_used <= 1.0
    }

    /// The headings of [`cells`](Self::cells).
    pub const HEADINGS: [&str; 3] = [">max error", ">of tolerance", "result"];

    pub fn cells(self) -> [String; 3] {
        [
            if self.max_error == 0.0 {
                "0".into()
            } else {
                format!("{:.1e}", self.max_error)
            },
            format!("{:.0}%", 100.0 * self.tolerance_used),
            if self.passed() { "ok" } else { "FAILED" }.into(),
        ]
    }
}

impl From<Comparison> for Verdict {
    fn from(comparison: Comparison) -> Self {
        Self {
            max_error: comparison.max_error,
            tolerance_used: comparison.worst_ratio,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bits_tell_apart_what_values_do_not() {
        let expected = [0.0f32, f32::NAN];
        assert!(Verdict::of_bits(&expected, expected.iter()).passed());
        assert!(!Verdict::of_bits(&[-0.0, f32::NAN], expected.iter()).passed());
        assert!(!Verdict::of_bits(&[0.0, -f32::NAN], expected.iter()).passed());
    }
}
