//! SwiGLU's builder, checks and launch.

#[cfg(feature = "testing")]
pub(super) mod testing;

use ascend_aot::extend::{Operand, axes, check_apart, check_shape, length, misshapen, stride};
use ascend_aot::{Float, Queue, Result, TensorRef, TensorView, TensorViewMut};

use super::kernels::swiglu;
use crate::checks::check_single;

/// `silu(x[:, :I]) * x[:, I:]`, in f32 and rounded once: the gate comes first.
///
/// ```
/// use ascend_aot::bf16;
/// use ascend_aot_llm::SwiGlu;
///
/// let stream = ascend_aot::Device::auto()?.stream()?;
/// let x = stream.upload_slice(&[0.0, 20.0, 5.0, 3.0].map(bf16::from_f32), &[1, 4])?;
/// let mut out = stream.empty(&[1, 2])?;
/// SwiGlu::new().run_into(&stream, &x, &mut out)?;
/// assert_eq!(stream.download_vec(&out)?, [0.0, 60.0].map(bf16::from_f32));
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Debug, Default)]
#[must_use = "nothing happens until `run_into` is called"]
pub struct SwiGlu<'a> {
    live_rows: Option<&'a TensorRef<i32>>,
    flag: Option<&'a mut TensorRef<i32>>,
}

impl<'a> SwiGlu<'a> {
    /// On every row.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// One element, read on the device: how many leading rows are live. The rest are not touched.
    ///
    /// -1 means none. Any other count out of range is cut to it, and raises the
    /// [`flag`](Self::flag).
    #[inline]
    pub fn live_rows(mut self, live_rows: &'a TensorRef<i32>) -> Self {
        self.live_rows = Some(live_rows);
        self
    }

    /// One element, which a bad count raises to 1. The caller clears it.
    #[inline]
    pub fn flag(mut self, flag: &'a mut TensorRef<i32>) -> Self {
        self.flag = Some(flag);
        self
    }

    /// Enqueues the op. `x` is `[T, 2I]` and `out` is `[T, I]`.
    ///
    /// # Errors
    ///
    /// If an operand has the wrong shape, an output overlaps another operand, or the launch fails.
    #[inline]
    pub fn run_into<T: Float>(
        self,
        queue: &impl Queue,
        x: &TensorRef<T>,
        out: &mut TensorRef<T>,
    ) -> Result<()> {
        let [rows, width] = axes("x", x)?;
        if width % 2 != 0 {
            return Err(misshapen("x", "of an even number of columns", x));
        }
        let columns = width / 2;
        check_shape("out", out, &[rows, columns])?;
        check_single("live_rows", self.live_rows)?;
        check_single("flag", self.flag.as_deref())?;
        check_apart(
            [
                Operand::new("out", out),
                Operand::optional("flag", self.flag.as_deref()),
            ],
            [
                Operand::new("x", x),
                Operand::optional("live_rows", self.live_rows),
            ],
        )?;

        let kernel = swiglu::Kernel::new()?;
        let tile = kernel.constants();
        let tiles = rows.div_ceil(tile.rows) * columns.div_ceil(tile.cols);
        length("tiles", tiles)?;
        let (mut no_count, mut no_flag) = (None, None);
        let args = swiglu::Args {
            rows: length("rows", rows)?,
            n: length("columns", columns)?,
            x_stride: stride(x),
            out_stride: stride(out),
            has_live: self.live_rows.is_some().into(),
            has_flag: self.flag.is_some().into(),
            x,
            out,
            live: (self.live_rows).unwrap_or_else(|| no_count.insert(TensorView::absent())),
            flag: (self.flag).unwrap_or_else(|| no_flag.insert(TensorViewMut::absent())),
        };
        // SAFETY: programs take distinct tiles, masked to at most `rows` rows of `n` columns, and
        // touch only the optional operands that are flagged.
        unsafe { kernel.launch(queue, tiles.min(queue.cores().vector as usize), args) }
    }
}
