//! The int8 matmul's builder, checks and launch.

#[cfg(feature = "testing")]
pub(super) mod testing;

use ascend_aot::extend::{Operand, axes, check_apart, check_shape, length, misshapen, stride};
use ascend_aot::{Float, Queue, Result, TensorRef, TensorView};

use super::kernels::matmul_int8;
use crate::tiling::{MAX_INT8_DEPTH, even_width};

/// `x @ y^T * x_scales[:, None] * y_scales + bias`, summed exactly in i32 and scaled in f32.
///
/// [`Quantize`](crate::Quantize) makes both operands: `x` from activations, and `y` from weights
/// as checkpoints store them.
///
/// ```
/// use ascend_aot::bf16;
/// use ascend_aot_llm::MatmulInt8;
///
/// let stream = ascend_aot::Device::auto()?.stream()?;
/// let x = stream.upload_slice(&[1, 2], &[1, 2])?;
/// let y = stream.upload_slice(&[10, 1, 0, -4], &[2, 2])?;
/// let x_scales = stream.upload_slice(&[0.5], &[1])?;
/// let y_scales = stream.upload_slice(&[1.0, 3.0], &[2])?;
///
/// let mut out = stream.empty::<bf16>(&[1, 2])?;
/// MatmulInt8::new(&x_scales, &y_scales).run_into(&stream, &x, &y, &mut out)?;
/// assert_eq!(stream.download_vec(&out)?, [6.0, -12.0].map(bf16::from_f32));
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing happens until `run_into` is called"]
pub struct MatmulInt8<'a, T: Float> {
    x_scales: &'a TensorRef<f32>,
    y_scales: &'a TensorRef<f32>,
    bias: Option<&'a TensorRef<T>>,
}

impl<'a, T: Float> MatmulInt8<'a, T> {
    /// With a scale for each row of `x`, `[M]`, and for each row of `y`, `[N]`.
    #[inline]
    pub fn new(x_scales: &'a TensorRef<f32>, y_scales: &'a TensorRef<f32>) -> Self {
        Self {
            x_scales,
            y_scales,
            bias: None,
        }
    }

    /// `[N]`, which is added to each row after the scales.
    #[inline]
    pub fn bias(mut self, bias: &'a TensorRef<T>) -> Self {
        self.bias = Some(bias);
        self
    }

    /// Enqueues the op. `x` is `[M, C]` and `y` is `[N, C]`, with C from 1 to 131,071, and `out`
    /// is `[M, N]`.
    ///
    /// # Errors
    ///
    /// If an operand has the wrong shape, `out` overlaps another operand, or the launch fails.
    #[inline]
    pub fn run_into(
        self,
        queue: &impl Queue,
        x: &TensorRef<i8>,
        y: &TensorRef<i8>,
        out: &mut TensorRef<T>,
    ) -> Result<()> {
        let [m, n, k] = self.check(x, y, out)?;
        let cores = (queue.cores().cube as usize).max(1);
        let kernel = matmul_int8::Kernel::select(|tile| (tile.rows == 16) == (m <= 16))?;
        let tile = kernel.constants();
        let tiles_down = m.div_ceil(tile.rows);
        let width = even_width(n, tile.cols, tiles_down, cores);
        let tiles = tiles_down * n.div_ceil(width);
        length("tiles", tiles)?;

        let mut no_bias = None;
        let args = matmul_int8::Args {
            m: length("rows", m)?,
            n: length("columns", n)?,
            k: k as i32,
            width: width as i32,
            x_stride: stride(x),
            y_stride: stride(y),
            out_stride: stride(out),
            has_bias: self.bias.is_some().into(),
            x,
            xscales: self.x_scales,
            y,
            yscales: self.y_scales,
            bias: (self.bias).unwrap_or_else(|| no_bias.insert(TensorView::absent())),
            out,
        };
        // SAFETY: programs take distinct tiles of `out`, every access is masked to the checked
        // shapes, and the bias is read only if it is flagged.
        unsafe { kernel.launch(queue, tiles.min(cores), args) }
    }

    #[inline]
    fn check(
        &self,
        x: &TensorRef<i8>,
        y: &TensorRef<i8>,
        out: &TensorRef<T>,
    ) -> Result<[usize; 3]> {
        let ([m, k], [n, _]) = (axes("x", x)?, axes("y", y)?);
        if !(1..=MAX_INT8_DEPTH).contains(&k) {
            let expected =
                format_args!("of 1 to {MAX_INT8_DEPTH} columns, so that sums fit an i32");
            return Err(misshapen("x", expected, x));
        }
        check_shape("y", y, &[n, k])?;
        check_shape("x_scales", self.x_scales, &[m])?;
        check_shape("y_scales", self.y_scales, &[n])?;
        (self.bias).map_or(Ok(()), |bias| check_shape("bias", bias, &[n]))?;
        check_shape("out", out, &[m, n])?;
        check_apart(
            [Operand::new("out", out)],
            [
                Operand::new("x", x),
                Operand::new("x_scales", self.x_scales),
                Operand::new("y", y),
                Operand::new("y_scales", self.y_scales),
                Operand::optional("bias", self.bias),
            ],
        )?;
        Ok([m, n, k])
    }
}
