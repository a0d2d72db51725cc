//! What LayerNorm asks of its operands.

use super::LayerNorm;
use crate::extend::{Operand, check_apart, check_contiguous, check_shape, misshapen};
use crate::ops::baseline::{beyond_baseline, check_baseline_layout};
use crate::{Error, Float, Result, TensorRef};

impl<T: Float> LayerNorm<'_, T> {
    #[inline]
    pub(super) fn check(&self, x: &TensorRef<T>, out: &TensorRef<T>) -> Result<()> {
        self.check_shapes(x, out)?;
        check_apart(
            [
                Operand::new("out", out),
                Operand::optional("mean", self.mean.as_deref()),
                Operand::optional("rstd", self.rstd.as_deref()),
            ],
            [
                Operand::new("x", x).or_same_as(out),
                Operand::optional("weight", self.weight),
                Operand::optional("bias", self.bias),
            ],
        )?;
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
            check_contiguous(name, statistic)?;
            if rows > 0 && x.columns() == 0 {
                let expected = format_args!("of at least one column to have a `{name}`");
                return Err(misshapen("x", expected, x));
            }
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
