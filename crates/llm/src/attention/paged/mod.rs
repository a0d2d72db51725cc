//! Attention's builder and checks.

#[cfg(feature = "testing")]
mod cases;
mod launch;
#[cfg(feature = "testing")]
pub(super) mod testing;

use ascend_aot::extend::{Operand, axes, check_apart, check_shape, length, misshapen};
use ascend_aot::{Error, Float, Heads, HeadsMut, Queue, Result, TensorRef, TensorViewMut};

use super::cache::CacheShape;
use crate::checks::{check_heads, check_single};
use launch::Call;

const MAX_HEAD_SIZE: usize = 128;
const MAX_GROUP: usize = 16;
const PAGE_STEP: usize = 16;
const MAX_PAGE: usize = 256;

/// Causal attention over a paged cache, for decode and prefill.
///
/// A sequence's queries are its last positions, and their keys and values are already in the
/// caches. Head `h` uses key head `h / (Hq / Hkv)`.
///
/// ```
/// use ascend_aot::bf16;
/// use ascend_aot_llm::Attention;
///
/// let stream = ascend_aot::Device::auto()?.stream()?;
/// let rows: Vec<_> = (0..16 * 64).map(|at| bf16::from_f32((at / 64) as f32)).collect();
/// let (keys, values) = (stream.zeros(&[1, 16, 1, 64])?, stream.upload_slice(&rows, &[1, 16, 1, 64])?);
/// let (table, length) = (stream.upload_slice(&[0], &[1, 1])?, stream.upload_slice(&[3], &[1])?);
/// let (q, mut out) = (stream.zeros(&[1, 64])?, stream.empty(&[1, 64])?);
///
/// Attention::new(&table, &length).run_into(
///     &stream,
///     &q.heads(64)?,
///     [&keys, &values],
///     &mut out.heads_mut(64)?,
/// )?;
/// // Equal scores give the mean of the first three values.
/// assert_eq!(stream.download_vec(&out)?, [bf16::ONE; 64]);
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing happens until `run_into` is called"]
pub struct Attention<'a> {
    block_tables: &'a TensorRef<i32>,
    kv_lengths: &'a TensorRef<i32>,
    q_starts: Option<&'a TensorRef<i32>>,
    scale: Option<f32>,
    window: Option<usize>,
    flag: Option<&'a mut TensorRef<i32>>,
}

impl<'a> Attention<'a> {
    /// Decode: each of `B` sequences has one query. `block_tables` is `[B, max pages]`, and
    /// `kv_lengths` `[B]` counts each sequence's keys, those of its queries included.
    ///
    /// A length of 0 or -1 gives zeros. So does any other length or needed page out of range,
    /// which also raises the [`flag`](Self::flag).
    #[inline]
    pub fn new(block_tables: &'a TensorRef<i32>, kv_lengths: &'a TensorRef<i32>) -> Self {
        Self {
            block_tables,
            kv_lengths,
            q_starts: None,
            scale: None,
            window: None,
            flag: None,
        }
    }

    /// Prefill, or a mix: sequence `b` has the tokens `q_starts[b]..q_starts[b + 1]`. Tokens that
    /// belong to no sequence get zeros.
    #[inline]
    pub fn q_starts(mut self, q_starts: &'a TensorRef<i32>) -> Self {
        self.q_starts = Some(q_starts);
        self
    }

    /// What multiplies the scores: positive and finite. The default is `1 / sqrt(D)`.
    #[inline]
    pub fn scale(mut self, scale: f32) -> Self {
        self.scale = Some(scale);
        self
    }

    /// Each query sees only the last `window` positions, its own included.
    #[inline]
    pub fn window(mut self, window: usize) -> Self {
        self.window = Some(window);
        self
    }

    /// One element, which a bad index or length raises to 1. The caller clears it.
    #[inline]
    pub fn flag(mut self, flag: &'a mut TensorRef<i32>) -> Self {
        self.flag = Some(flag);
        self
    }

