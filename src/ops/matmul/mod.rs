//! Matmul's builder, argument checks and launch.

mod constants;
mod decoder;
mod plan;
#[cfg(feature = "testing")]
pub(super) mod testing;

use constants::with_constants;
pub use plan::{BiasShape, MatmulShape};
use plan::{Form, Launch};

use super::baseline::check_baseline_layout;
use crate::engine::{Context, DryRun, Prepared};
use crate::extend::{Operand, axes, check_apart, check_shape, misshapen, stride};
use crate::kernels::{matmul_baseline, matmul_full_bias, matmul_row_bias};
use crate::{Float, Queue, Result, Stream, Tensor, TensorRef};

/// `x @ y + bias` for `x` of shape `[M, K]` and `y` of shape `[K, N]`. It is not batched.
///
/// Products and the bias are summed in f32 and rounded once. Any operand may have gaps between
/// its rows. With K = 0 the result is the bias.
///
/// ```
/// use ascend_aot::ops::Matmul;
///
/// let stream = ascend_aot::Device::auto()?.stream()?;
/// let x = stream.upload_slice(&[1.0_f32, 2.0, 3.0], &[1, 3])?;
/// // One row for each output, as a PyTorch `Linear` stores them.
/// let weights = stream.upload_slice(&[1.0, 0.0, 1.0, 0.0, 1.0, 1.0], &[2, 3])?;
/// let bias = stream.upload_slice(&[10.0, 20.0], &[2])?;
///
/// let out = Matmul::new().transpose_y(true).bias(&bias).run(&stream, &x, &weights)?;
/// assert_eq!(stream.download_vec(&out)?, [14.0, 25.0]);
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing happens until a `run` method is called"]
pub struct Matmul<'a, T: Float> {
    bias: Option<&'a TensorRef<T>>,
    transpose_y: bool,
    baseline: bool,
}

