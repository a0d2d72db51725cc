//! Multiplying each expert's rows by its weights.

mod groups;
mod int8;
#[cfg(feature = "testing")]
pub(super) mod testing;

use ascend_aot::extend::{Operand, Scratch, axes, check_apart, stride};
use ascend_aot::ops::Reorder;
use ascend_aot::{Error, Float, Queue, Result, TensorRef, TensorView};
use groups::Groups;
pub use int8::GroupedMatmulInt8;

use super::kernels::grouped_matmul;

/// The transfer that stores a result tile silently cuts its row stride to 32 bits.
const MAX_OUT_STRIDE: usize = u32::MAX as usize;

/// Rows `offsets[e]..offsets[e + 1]` of `x` times `weights[e]^T`, for each expert `e`.
///
/// An expert with no rows is not read, and the rows of no expert are neither read nor written.
///
/// ```
/// use ascend_aot::f16;
///
/// let stream = ascend_aot::Device::auto()?.stream()?;
/// let x = stream.upload_slice(&[f16::ONE; 3], &[3, 1])?;
/// let weights = stream.upload_slice(&[1.0, 2.0, 3.0].map(f16::from_f32), &[3, 1, 1])?;
/// let offsets = stream.upload_slice(&[0, 2, 2, 3], &[4])?;
/// let mut out = stream.empty(&[3, 1])?;
/// ascend_aot_llm::GroupedMatmul::new().run_into(&stream, &x, &weights, &offsets, &mut out)?;
/// assert_eq!(stream.download_vec(&out)?, [1.0, 1.0, 3.0].map(f16::from_f32));
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Debug, Default)]
#[must_use = "nothing happens until `run_into` is called"]
pub struct GroupedMatmul<'a> {
    sources: Option<&'a TensorRef<i32>>,
    flag: Option<&'a mut TensorRef<i32>>,
}

impl<'a> GroupedMatmul<'a> {
    /// For rows that are already in the experts' order.
    pub fn new() -> Self {
        Self::default()
    }

    /// `[R]`: the row of `x` that each row comes from, as [`MoeDispatch`](crate::MoeDispatch) gives
    /// them. One token is read in place. More take a [`Reorder`] into scratch memory first.
    ///
    /// The result for a source that names no row is zero or is not written.
    pub fn sources(mut self, sources: &'a TensorRef<i32>) -> Self {
        self.sources = Some(sources);
        self
    }

    /// One element, which is raised to 1 if the offsets fall or leave `0..=R`, or a source is
    /// neither a row nor -1. An expert with such offsets is skipped. The search takes a launch.
    pub fn flag(mut self, flag: &'a mut TensorRef<i32>) -> Self {
        self.flag = Some(flag);
        self
    }

    /// Enqueues the op. `x` is `[R, C]`, `weights` is `[E, N, C]`, `offsets` is `[E + 1]` and `out`
    /// is `[R, N]`.
    ///
    /// # Errors
    ///
    /// If an operand has the wrong shape, `C` is 0, an output overlaps another operand, or a launch
    /// fails.
    #[inline]
    pub fn run_into<T: Float>(
        mut self,
        queue: &impl Queue,
        x: &TensorRef<T>,
        weights: &TensorRef<T>,
        offsets: &TensorRef<i32>,
        out: &mut TensorRef<T>,
    ) -> Result<()> {
        let [tokens, depth] = axes("x", x)?;
        let [rows] = (self.sources).map_or(Ok([tokens]), |sources| axes("sources", sources))?;
        let flag = self.flag.as_deref();
        let groups = Groups::new(rows, [x, weights], offsets, out, flag)?;
        if rows > 1 && out.row_stride() > MAX_OUT_STRIDE {
            let expected = format_args!("of row stride at most {MAX_OUT_STRIDE}");
            let found = format_args!("of row stride {}", out.row_stride());
            return Err(Error::invalid("out", expected, found));
        }
        check_apart(
            [Operand::new("out", out), Operand::optional("flag", flag)],
            [
                Operand::new("x", x),
                Operand::new("weights", weights),
                Operand::new("offsets", offsets),
                Operand::optional("sources", self.sources),
            ],
        )?;
        let kernel = grouped_matmul::Kernel::<T>::select(|tile| {
            tile.rows > 16 || rows <= 4 * groups.e as usize
        })?;
        let (blocks, width) = groups.tiling(queue, kernel.constants().cols);

        // Rows read in place are multiplied one by one, which is free only if no two share an expert.
        let (no_sources, mut gathered) = (TensorView::absent(), None);
        if self.sources.is_some() {
            // A gather of no rows launches nothing, but a dry run still learns of it.
            let sources = (self.sources.take_if(|_| tokens != 1)).unwrap_or(&no_sources);
            let mut reorder = Reorder::on_device(sources);
            if let Some(flag) = self.flag.as_deref_mut() {
                reorder = reorder.flag(flag);
            }
            let into = gathered.insert(Scratch::new(queue, &[sources.len(), depth])?);
            reorder.run_into(queue, x, into)?;
        }
        let x = gathered.as_deref().filter(|_| tokens != 1).unwrap_or(x);
        let args = grouped_matmul::Args {
            r: groups.r,
            e: groups.e,
            n: groups.n,
            c: groups.c,
            tokens: self.sources.is_some().into(),
            width,
            x_stride: stride(x),
            w_stride: stride(weights),
            out_stride: stride(out),
            x,
            sources: self.sources.unwrap_or(&no_sources),
            weights,
            offsets,
            out,
        };
        // SAFETY: the operands are checked. The kernel takes only an expert whose rows are among
        // the `r` and after those of the last, and only a source that names a row of `x`.
        unsafe { kernel.launch(queue, blocks, args) }?;
        let sources = self.sources.map(|sources| (sources, 1));
        (self.flag).map_or(Ok(()), |flag| groups.report(queue, offsets, sources, flag))
    }
}