    /// Enqueues the op. `q` and `out` are `[T, Hq, D]`, and the caches `[pages, page, Hkv, D]`.
    ///
    /// `D` is a multiple of 16 up to 128, `page` a multiple of 16 up to 256, and `Hq / Hkv` a
    /// whole number up to 16.
    ///
    /// # Errors
    ///
    /// If an operand has the wrong shape, an option is out of range, an output overlaps another
    /// operand, or a launch fails.
    #[inline]
    pub fn run_into<T: Float>(
        self,
        queue: &impl Queue,
        q: &Heads<'_, T>,
        [k_cache, v_cache]: [&TensorRef<T>; 2],
        out: &mut HeadsMut<'_, T>,
    ) -> Result<()> {
        let [tokens, heads, size] = q.shape();
        let cache = check_heads_and_pages(q.shape(), k_cache, v_cache)?;
        check_heads("out", out.shape(), q.shape())?;
        let [sequences, max_pages] = axes("block_tables", self.block_tables)?;
        check_shape("kv_lengths", self.kv_lengths, &[sequences])?;
        match self.q_starts {
            Some(_) if sequences == 0 && tokens > 0 => {
                return Err(misshapen(
                    "block_tables",
                    "of at least one sequence",
                    self.block_tables,
                ));
            }
            Some(q_starts) => check_shape("q_starts", q_starts, &[sequences + 1])?,
            None => check_heads("q", q.shape(), [sequences, heads, size])?,
        }
        check_single("flag", self.flag.as_deref())?;
        let scale = self.scale.unwrap_or_else(|| (size as f32).sqrt().recip());
        if !(scale > 0.0 && scale.is_finite()) {
            return Err(Error::invalid("scale", "positive and finite", scale));
        }
        if self.window == Some(0) {
            return Err(Error::invalid("window", "at least 1", 0));
        }
        let (q, out) = (q.matrix(), out.matrix_mut());
        check_apart(
            [
                Operand::new("out", out),
                Operand::optional("flag", self.flag.as_deref()),
            ],
            [
                Operand::new("q", q),
                Operand::new("k_cache", k_cache),
                Operand::new("v_cache", v_cache),
                Operand::new("block_tables", self.block_tables),
                Operand::new("kv_lengths", self.kv_lengths),
                Operand::optional("q_starts", self.q_starts),
            ],
        )?;
        length("tokens * heads", tokens * heads)?;
        length("sequences", sequences)?;
        length("a token's elements", q.columns())?;
        let capacity = length("max pages * page", max_pages.saturating_mul(cache.page))?;

        let mut no_flag = TensorViewMut::absent();
        let call = Call {
            q,
            caches: [k_cache, v_cache],
            tables: self.block_tables,
            lengths: self.kv_lengths,
            out,
            has_flag: self.flag.is_some(),
            flag: self.flag.unwrap_or(&mut no_flag),
            cache,
            heads,
            size,
            capacity,
            window: self
                .window
                .map_or(capacity, |window| window.min(capacity as usize) as i32),
            scale,
        };
        // SAFETY: the operands are checked, and the sizes are theirs.
        unsafe {
            match self.q_starts {
                Some(q_starts) => call.prefill(queue, q_starts),
                None => call.decode(queue),
            }
        }
    }
}

#[inline]
fn check_heads_and_pages<T>(
    q: [usize; 3],
    k_cache: &TensorRef<T>,
    v_cache: &TensorRef<T>,
) -> Result<CacheShape> {
    let [_, heads, size] = q;
    let refuse_q = |expected| {
        Err(Error::invalid(
            "q",
            expected,
            format_args!("of shape {q:?}"),
        ))
    };
    if size % 16 != 0 || !(1..=MAX_HEAD_SIZE).contains(&size) {
        return refuse_q(format!(
            "of heads whose size is a multiple of 16 up to {MAX_HEAD_SIZE}"
        ));
    }
    let cache = CacheShape::of(k_cache, v_cache, size)?;
    let kv_heads = cache.kv_heads;
    if heads % kv_heads != 0 || !(1..=MAX_GROUP).contains(&(heads / kv_heads)) {
        return refuse_q(format!(
            "of 1 to {MAX_GROUP} times the caches' {kv_heads} heads"
        ));
    }
    if cache.page % PAGE_STEP != 0 || cache.page > MAX_PAGE {
        let expected = format_args!("of pages that are a multiple of {PAGE_STEP} up to {MAX_PAGE}");
        return Err(misshapen("k_cache", expected, k_cache));
    }
    Ok(cache)
}
