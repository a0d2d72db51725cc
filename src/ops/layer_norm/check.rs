//! What LayerNorm asks of its operands.

use super::LayerNorm;
use crate::ops::operand::{check_apart, check_baseline_layout, check_shape, misshapen};
use crate::ops::plan::beyond_baseline;
use crate::tensor::Span;
use crate::{Error, Float, Result, TensorRef};

impl<T: Float> LayerNorm<'_, T> {
    #[inline]
    pub(super) fn check(&self, x: &TensorRef<T>, out: &TensorRef<T>) -> Result<()> {
        self.check_shapes(x, out)?;
        if self.may_overlap(x, out) {
            self.check_overlaps(x, out)?;
        }
        if self.baseline {
            self.check_baseline(x, out)?;
        }
        Ok(())
    }

    #[inline]
    fn parameters(&self) -> impl Iterator<Item = (&'static str, &TensorRef<T>)> {
        present([("weight", self.weight), ("bias", self.bias)])
    }

    #[inline]
    fn statistics(&self) -> impl Iterator<Item = (&'static str, &TensorRef<f32>)> {
        present([
            ("mean", self.mean.as_deref()),
            ("rstd", self.rstd.as_deref()),
        ])
    }

    #[inline]
    fn check_shapes(&self, x: &TensorRef<T>, out: &TensorRef<T>) -> Result<()> {
        if x.shape().is_empty() {
            return Err(misshapen("x", "of at least one axis", x));
        }
        if !(0.0..f32::INFINITY).contains(&self.eps) {
            return Err(Error::invalid("eps", "finite and not negative", self.eps));
        }
        check_shape("out", out, x.shape())?;
        for (name, parameter) in self.parameters() {
            check_shape(name, parameter, &[x.columns()])?;
        }
        let rows = x.rows();
        for (name, statistic) in self.statistics() {
            if statistic.len() != rows {
                let expected = format_args!("of {rows} elements, one for each row of `x`");
                return Err(misshapen(name, expected, statistic));
            }
            if !statistic.is_contiguous() {
                return Err(Error::invalid(name, "contiguous", "strided"));
            }
            if rows > 0 && x.columns() == 0 {
                let expected = format_args!("of at least one column to have a `{name}`");
                return Err(misshapen("x", expected, x));
            }
        }
        Ok(())
    }

    /// Settles most calls at once: six operands make twelve pairs to keep apart.
    #[inline]
    fn may_overlap(&self, x: &TensorRef<T>, out: &TensorRef<T>) -> bool {
        fn span<U>(tensor: Option<&TensorRef<U>>) -> Span {
            tensor.map_or(Span::default(), |tensor| tensor.region().span())
        }
        let x = span((!out.is_same_as(x)).then_some(x));
        let (out, weight, bias) = (span(Some(out)), span(self.weight), span(self.bias));
        let (mean, rstd) = (span(self.mean.as_deref()), span(self.rstd.as_deref()));
        let meets_input =
            |output: Span| output.meets(x) | output.meets(weight) | output.meets(bias);
        let meets_output = mean.meets(out) | rstd.meets(out) | mean.meets(rstd);
        meets_input(out) | meets_input(mean) | meets_input(rstd) | meets_output
    }

    #[cold]
    fn check_overlaps(&self, x: &TensorRef<T>, out: &TensorRef<T>) -> Result<()> {
        if !out.is_same_as(x) {
            check_apart(("out", out), ("x", x))?;
        }
        for parameter in self.parameters() {
            check_apart(("out", out), parameter)?;
        }
        for statistic in self.statistics() {
            check_apart(statistic, ("x", x))?;
            check_apart(statistic, ("out", out))?;
            for parameter in self.parameters() {
                check_apart(statistic, parameter)?;
            }
        }
        if let (Some(mean), Some(rstd)) = (&self.mean, &self.rstd) {
            check_apart(("rstd", rstd), ("mean", mean))?;
        }
        Ok(())
    }

    fn check_baseline(&self, x: &TensorRef<T>, out: &TensorRef<T>) -> Result<()> {
        if self.parameters().count() + self.statistics().count() < 4 {
            return Err(beyond_baseline(
                "LayerNorm",
                "calls with `weight`, `bias`, `mean` and `rstd`",
            ));
        }
        check_baseline_layout("LayerNorm", &[("x", x), ("out", out)])
    }
}

#[inline]
fn present<V>(operands: [(&'static str, Option<V>); 2]) -> impl Iterator<Item = (&'static str, V)> {
    operands
        .into_iter()
        .filter_map(|(name, operand)| Some((name, operand?)))
}