impl<T: Float> Default for Matmul<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a, T: Float> Matmul<'a, T> {
    /// With no bias, and `y` stored `[K, N]`.
    pub fn new() -> Self {
        Self {
            bias: None,
            transpose_y: false,
            baseline: false,
        }
    }

    /// Adds `[N]` to every row, or `[M, N]` element by element.
    pub fn bias(mut self, bias: &'a TensorRef<T>) -> Self {
        self.bias = Some(bias);
        self
    }

    /// Whether `y` is stored `[N, K]`. That costs nothing, and is the faster layout for N >= 65535.
    pub fn transpose_y(mut self, transpose_y: bool) -> Self {
        self.transpose_y = transpose_y;
        self
    }

    /// Uses the textbook kernel, for comparison: one program and one unmasked tile.
    ///
    /// It takes only contiguous f16 operands of shape `[16, 16]`, the bias among them.
    pub fn baseline(mut self, baseline: bool) -> Self {
        self.baseline = baseline;
        self
    }

    /// Loads the kernels and constants for every shape of `T`, for an engine to call
    /// [`run_into`](Self::run_into) with.
    ///
    /// # Errors
    ///
    /// As for [`Context::prepare`].
    pub fn prepare(context: &Context) -> Result<Prepared> {
        let dry_run = DryRun::new(context);
        let x = dry_run.tensor::<T>(&[1, 1])?;
        Self::new().run_into(&dry_run, &x, &x, &mut *dry_run.tensor(&[1, 1])?)?;
        let full = Matmul::new().bias(&x);
        full.run_into(&dry_run, &x, &x, &mut *dry_run.tensor(&[1, 1])?)?;
        Self::new().run_into_f32(&dry_run, &x, &x, &mut dry_run.tensor(&[1, 1])?)?;
        dry_run.prepare()
    }

    /// Enqueues the op, and returns its result in a new tensor.
    ///
    /// # Errors
    ///
    /// As for [`run_into`](Self::run_into), or if the device has no room.
    pub fn run(self, stream: &Stream, x: &TensorRef<T>, y: &TensorRef<T>) -> Result<Tensor<T>> {
        let [m, n, _] = self.sizes(x, y)?;
        let mut out = stream.empty(&[m, n])?;
        self.run_into(stream, x, y, &mut out)?;
        Ok(out)
    }

    /// Enqueues the op, with the result going to `out`, of shape `[M, N]`.
    ///
    /// # Errors
    ///
    /// If an operand has the wrong shape, `out` overlaps another or has a row stride of 2^32 or
    /// more, an engine's workspace is too small, or the launch fails.
    #[inline]
    pub fn run_into(
        self,
        queue: &impl Queue,
        x: &TensorRef<T>,
        y: &TensorRef<T>,
        out: &mut TensorRef<T>,
    ) -> Result<()> {
        let [m, n, k] = self.sizes(x, y)?;
        let bias_shape = self.bias_shape(m, n)?;
        check_shape("out", out, &[m, n])?;
        let inputs = [
            Operand::new("x", x),
            Operand::new("y", y),
            Operand::optional("bias", self.bias).or_same_as(out),
        ];
        check_apart([Operand::new("out", out)], inputs)?;
        if self.baseline {
            let bias = self.bias.unwrap_or(x);
            check_baseline_layout(
                "matmul",
                &[("x", x), ("y", y), ("bias", bias), ("out", out)],
            )?;
        }
        let shape = MatmulShape::new(m, n, k)
            .transpose_y(self.transpose_y)
            .bias(bias_shape)
            .out_stride(out.row_stride())
            .baseline(self.baseline);
        let launch = shape.launch(queue.cores())?;
        // SAFETY: the operands are checked, and the plan is for their shape.
        with_constants(queue, |ones, zeros| unsafe {
            self.launch(queue, launch, [x, y, ones, zeros], out)
        })
    }

    /// M, N and K.
    #[inline]
    fn sizes(&self, x: &TensorRef<T>, y: &TensorRef<T>) -> Result<[usize; 3]> {
        let [m, k] = axes("x", x)?;
        match (axes("y", y)?, self.transpose_y) {
            ([depth, n], false) | ([n, depth], true) if depth == k => Ok([m, n, k]),
            (_, false) => Err(misshapen(
                "y",
                format_args!("of shape [{k}, N] to match `x` {:?}", [m, k]),
                y,
            )),
            (_, true) => Err(misshapen(
                "y",
                format_args!(
                    "of shape [N, {k}] to match `x` {:?} when transposed",
                    [m, k]
                ),
                y,
            )),
        }
    }

    #[inline]
    fn bias_shape(&self, m: usize, n: usize) -> Result<BiasShape> {
        let Some(bias) = self.bias else {
            return Ok(BiasShape::None);
        };
        match *bias.shape() {
            [columns] if columns == n => Ok(BiasShape::Row),
            [rows, columns] if (rows, columns) == (m, n) => Ok(BiasShape::Full),
            _ => Err(misshapen(
                "bias",
                format_args!("of shape [{n}] or [{m}, {n}]"),
                bias,
            )),
        }
    }

    /// # Safety
    ///
    /// The operands have passed the checks of `run_into`, and `launch` is planned for their shape.
    #[inline]
    unsafe fn launch(
        self,
        queue: &impl Queue,
        Launch {
            form,
            blocks,
            mnk: [m, n, k],
        }: Launch<T>,
        [x, y, ones, zeros]: [&TensorRef<T>; 4],
        out: &mut TensorRef<T>,
    ) -> Result<()> {
        let bias = self.bias.unwrap_or(zeros);
        let (x_stride, y_stride, out_stride) = (stride(x), stride(y), stride(out));
        match form {
            Form::RowBias(kernel) => {
                let args = matmul_row_bias::Args {
                    x,
                    y,
                    bias,
                    ones,
                    out,
                    m,
                    n,
                    k,
                    x_stride,
                    y_stride,
                    out_stride,
                    has_bias: self.bias.is_some().into(),
                };
                // SAFETY: the sizes mask every access to an operand, a tile has one program,
                // and the constants are longer than the 16 rows or columns of a tile read there.
                unsafe { kernel.launch(queue, blocks, args) }
            }
            Form::FullBias(kernel) => {
                let args = matmul_full_bias::Args {
                    x,
                    y,
                    bias,
                    zeros,
                    out,
                    m,
                    n,
                    k,
                    x_stride,
                    y_stride,
                    bias_stride: stride(bias),
                    out_stride,
                };
                // SAFETY: as for the other form.
                unsafe { kernel.launch(queue, blocks, args) }
            }
            Form::Baseline(kernel) => {
                // The plan has shown that `T` is f16, which the compiler cannot see.
                let args = matmul_baseline::Args {
                    out: &mut out.view_as_mut()?,
                    x: &x.view_as()?,
                    y: &y.view_as()?,
                    bias: &bias.view_as()?,
                };
                // SAFETY: each operand is contiguous, and exactly the kernel's tile.
                unsafe { kernel.launch(queue, blocks, args) }
            }
        }
    }
}
