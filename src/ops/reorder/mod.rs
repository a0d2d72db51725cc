//! Token reorder's builder, argument checks and launch.

mod indices;
mod plan;
#[cfg(feature = "testing")]
pub(super) mod testing;

pub use indices::{IndexElement, Indices};
pub use plan::ReorderShape;
use plan::{Form, Launch};

use super::baseline::{beyond_baseline, check_baseline_layout};
use super::shape::Sealed;
use crate::engine::{Context, DryRun, Prepared};
use crate::extend::{Operand, axes, check_apart, check_shape, misshapen, stride};
use crate::kernels::{reorder_baseline, reorder_by_row, reorder_tiled};
use crate::{Float, Queue, Result, Stream, Tensor, TensorRef, TensorViewMut};

/// `out[j] = x[indices[j]]` for the rows of a matrix, bit for bit.
///
/// Each index names the *source* of an output row. Indices may repeat, and there may be any number
/// of them. They come in two forms: [checked](Self::new) before the launch, or left
/// [on the device](Self::on_device).
///
/// ```
/// use ascend_aot::ops::{Indices, Reorder};
///
/// let stream = ascend_aot::Device::auto()?.stream()?;
/// let x = stream.upload_slice(&[1.0_f32, 2.0, 3.0, 4.0], &[2, 2])?;
///
/// let checked = Indices::new(&stream, &[1, 1, 0], 2)?;
/// let out = Reorder::new(&checked).run(&stream, &x)?;
/// assert_eq!(stream.download_vec(&out)?, [3.0, 4.0, 3.0, 4.0, 1.0, 2.0]);
///
/// let routed = stream.upload_slice(&[1_i64, -1, 7], &[3])?;
/// let mut flag = stream.zeros(&[1])?;
/// let out = Reorder::on_device(&routed).flag(&mut flag).run(&stream, &x)?;
/// assert_eq!(stream.download_vec(&out)?, [3.0, 4.0, 0.0, 0.0, 0.0, 0.0]);
/// assert_eq!(stream.download_vec(&flag)?, [1]);
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing happens until a `run` method is called"]
pub struct Reorder<'a, I: IndexElement = i32> {
    indices: &'a TensorRef<I>,
    /// What `indices` came from, if they were validated.
    checked_rows: Option<usize>,
    flag: Option<&'a mut TensorRef<i32>>,
    baseline: bool,
}

impl<'a> Reorder<'a> {
    /// With validated indices. `x` must have the rows that they were validated against.
    pub fn new(indices: &'a Indices) -> Self {
        Self {
            checked_rows: Some(indices.source_rows()),
            ..Self::on_device(&indices.values)
        }
    }

    /// Loads the kernels for every shape and type, for an engine to call
    /// [`run_into`](Self::run_into) with.
    ///
    /// # Errors
    ///
    /// As for [`Context::prepare`].
    pub fn prepare(context: &Context) -> Result<Prepared> {
        let dry_run = DryRun::new(context);
        ReorderShape::<f32, i32>::new(1, 1, 1).rehearse(&dry_run)?;
        ReorderShape::<f32, i64>::new(1, 1, 1).rehearse(&dry_run)?;
        dry_run.prepare()
    }
}

impl<'a, I: IndexElement> Reorder<'a, I> {
    /// With indices that the host never sees, for routers and graph replay. They have one axis.
    ///
    /// An index that names no row gives a row of zeros, and nothing outside `x` is read. That is
    /// the meaning of -1; any other such index also raises the [`flag`](Self::flag).
    pub fn on_device(indices: &'a TensorRef<I>) -> Self {
        Self {
            indices,
            checked_rows: None,
            flag: None,
            baseline: false,
        }
    }

    /// One element, which a bad index raises to 1. The caller clears it, so that one flag can
    /// watch many calls.
    pub fn flag(mut self, flag: &'a mut TensorRef<i32>) -> Self {
        self.flag = Some(flag);
        self
    }

    /// Uses the textbook kernel, for comparison: a program for each tile of rows.
    ///
    /// It takes only checked indices, and contiguous rows of 128 or 1024 elements.
    pub fn baseline(mut self, baseline: bool) -> Self {
        self.baseline = baseline;
        self
    }

