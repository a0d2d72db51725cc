//! Quantisation's builder, checks and launch.

#[cfg(feature = "testing")]
pub(super) mod testing;

use ascend_aot::extend::{Operand, axes, check_apart, check_shape, length, misshapen, stride};
use ascend_aot::{Float, Queue, Result, TensorRef, TensorView, TensorViewMut};

use super::kernels::{quantize_streamed, quantize_tiled};
use crate::checks::check_single;

/// Each row as int8: `scale = max|x| / 127`, and `x / scale` rounded to nearest even.
///
/// A row of zeros gives zeros and a scale of 0. A row with a NaN or an infinity has such a scale.
///
/// ```
/// use ascend_aot::bf16;
/// use ascend_aot_llm::Quantize;
///
/// let stream = ascend_aot::Device::auto()?.stream()?;
/// let x = stream.upload_slice(&[-254.0, 5.0, 7.0].map(bf16::from_f32), &[1, 3])?;
/// let (mut out, mut scales) = (stream.empty(&[1, 3])?, stream.empty(&[1])?);
/// Quantize::new().run_into(&stream, &x, &mut out, &mut scales)?;
/// assert_eq!(stream.download_vec(&out)?, [-127, 2, 4]);
/// assert_eq!(stream.download_vec(&scales)?, [2.0]);
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Debug, Default)]
#[must_use = "nothing happens until `run_into` is called"]
pub struct Quantize<'a> {
    live_rows: Option<&'a TensorRef<i32>>,
    flag: Option<&'a mut TensorRef<i32>>,
}

impl<'a> Quantize<'a> {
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

    /// Enqueues the op. `x` and `out` are `[T, N]`, and `scales` is `[T]`.
    ///
    /// # Errors
    ///
    /// If an operand has the wrong shape, an output overlaps another operand, or the launch fails.
    #[inline]
    pub fn run_into<T: Float>(
        self,
        queue: &impl Queue,
        x: &TensorRef<T>,
        out: &mut TensorRef<i8>,
        scales: &mut TensorRef<f32>,
    ) -> Result<()> {
        let [rows, columns] = axes("x", x)?;
        if columns == 0 {
            return Err(misshapen("x", "of at least one column", x));
        }
        check_shape("out", out, x.shape())?;
        check_shape("scales", scales, &[rows])?;
        check_single("live_rows", self.live_rows)?;
        check_single("flag", self.flag.as_deref())?;
        check_apart(
            [
                Operand::new("out", out),
                Operand::new("scales", scales),
                Operand::optional("flag", self.flag.as_deref()),
            ],
            [
                Operand::new("x", x),
                Operand::optional("live_rows", self.live_rows),
            ],
        )?;

        let (mut no_count, mut no_flag) = (None, None);
        // The forms have one signature, but each its own generated struct.
        macro_rules! args {
            ($kernel:ident) => {
                $kernel::Args {
                    rows: length("rows", rows)?,
                    n: length("columns", columns)?,
                    x_stride: stride(x),
                    out_stride: stride(out),
                    has_live: self.live_rows.is_some().into(),
                    has_flag: self.flag.is_some().into(),
                    x,
                    out,
                    scales,
                    live: (self.live_rows).unwrap_or_else(|| no_count.insert(TensorView::absent())),
                    flag: (self.flag).unwrap_or_else(|| no_flag.insert(TensorViewMut::absent())),
                }
            };
        }
        let cores = queue.cores().vector as usize;
        // While there is a core for each row, tiles of one row are the quickest.
        let tiled = quantize_tiled::Kernel::variants().find(|kernel| {
            let tile = kernel.constants();
            tile.cols >= columns && (tile.rows > 1 || rows <= cores || tile.cols > 2048)
        });
        // SAFETY: each program touches `n` columns of its own rows among the first `rows`, their
        // scales, and only the optional operands that are flagged.
        unsafe {
            match tiled {
                Some(kernel) => {
                    let blocks = cores.min(rows.div_ceil(kernel.constants().rows));
                    kernel.launch(queue, blocks, args!(quantize_tiled))
                }
                None => {
                    let kernel = quantize_streamed::Kernel::new()?;
                    kernel.launch(queue, cores.min(rows), args!(quantize_streamed))
                }
            }
        }
    }
}
