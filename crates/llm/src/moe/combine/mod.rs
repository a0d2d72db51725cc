//! Bringing the experts' rows back to their tokens.

#[cfg(feature = "testing")]
pub(super) mod testing;

use ascend_aot::extend::{
    Operand, RowSplit, axes, check_apart, check_contiguous, check_shape, length, stride,
};
use ascend_aot::{Error, Float, Queue, Result, TensorRef, TensorView, TensorViewMut};

use super::kernels::moe_combine;
use crate::checks::check_single;

/// `out[t] = residual[t] + sum over k of weights[t, k] * x[positions[t, k]]`, summed in f32.
///
/// A position of -1 adds nothing, whatever its weight, and rows that no position names are not read.
///
/// ```
/// use ascend_aot::f16;
///
/// let stream = ascend_aot::Device::auto()?.stream()?;
/// let x = stream.upload_slice(&[2.0, 4.0, f32::NAN].map(f16::from_f32), &[3, 1])?;
/// let positions = stream.upload_slice(&[1, -1, 0], &[1, 3])?;
/// let weights = stream.upload_slice(&[0.5, 0.25, 0.25], &[1, 3])?;
/// let mut out = stream.empty(&[1, 1])?;
/// ascend_aot_llm::MoeCombine::new().run_into(&stream, &x, &positions, &weights, &mut out)?;
/// assert_eq!(stream.download_vec(&out)?, [f16::from_f32(2.5)]);
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing happens until `run_into` is called"]
pub struct MoeCombine<'a, T: Float> {
    residual: Option<&'a TensorRef<T>>,
    accumulate: bool,
    flag: Option<&'a mut TensorRef<i32>>,
}

impl<T: Float> Default for MoeCombine<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a, T: Float> MoeCombine<'a, T> {
    /// With no residual.
    pub fn new() -> Self {
        Self {
            residual: None,
            accumulate: false,
            flag: None,
        }
    }

    /// `[T, H]`, added to the result. An engine may pass the very elements of `out`.
    pub fn residual(mut self, residual: &'a TensorRef<T>) -> Self {
        self.residual = Some(residual);
        self
    }

    /// Whether `out` is itself the residual.
    pub fn accumulate(self, accumulate: bool) -> Self {
        Self { accumulate, ..self }
    }

    /// One element, which a position that is neither a row of `x` nor -1 raises to 1. Such a
    /// position adds nothing.
    pub fn flag(mut self, flag: &'a mut TensorRef<i32>) -> Self {
        self.flag = Some(flag);
        self
    }

    /// Enqueues the op. `x` is `[R, H]` and `out` is `[T, H]`. `positions` and `weights` are
    /// `[T, K]` and contiguous.
    ///
    /// # Errors
    ///
    /// If an operand has the wrong shape, there are two residuals, an output overlaps another
    /// operand, or the launch fails.
    #[inline]
    pub fn run_into(
        self,
        queue: &impl Queue,
        x: &TensorRef<T>,
        positions: &TensorRef<i32>,
        weights: &TensorRef<f32>,
        out: &mut TensorRef<T>,
    ) -> Result<()> {
        let ([rows, hidden], [tokens, top_k]) = (axes("x", x)?, axes("positions", positions)?);
        check_shape("weights", weights, &[tokens, top_k])?;
        check_shape("out", out, &[tokens, hidden])?;
        check_contiguous("positions", positions)?;
        check_contiguous("weights", weights)?;
        if let Some(residual) = self.residual {
            check_shape("residual", residual, &[tokens, hidden])?;
            if self.accumulate {
                return Err(Error::invalid(
                    "residual",
                    "absent with `accumulate`",
                    "given",
                ));
            }
        }
        let flag = self.flag.as_deref();
        check_single("flag", flag)?;
        check_apart(
            [Operand::new("out", out), Operand::optional("flag", flag)],
            [
                Operand::new("x", x),
                Operand::new("positions", positions),
                Operand::new("weights", weights),
                Operand::optional("residual", self.residual).or_same_as(out),
            ],
        )?;
        length("tokens * top_k", positions.len())?;

        // Narrow pieces spread a few tokens over the cores.
        let cores = queue.cores().vector;
        let narrow = moe_combine::Kernel::<T>::new()?.constants().cols;
        let is_small = hidden <= narrow || tokens * hidden.div_ceil(narrow) <= cores as usize;
        // A piece that is cut short must be filled first, which is slow.
        let widest = if is_small {
            narrow
        } else if hidden.is_multiple_of(2048) {
            2048
        } else {
            1024
        };
        let kernel = moe_combine::Kernel::<T>::select(|tile| tile.cols == widest)?;
        let pieces = tokens * hidden.div_ceil(kernel.constants().cols);
        length("tiles", pieces)?;
        let split = RowSplit::new(pieces, 1, cores);

        let residual = match self.residual {
            Some(residual) => residual.view(),
            // SAFETY: a program reads each piece of the residual before it writes that piece.
            None if self.accumulate => unsafe { out.alias() },
            None => TensorView::absent(),
        };
        let mut no_flag = TensorViewMut::absent();
        let args = moe_combine::Args {
            tokens: length("tokens", tokens)?,
            k: length("top_k", top_k)?,
            r: length("rows", rows)?,
            h: length("columns", hidden)?,
            share: split.share,
            x_stride: stride(x),
            residual_stride: stride(&residual),
            out_stride: stride(out),
            has_residual: (self.residual.is_some() || self.accumulate).into(),
            has_flag: self.flag.is_some().into(),
            x,
            positions,
            weights,
            residual: &residual,
            out,
            flag: self.flag.unwrap_or(&mut no_flag),
        };
        // SAFETY: the operands are checked, the kernel compares each position with `r` before it
        // reads, and each program writes its own pieces.
        unsafe { kernel.launch(queue, split.blocks, args) }
    }
}
