//! RMSNorm's builder, checks and launch.

#[cfg(feature = "testing")]
pub(super) mod testing;

use ascend_aot::extend::{Operand, check_apart, check_shape, length, misshapen, stride};
use ascend_aot::{
    DType, Error, Float, HeadsMut, Queue, Result, TensorRef, TensorView, TensorViewMut,
};

use super::kernels::{rms_norm_sliced, rms_norm_streamed, rms_norm_tiled};
use crate::checks::check_eps;

/// `h / sqrt(mean(h^2) + eps) * weight` over the last axis, where `h = x + residual`.
///
/// `h` is rounded to the type, so the result is the norm of exactly what
/// [`residual_out`](Self::residual_out) receives. The rest is in f32, and rounded once.
///
/// ```
/// use ascend_aot::bf16;
/// use ascend_aot_llm::RmsNorm;
///
/// let stream = ascend_aot::Device::auto()?.stream()?;
/// let upload = |values: [f32; 2]| stream.upload_slice(&values.map(bf16::from_f32), &[2]);
/// let (mut x, mut hidden) = (upload([1.0, -5.0])?, upload([2.0, 2.0])?);
///
/// RmsNorm::new(&*upload([1.0, 10.0])?)
///     .residual_in_place(&mut hidden)
///     .run_in_place(&stream, &mut x)?;
/// assert_eq!(stream.download_vec(&hidden)?, [3.0, -3.0].map(bf16::from_f32));
/// assert_eq!(stream.download_vec(&x)?, [1.0, -10.0].map(bf16::from_f32));
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing happens until a `run` method is called"]
pub struct RmsNorm<'a, T: Float> {
    weight: &'a TensorRef<T>,
    residual: Option<TensorView<'a, T>>,
    residual_out: Option<&'a mut TensorRef<T>>,
    /// An f32 residual, and whether it is read before it is written.
    wide: Option<(&'a mut TensorRef<f32>, bool)>,
    eps: f32,
    x_scale: f32,
    out_scale: f32,
}

/// Where the rows of `x` and `out` lie: in `groups` matrices of `rows` each.
#[derive(Clone, Copy)]
struct Layout {
    groups: usize,
    rows: usize,
    group_stride: i64,
    x_stride: i64,
    out_stride: i64,
}

impl<'a, T: Float> RmsNorm<'a, T> {
    /// With no residual, and an `eps` of 1e-6. `weight` has one axis, as long as the last of `x`.
    #[inline]
    pub fn new(weight: &'a TensorRef<T>) -> Self {
        Self {
            weight,
            residual: None,
            residual_out: None,
            wide: None,
            eps: 1e-6,
            x_scale: 1.0,
            out_scale: 1.0,
        }
    }

    /// What is added to the mean of the squares: finite, and not negative.
    #[inline]
    pub fn eps(mut self, eps: f32) -> Self {
        self.eps = eps;
        self
    }

    /// What is added to `x`. It has the same shape.
    #[inline]
    pub fn residual(mut self, residual: &'a TensorRef<T>) -> Self {
        self.residual = Some(residual.view());
        self
    }

    /// Receives `h`, the next layer's residual. It has the shape of `x`.
    #[inline]
    pub fn residual_out(mut self, residual_out: &'a mut TensorRef<T>) -> Self {
        self.residual_out = Some(residual_out);
        self
    }

    /// One tensor as both [`residual`](Self::residual) and [`residual_out`](Self::residual_out).
    #[inline]
    pub fn residual_in_place(mut self, residual: &'a mut TensorRef<T>) -> Self {
        // SAFETY: each kernel has read a tile for the last time before it writes it, and the view
        // lives no longer than the borrow.
        self.residual = Some(unsafe { residual.alias() });
        self.residual_out(residual)
    }

