//! LayerNorm's builder and launch.

mod check;
mod plan;
#[cfg(feature = "testing")]
pub(super) mod testing;

pub use plan::LayerNormShape;
use plan::{Form, Launch};

use super::shape::Sealed;
use crate::engine::{Context, Prepared};
use crate::extend::stride;
use crate::kernels::{
    layer_norm_baseline, layer_norm_by_row, layer_norm_sliced, layer_norm_streamed,
    layer_norm_tiled,
};
use crate::{Float, Queue, Result, Stream, Tensor, TensorRef, TensorView, TensorViewMut};

/// `(x - mean) / sqrt(variance + eps) * weight + bias` over the last axis. Forward only.
///
/// `x` may have any number of axes, and gaps between its rows. Sums are in f32, and the variance
/// is that of the centred values, so a large mean does not cancel it.
///
/// ```
/// use ascend_aot::ops::LayerNorm;
///
/// let stream = ascend_aot::Device::auto()?.stream()?;
/// let x = stream.upload_slice(&[1.0_f32, 3.0, 10.0, 2.0], &[2, 2])?;
/// let bias = stream.upload_slice(&[0.0, 100.0], &[2])?;
/// let mut mean = stream.empty(&[2])?;
///
/// let y = LayerNorm::new().bias(&bias).eps(0.0).mean(&mut mean).run(&stream, &x)?;
/// assert_eq!(stream.download_vec(&y)?, [-1.0, 101.0, 1.0, 99.0]);
/// assert_eq!(stream.download_vec(&mean)?, [2.0, 6.0]);
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing happens until a `run` method is called"]
pub struct LayerNorm<'a, T: Float> {
    weight: Option<&'a TensorRef<T>>,
    bias: Option<&'a TensorRef<T>>,
    mean: Option<&'a mut TensorRef<f32>>,
    rstd: Option<&'a mut TensorRef<f32>>,
    eps: f32,
    baseline: bool,
}

