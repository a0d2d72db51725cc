//! What a decoder needs of matmul: logits in f32, and adding to the residual in place.

use super::constants::with_constants;
use super::{BiasShape, Matmul, MatmulShape};
use crate::extend::{Operand, check_apart, check_shape, misshapen, stride};
use crate::kernels::matmul_f32_result;
use crate::{DType, Error, Float, Queue, Result, TensorRef};

impl<T: Float> Matmul<'_, T> {
    /// Like [`run_into`](Self::run_into), but the f32 sums are stored without rounding.
    ///
    /// ```
    /// use ascend_aot::{f16, ops::Matmul};
    ///
    /// let stream = ascend_aot::Device::auto()?.stream()?;
    /// let x = stream.upload_slice(&[f16::from_f32(1001.0)], &[1, 1])?;
    /// let mut logits = stream.empty(&[1, 1])?;
    /// Matmul::new().run_into_f32(&stream, &x, &x, &mut logits)?;
    /// assert_eq!(stream.download_vec(&logits)?, [1002001.0]);
    /// # Ok::<(), ascend_aot::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for `run_into`. With 16-bit inputs there is no `[M, N]` bias, and no baseline.
    #[inline]
    pub fn run_into_f32(
        self,
        queue: &impl Queue,
        x: &TensorRef<T>,
        y: &TensorRef<T>,
        out: &mut TensorRef<f32>,
    ) -> Result<()> {
        if T::DTYPE == DType::F32 {
            return self.run_into(queue, x, y, &mut *out.view_as_mut()?);
        }
        let [m, n, k] = self.sizes(x, y)?;
        if let (BiasShape::Full, Some(bias)) = (self.bias_shape(m, n)?, self.bias) {
            return Err(misshapen(
                "bias",
                format_args!("of shape [{n}] for an f32 result"),
                bias,
            ));
        }
        if self.baseline {
            return Err(Error::unsupported(
                "the baseline has no f32 result",
                "use the tuned kernel",
            ));
        }
        check_shape("out", out, &[m, n])?;
        let inputs = [
            Operand::new("x", x),
            Operand::new("y", y),
            Operand::optional("bias", self.bias),
        ];
        check_apart([Operand::new("out", out)], inputs)?;
        let shape = MatmulShape::<T>::new(m, n, k)
            .transpose_y(self.transpose_y)
            .out_stride(out.row_stride());
        let (kernel, blocks, [m, n, k]) = shape.f32_launch(queue.cores())?;
        with_constants(queue, |ones, zeros| {
            let args = matmul_f32_result::Args {
                x,
                y,
                bias: self.bias.unwrap_or(zeros),
                ones,
                m,
                n,
                k,
                x_stride: stride(x),
                y_stride: stride(y),
                out_stride: stride(out),
                has_bias: self.bias.is_some().into(),
                out,
            };
            // SAFETY: the operands are checked, and the kernel is the one that `run_into` launches.
            unsafe { kernel.launch(queue, blocks, args) }
        })
    }

    /// `residual += x @ y`, rounded once. An engine's queue needs a workspace for it.
    ///
    /// # Errors
    ///
    /// As for [`run_into`](Self::run_into), or if a bias is set: the residual takes its place.
    #[inline]
    pub fn add_into(
        self,
        queue: &impl Queue,
        x: &TensorRef<T>,
        y: &TensorRef<T>,
        residual: &mut TensorRef<T>,
    ) -> Result<()> {
        if let Some(bias) = self.bias {
            return Err(misshapen(
                "bias",
                "left out when adding to a residual",
                bias,
            ));
        }
        let [m, n, _] = self.sizes(x, y)?;
        check_shape("residual", residual, &[m, n])?;
        // SAFETY: the view ends with this call, in which a tile is read before it is written.
        let before = unsafe { residual.alias() };
        let op = Matmul {
            bias: Some(&before),
            ..self
        };
        op.run_into(queue, x, y, residual)
    }
}
