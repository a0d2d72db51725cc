//! Matmul's builder, argument checks and launch.

mod plan;

pub use plan::{BiasShape, MatmulShape};
use plan::{Form, Launch};

use super::operand::{check_apart, check_baseline_layout, check_shape, matrix, misshapen, stride};
use crate::engine::{Context, Prepared};
use crate::kernels::{matmul_baseline, matmul_full_bias, matmul_row_bias};
use crate::{Float, Queue, Result, Stream, Tensor, TensorRef, constants};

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
        let kernels = Form::<T>::general().map(Form::untyped);
        let mut prepared = context.prepare(kernels.collect::<Result<Vec<_>>>()?)?;
        prepared.load_constants()?;
        Ok(prepared)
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
        let inputs = [("x", x), ("y", y), ("bias", self.bias.unwrap_or(x))];
        for input in inputs {
            check_apart(("out", out), input)?;
        }
        if self.baseline {
            check_baseline_layout("matmul", &inputs)?;
            check_baseline_layout("matmul", &[("out", out)])?;
        }
        let shape = MatmulShape::new(m, n, k)
            .transpose_y(self.transpose_y)
            .bias(bias_shape)
            .out_stride(out.row_stride())
            .baseline(self.baseline);
        // SAFETY: the operands are checked, and the plan is for their shape.
        unsafe { self.launch(queue, shape.launch(queue.cores())?, x, y, out) }
    }

    /// M, N and K.
    #[inline]
    fn sizes(&self, x: &TensorRef<T>, y: &TensorRef<T>) -> Result<[usize; 3]> {
        let [m, k] = matrix("x", x)?;
        match (matrix("y", y)?, self.transpose_y) {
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
        x: &TensorRef<T>,
        y: &TensorRef<T>,
        out: &mut TensorRef<T>,
    ) -> Result<()> {
        let zeros = &*constants::zeros(queue)?;
        let bias = self.bias.unwrap_or(zeros);
        let (x_stride, y_stride, out_stride) = (stride(x), stride(y), stride(out));
        match form {
            Form::RowBias(kernel) => {
                let args = matmul_row_bias::Args {
                    x,
                    y,
                    bias,
                    ones: &constants::ones(queue)?,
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
                let ([x, y, bias], mut out) =
                    ([x, y, bias].map(TensorRef::as_words), out.as_words_mut());
                let args = matmul_baseline::Args {
                    out: &mut out.reinterpret_mut(),
                    x: &x.reinterpret(),
                    y: &y.reinterpret(),
                    bias: &bias.reinterpret(),
                };
                // SAFETY: each operand is contiguous, and exactly the kernel's tile.
                unsafe { kernel.launch(queue, blocks, args) }
            }
        }
    }
}