impl<T: Float> Default for LayerNorm<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a, T: Float> LayerNorm<'a, T> {
    /// With no weight, bias or statistics, and an `eps` of 1e-5.
    pub fn new() -> Self {
        Self {
            weight: None,
            bias: None,
            mean: None,
            rstd: None,
            eps: 1e-5,
            baseline: false,
        }
    }

    /// Scales each column. It has one axis, as long as the last of `x`.
    pub fn weight(mut self, weight: &'a TensorRef<T>) -> Self {
        self.weight = Some(weight);
        self
    }

    /// Shifts each column. It has one axis, as long as the last of `x`.
    pub fn bias(mut self, bias: &'a TensorRef<T>) -> Self {
        self.bias = Some(bias);
        self
    }

    /// What is added to the variance: finite, and not negative.
    pub fn eps(mut self, eps: f32) -> Self {
        self.eps = eps;
        self
    }

    /// Receives each row's mean. It is contiguous, with one element a row.
    pub fn mean(mut self, mean: &'a mut TensorRef<f32>) -> Self {
        self.mean = Some(mean);
        self
    }

    /// Receives each row's `1 / sqrt(variance + eps)`. It is contiguous, with one element a row.
    pub fn rstd(mut self, rstd: &'a mut TensorRef<f32>) -> Self {
        self.rstd = Some(rstd);
        self
    }

    /// Uses the textbook kernel, for comparison: a program per row, and three passes.
    ///
    /// It takes up to 65535 contiguous rows, and has no optional operand: [`run`](Self::run)
    /// supplies those that are missing, and the other methods need all four.
    pub fn baseline(mut self, baseline: bool) -> Self {
        self.baseline = baseline;
        self
    }

    /// Loads the kernels for every shape of `T`, for an engine to call
    /// [`run_into`](Self::run_into) and [`run_in_place`](Self::run_in_place) with.
    ///
    /// # Errors
    ///
    /// As for [`Context::prepare`].
    pub fn prepare(context: &Context) -> Result<Prepared> {
        LayerNormShape::<T>::new(1, 1).prepare(context)
    }

    /// Enqueues the op, and returns its result in a new tensor.
    ///
    /// # Errors
    ///
    /// As for [`run_into`](Self::run_into), or if the device has no room.
    pub fn run(self, stream: &Stream, x: &TensorRef<T>) -> Result<Tensor<T>> {
        let mut out = stream.empty(x.shape())?;
        if self.baseline && !x.is_empty() {
            self.run_with_every_operand(stream, x, &mut out)?;
        } else {
            self.baseline(false).run_into(stream, x, &mut out)?;
        }
        Ok(out)
    }

    fn run_with_every_operand(
        self,
        stream: &Stream,
        x: &TensorRef<T>,
        out: &mut TensorRef<T>,
    ) -> Result<()> {
        let (rows, columns) = (x.rows(), x.columns());
        // A shape out of reach is refused before anything of its size is allocated.
        let shape = LayerNormShape::<T>::new(rows, columns).baseline(true);
        shape.launch(stream.cores())?;
        let ones = stream.upload_slice(&vec![T::from_f32(1.0); columns], &[columns])?;
        let zeros = stream.zeros(&[columns])?;
        let (mut mean, mut rstd) = (stream.empty(&[rows])?, stream.empty(&[rows])?);
        let complete = LayerNorm {
            weight: self.weight.or(Some(&ones)),
            bias: self.bias.or(Some(&zeros)),
            mean: Some(self.mean.unwrap_or(&mut mean)),
            rstd: Some(self.rstd.unwrap_or(&mut rstd)),
            ..self
        };
        complete.run_into(stream, x, out)
    }

    /// Enqueues the op, with the result replacing `x`.
    ///
    /// # Errors
    ///
    /// As for [`run_into`](Self::run_into).
    #[inline]
    pub fn run_in_place(self, queue: &impl Queue, x: &mut TensorRef<T>) -> Result<()> {
        // SAFETY: each kernel has read a tile for the last time before it writes it.
        let input = unsafe { x.alias() };
        self.run_into(queue, &input, x)
    }

    /// Enqueues the op, with the result going to `out`, which has the shape of `x`.
    ///
    /// An engine may pass views of the very same elements as `x` and `out`.
    ///
    /// # Errors
    ///
    /// If an operand has the wrong shape, an output overlaps another operand in any other way,
    /// `eps` is negative or not finite, or the launch fails.
    #[inline]
    pub fn run_into(
        self,
        queue: &impl Queue,
        x: &TensorRef<T>,
        out: &mut TensorRef<T>,
    ) -> Result<()> {
        self.check(x, out)?;
        let shape = LayerNormShape::new(x.rows(), x.columns()).baseline(self.baseline);
        // SAFETY: the operands are checked, and the plan is for the shape of `x`.
        unsafe { self.launch(queue, shape.launch(queue.cores())?, x, out) }
    }

    /// # Safety
    ///
    /// The operands have passed `check`, and `launch` is planned for the shape of `x`.
    #[inline]
    unsafe fn launch(
        self,
        queue: &impl Queue,
        Launch { form, split, m, n }: Launch<T>,
        x: &TensorRef<T>,
        y: &mut TensorRef<T>,
    ) -> Result<()> {
        let (has_weight, has_bias) = (self.weight.is_some().into(), self.bias.is_some().into());
        let (has_mean, has_rstd) = (self.mean.is_some().into(), self.rstd.is_some().into());
        // Each stand-in is made only if it is needed.
        let (mut no_weight, mut no_bias, mut no_mean, mut no_rstd) = (None, None, None, None);
        let weight = self
            .weight
            .unwrap_or_else(|| no_weight.insert(TensorView::absent()));
        let bias = self
            .bias
            .unwrap_or_else(|| no_bias.insert(TensorView::absent()));
        let mean = self
            .mean
            .unwrap_or_else(|| no_mean.insert(TensorViewMut::absent()));
        let rstd = self
            .rstd
            .unwrap_or_else(|| no_rstd.insert(TensorViewMut::absent()));
        let (share, eps, x_stride, y_stride) = (split.share, self.eps, stride(x), stride(y));

        // The general forms have one signature, but each its own generated struct.
        macro_rules! args {
            ($kernel:ident) => {
                $kernel::Args {
                    x,
                    y,
                    weight,
                    bias,
                    mean,
                    rstd,
                    m,
                    n,
                    share,
                    x_stride,
                    y_stride,
                    eps,
                    has_weight,
                    has_bias,
                    has_mean,
                    has_rstd,
                }
            };
        }
        // SAFETY: each program touches `n` columns of its own rows among the first `m`, and only
        // the optional operands that are flagged; the caller has checked their sizes.
        unsafe {
            match form {
                Form::Tiled(kernel) => kernel.launch(queue, split.blocks, args!(layer_norm_tiled)),
                Form::ByRow(kernel) => kernel.launch(queue, split.blocks, args!(layer_norm_by_row)),
                Form::Sliced(kernel) => {
                    kernel.launch(queue, split.blocks, args!(layer_norm_sliced))
                }
                Form::Streamed(kernel) => {
                    kernel.launch(queue, split.blocks, args!(layer_norm_streamed))
                }
                Form::Baseline(kernel) => {
                    let args = layer_norm_baseline::Args {
                        x,
                        y,
                        weight,
                        bias,
                        mean,
                        rstd,
                        stride: n,
                        n,
                        eps,
                    };
                    kernel.launch(queue, split.blocks, args)
                }
            }
        }
    }
}