    /// Enqueues the op, and returns its result in a new tensor.
    ///
    /// # Errors
    ///
    /// As for [`run_into`](Self::run_into), or if the device has no room.
    pub fn run<T: Float>(self, stream: &Stream, x: &TensorRef<T>) -> Result<Tensor<T>> {
        let [_, rows, columns] = self.sizes(x)?;
        let mut out = stream.empty(&[rows, columns])?;
        self.run_into(stream, x, &mut out)?;
        Ok(out)
    }

    /// Enqueues the op, with the result going to `out`, which has a row for each index.
    ///
    /// # Errors
    ///
    /// If an operand has the wrong shape, checked indices are for another number of rows, `out`
    /// or the flag overlaps another operand, or the launch fails.
    #[inline]
    pub fn run_into<T: Float>(
        self,
        queue: &impl Queue,
        x: &TensorRef<T>,
        out: &mut TensorRef<T>,
    ) -> Result<()> {
        let [source_rows, rows, columns] = self.sizes(x)?;
        check_shape("out", out, &[rows, columns])?;
        let flag = self.flag.as_deref();
        if let Some(flag) = flag.filter(|flag| flag.len() != 1) {
            return Err(misshapen("flag", "of one element", flag));
        }
        check_apart(
            [Operand::new("out", out), Operand::optional("flag", flag)],
            [Operand::new("x", x), Operand::new("indices", self.indices)],
        )?;
        if self.baseline {
            check_baseline_layout("reorder", &[("x", x), ("out", out)])?;
        }
        let shape = ReorderShape::<T, I>::new(source_rows, rows, columns).baseline(self.baseline);
        // SAFETY: the operands are checked, and the plan is for their shape.
        unsafe { self.launch(queue, shape.launch(queue.cores())?, x, out) }
    }

    /// The rows of `x`, the rows of the result, and the columns of both.
    #[inline]
    fn sizes<T>(&self, x: &TensorRef<T>) -> Result<[usize; 3]> {
        let [source_rows, columns] = axes("x", x)?;
        if let Some(checked) = self.checked_rows
            && checked != source_rows
        {
            let expected =
                format_args!("of the {checked} rows that `indices` were checked against");
            return Err(misshapen("x", expected, x));
        }
        let [rows] = axes("indices", self.indices)?;
        Ok([source_rows, rows, columns])
    }

    /// # Safety
    ///
    /// The operands have passed the checks of `run_into`, and `launch` is planned for their shape.
    #[inline]
    unsafe fn launch<T: Float>(
        self,
        queue: &impl Queue,
        Launch {
            form,
            split,
            source_rows,
            rows,
            width,
        }: Launch<T, I::Signed>,
        x: &TensorRef<T>,
        out: &mut TensorRef<T>,
    ) -> Result<()> {
        let has_flag = self.flag.is_some().into();
        let mut no_flag = TensorViewMut::absent();
        let flag = self.flag.unwrap_or(&mut no_flag);

        // The general forms have one signature, but each its own generated struct.
        macro_rules! launch {
            ($kernel:ident: $module:ident) => {{
                let (x, indices) = (&*x.view_as()?, &*self.indices.reinterpret());
                let out = &mut *out.view_as_mut()?;
                let (share, x_stride, out_stride) = (split.share, stride(x), stride(out));
                let args = $module::Args {
                    x,
                    indices,
                    out,
                    flag,
                    rows,
                    source_rows,
                    width,
                    share,
                    x_stride,
                    out_stride,
                    has_flag,
                };
                // SAFETY: the kernel compares each index with `source_rows` before it reads, and
                // each program writes `width` words of its own rows among the first `rows`.
                unsafe { $kernel.launch(queue, split.blocks, args) }
            }};
        }
        match form {
            Form::Tiled(kernel) => launch!(kernel: reorder_tiled),
            Form::ByRow(kernel) => launch!(kernel: reorder_by_row),
            Form::Baseline(kernel) => {
                if self.checked_rows.is_none() {
                    return Err(beyond_baseline("reorder", "checked indices"));
                }
                let args = reorder_baseline::Args {
                    x,
                    indices: &self.indices.view_as()?,
                    out,
                    s: rows,
                };
                // SAFETY: the indices are validated, the rows contiguous and of the kernel's width.
                unsafe { kernel.launch(queue, split.blocks, args) }
            }
        }
    }
}
