//! The grouped matmul of quantised rows and weights.

use ascend_aot::extend::{Operand, axes, check_apart, check_contiguous, check_shape, stride};
use ascend_aot::{Float, Queue, Result, TensorRef};

use super::groups::Groups;
use crate::moe::count_within;
use crate::moe::kernels::grouped_matmul_int8;
use crate::tiling::MAX_INT8_DEPTH;

/// [`GroupedMatmul`](super::GroupedMatmul) in int8: it sums in `i32`, and then multiplies by the
/// scales of the row and of the expert's column.
///
/// ```
/// use ascend_aot::f16;
/// use ascend_aot_llm::GroupedMatmulInt8;
///
/// let stream = ascend_aot::Device::auto()?.stream()?;
/// let x = stream.upload_slice(&[3_i8, -1], &[1, 2])?;
/// let x_scales = stream.upload_slice(&[0.5], &[1])?;
/// let weights = stream.upload_slice(&[0_i8, 0, 4, 2], &[2, 1, 2])?;
/// let scales = stream.upload_slice(&[1.0, 3.0], &[2, 1])?;
/// let offsets = stream.upload_slice(&[0, 0, 1], &[3])?;
/// let mut out = stream.empty::<f16>(&[1, 1])?;
/// GroupedMatmulInt8::new().run_into(&stream, &x, &x_scales, &weights, &scales, &offsets, &mut out)?;
/// assert_eq!(stream.download_vec(&out)?, [f16::from_f32(15.0)]);
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Debug, Default)]
#[must_use = "nothing happens until `run_into` is called"]
pub struct GroupedMatmulInt8<'a> {
    flag: Option<&'a mut TensorRef<i32>>,
}

impl<'a> GroupedMatmulInt8<'a> {
    /// With no flag.
    pub fn new() -> Self {
        Self::default()
    }

    /// As [`GroupedMatmul::flag`](super::GroupedMatmul::flag).
    pub fn flag(mut self, flag: &'a mut TensorRef<i32>) -> Self {
        self.flag = Some(flag);
        self
    }

    /// Enqueues the op. `x` is `[R, C]`, `x_scales` is `[R]`, `weights` is `[E, N, C]`,
    /// `weight_scales` is `[E, N]` and contiguous, `offsets` is `[E + 1]` and `out` is `[R, N]`.
    ///
    /// # Errors
    ///
    /// If an operand has the wrong shape, `C` is 0 or over 131,071, an output overlaps another
    /// operand, or a launch fails.
    #[inline]
    #[expect(clippy::too_many_arguments, reason = "each is an operand")]
    pub fn run_into<T: Float>(
        self,
        queue: &impl Queue,
        x: &TensorRef<i8>,
        x_scales: &TensorRef<f32>,
        weights: &TensorRef<i8>,
        weight_scales: &TensorRef<f32>,
        offsets: &TensorRef<i32>,
        out: &mut TensorRef<T>,
    ) -> Result<()> {
        let [rows, depth] = axes("x", x)?;
        let flag = self.flag.as_deref();
        let groups = Groups::new(rows, [x, weights], offsets, out, flag)?;
        count_within("C", depth, 1..=MAX_INT8_DEPTH)?;
        check_shape("x_scales", x_scales, &[rows])?;
        check_shape("weight_scales", weight_scales, &weights.shape()[..2])?;
        check_contiguous("weight_scales", weight_scales)?;
        check_apart(
            [Operand::new("out", out), Operand::optional("flag", flag)],
            [
                Operand::new("x", x),
                Operand::new("x_scales", x_scales),
                Operand::new("weights", weights),
                Operand::new("weight_scales", weight_scales),
                Operand::new("offsets", offsets),
            ],
        )?;

        // The vector cores work on whole tiles, so low ones suit experts with few rows.
        let low = grouped_matmul_int8::Kernel::<T>::new()?.constants().rows;
        let is_few = rows <= low * groups.e as usize;
        let kernel = grouped_matmul_int8::Kernel::<T>::select(|tile| is_few || tile.rows > low)?;
        let (blocks, width) = groups.tiling(queue, kernel.constants().cols);
        let args = grouped_matmul_int8::Args {
            r: groups.r,
            e: groups.e,
            n: groups.n,
            c: groups.c,
            width,
            x_stride: stride(x),
            w_stride: stride(weights),
            out_stride: stride(out),
            x,
            xscales: x_scales,
            weights,
            weight_scales,
            offsets,
            out,
        };
        // SAFETY: the operands are checked, and the kernel takes only an expert whose rows are
        // among the `r` and after those of the last.
        unsafe { kernel.launch(queue, blocks, args) }?;
        (self.flag).map_or(Ok(()), |flag| groups.report(queue, offsets, None, flag))
    }
}