    /// In place of the three above: a residual in f32, which receives `h` unrounded. It is added
    /// first unless `is_first`. Over a model's layers, that about halves the error of bf16.
    #[inline]
    pub fn residual_f32(mut self, residual: &'a mut TensorRef<f32>, is_first: bool) -> Self {
        self.wide = Some((residual, !is_first));
        self
    }

    /// Makes `h = x_scale * x + residual`, for Granite's embedding and residual multipliers.
    #[inline]
    pub fn x_scale(mut self, x_scale: f32) -> Self {
        self.x_scale = x_scale;
        self
    }

    /// Multiplies the result. On the last norm, it scales the logits.
    #[inline]
    pub fn out_scale(mut self, out_scale: f32) -> Self {
        self.out_scale = out_scale;
        self
    }

    /// Enqueues the op, with the result going to `out`, which has the shape of `x`.
    ///
    /// An engine may pass the very same elements as an output and as `x` or the residual.
    ///
    /// # Errors
    ///
    /// If an operand has the wrong shape, an output overlaps another operand in any other way, a
    /// number is out of range, or the launch fails.
    #[inline]
    pub fn run_into(
        self,
        queue: &impl Queue,
        x: &TensorRef<T>,
        out: &mut TensorRef<T>,
    ) -> Result<()> {
        if x.shape().is_empty() {
            return Err(misshapen("x", "of at least one axis", x));
        }
        self.check(x, out, x.columns())?;
        let layout = Layout {
            groups: 1,
            rows: x.rows(),
            group_stride: 0,
            x_stride: stride(x),
            out_stride: stride(out),
        };
        // SAFETY: the operands are checked, and the layout is theirs.
        unsafe { self.launch(queue, layout, x, out) }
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

    /// Enqueues the op on each head, in place. The weight is as long as a head.
    ///
    /// # Errors
    ///
    /// As for [`run_into`](Self::run_into), or if there is a residual.
    #[inline]
    pub fn run_on_heads(self, queue: &impl Queue, x: &mut HeadsMut<'_, T>) -> Result<()> {
        if self.residual.is_some() || self.residual_out.is_some() || self.wide.is_some() {
            return Err(Error::invalid("residual", "absent on heads", "given"));
        }
        let [tokens, heads, size] = x.shape();
        let out = x.matrix_mut();
        // SAFETY: each kernel has read a tile for the last time before it writes it.
        let x = unsafe { out.alias() };
        self.check(&x, out, size)?;
        // Tiles run along the longer axis, where they are fuller.
        let mut axes = [(tokens, stride(out)), (heads, size as i64)];
        if tokens > heads {
            axes.reverse();
        }
        let [(groups, group_stride), (rows, row_stride)] = axes;
        let layout = Layout {
            groups,
            rows,
            group_stride,
            x_stride: row_stride,
            out_stride: row_stride,
        };
        // SAFETY: the operands are checked, and the layout reaches each head once.
        unsafe { self.launch(queue, layout, &x, out) }
    }

    #[inline]
    fn check(&self, x: &TensorRef<T>, out: &TensorRef<T>, columns: usize) -> Result<()> {
        check_eps(self.eps)?;
        for (name, scale) in [("x_scale", self.x_scale), ("out_scale", self.out_scale)] {
            if !scale.is_finite() {
                return Err(Error::invalid(name, "finite", scale));
            }
        }
        check_shape("weight", self.weight, &[columns])?;
        check_shape("out", out, x.shape())?;
        let (residual, sum) = (self.residual.as_deref(), self.residual_out.as_deref());
        residual.map_or(Ok(()), |r| check_shape("residual", r, x.shape()))?;
        sum.map_or(Ok(()), |sum| check_shape("residual_out", sum, x.shape()))?;
        let wide = self.wide.as_ref().map(|(wide, _)| &**wide);
        if wide.is_some() && residual.or(sum).is_some() {
            return Err(Error::invalid(
                "residual_f32",
                "the only residual",
                "one of two",
            ));
        }
        wide.map_or(Ok(()), |wide| check_shape("residual_f32", wide, x.shape()))?;

        let [x, residual] = [
            Operand::new("x", x),
            Operand::optional("residual", residual),
        ]
        .map(|input| input.or_same_as(out).or_same_as(sum.unwrap_or(out)));
        check_apart(
            [
                Operand::new("out", out),
                Operand::optional("residual_out", sum),
                Operand::optional("residual_f32", wide),
            ],
            [x, residual, Operand::new("weight", self.weight)],
        )
    }

    /// # Safety
    ///
    /// The operands have passed `check`, and `layout` lies within `x` and `out`. With several
    /// groups there is no residual.
    #[inline]
    unsafe fn launch(
        self,
        queue: &impl Queue,
        layout: Layout,
        x: &TensorRef<T>,
        out: &mut TensorRef<T>,
    ) -> Result<()> {
        let columns = self.weight.len();
        let n = length("columns", columns)?;
        let rows = if n == 0 { 0 } else { layout.rows };
        let all_rows = layout.groups * rows;
        length("rows", all_rows)?;
        let cores = queue.cores().vector as usize;
        let blocks = |tile_rows| cores.min(layout.groups * rows.div_ceil(tile_rows));

        let (mut residual, mut sum, mut wide, mut as_sum) =
            (self.residual, self.residual_out, self.wide, None);
        if let Some((wide, is_read)) = wide.take_if(|_| T::DTYPE == DType::F32) {
            let wide = as_sum.insert(wide.view_as_mut()?);
            // SAFETY: as in `residual_in_place`.
            residual = is_read.then(|| unsafe { wide.alias() });
            sum = Some(wide);
        }
        let (has_residual, has_sum) = (residual.is_some().into(), sum.is_some().into());
        let residual = &residual.unwrap_or_else(TensorView::absent);
        let mut no_sum = None;
        let sum = sum.unwrap_or_else(|| no_sum.insert(TensorViewMut::absent()));
        let mut no_wide = None;
        let (sum_stride, wide_use, wide) = match wide {
            Some((wide, is_read)) => (stride(wide), 2 | i32::from(is_read), wide),
            None => (
                stride(sum),
                0,
                &mut **no_wide.insert(TensorViewMut::absent()),
            ),
        };

        // The forms have one signature, but each its own generated struct.
        macro_rules! args {
            ($kernel:ident) => {
                $kernel::Args {
                    groups: layout.groups as i32,
                    rows: rows as i32,
                    n,
                    group_stride: layout.group_stride,
                    x_stride: layout.x_stride,
                    residual_stride: stride(residual),
                    out_stride: layout.out_stride,
                    sum_stride,
                    wide,
                    wide_use,
                    eps: self.eps,
                    x_scale: self.x_scale,
                    out_scale: self.out_scale,
                    has_residual,
                    has_sum,
                    x,
                    residual,
                    weight: self.weight,
                    out,
                    sum,
                }
            };
        }
        // While there is a core for each row, tiles of one row are the quickest.
        let tiled = rms_norm_tiled::Kernel::variants().find(|kernel| {
            let tile = kernel.constants();
            tile.cols >= columns && (tile.rows > 1 || all_rows <= cores || tile.cols > 2048)
        });
        let sliced = || rms_norm_sliced::Kernel::variants().find(|k| k.constants().cols >= columns);
        // SAFETY: each program touches `n` columns of its own rows of the layout, and only the
        // optional operands that are flagged.
        unsafe {
            if let Some(kernel) = tiled {
                kernel.launch(
                    queue,
                    blocks(kernel.constants().rows),
                    args!(rms_norm_tiled),
                )
            } else if let Some(kernel) = sliced() {
                kernel.launch(queue, blocks(1), args!(rms_norm_sliced))
            } else {
                rms_norm_streamed::Kernel::new()?.launch(queue, blocks(1), args!(rms_norm_streamed))
            }
        }
    }
}
