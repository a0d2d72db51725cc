//! The rotary embedding's builder, checks and launch.

#[cfg(feature = "testing")]
pub(super) mod testing;

use ascend_aot::extend::{Operand, axes, check_apart, check_shape, length, misshapen, stride};
use ascend_aot::{
    Error, Float, Heads, HeadsMut, Queue, Result, TensorRef, TensorView, TensorViewMut,
};

use super::cache::CacheShape;
use super::kernels::rope_cache;
use crate::Index;
use crate::checks::{check_eps, check_heads, check_single};

const MAX_HEAD_SIZE: usize = 256;

/// Rotates each head of `q` and `k` by its token's position, and writes `k` and `v` to the caches.
///
/// ```
/// use ascend_aot::bf16;
/// use ascend_aot_llm::RopeCache;
///
/// let stream = ascend_aot::Device::auto()?.stream()?;
/// let x = stream.upload_slice(&[1.0, 2.0].map(bf16::from_f32), &[1, 2])?;
/// let quarter_turn = stream.upload_slice(&[0.0, 1.0], &[1, 2])?;
/// let first = stream.upload_slice(&[0], &[1])?;
/// let (mut keys, mut values) = (stream.zeros(&[1, 16, 1, 2])?, stream.zeros(&[1, 16, 1, 2])?);
/// let mut q = stream.empty(&[1, 2])?;
///
/// RopeCache::new(&quarter_turn, &first, &first).run_into(
///     &stream,
///     [&x.heads(2)?; 3],
///     &mut q.heads_mut(2)?,
///     [&mut keys, &mut values],
/// )?;
/// assert_eq!(stream.download_vec(&q)?, [-2.0, 1.0].map(bf16::from_f32));
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing happens until a `run` method is called"]
pub struct RopeCache<'a, T: Float> {
    cos_sin: &'a TensorRef<f32>,
    positions: Words<'a>,
    slots: Words<'a>,
    interleaved: bool,
    norm: Option<([&'a TensorRef<T>; 2], f32)>,
    flag: Option<&'a mut TensorRef<i32>>,
}

/// Indices of either width. The kernel reads them as words, so that one variant serves all.
#[derive(Debug)]
struct Words<'a> {
    view: TensorView<'a, i32>,
    shape: &'a [usize],
    each: i32,
}

impl<'a> Words<'a> {
    #[inline]
    fn of<I: Index>(indices: &'a TensorRef<I>) -> Self {
        Self {
            // An index is a whole number of words, so the view never fails.
            view: indices.view_as().unwrap_or_else(|_| TensorView::absent()),
            shape: indices.shape(),
            each: (size_of::<I>() / size_of::<i32>()) as i32,
        }
    }
}

impl<'a, T: Float> RopeCache<'a, T> {
    /// A row of `cos_sin` `[P, R]` holds `R / 2` cosines and then as many sines. Token `t` turns by
    /// row `positions[t]`, and goes to row `slots[t]` of the caches. No two tokens share a slot.
    ///
    /// Slot -1 leaves the caches alone, and position -1 skips the token. So does any other index
    /// out of range, which also raises the [`flag`](Self::flag).
    #[inline]
    pub fn new(
        cos_sin: &'a TensorRef<f32>,
        positions: &'a TensorRef<impl Index>,
        slots: &'a TensorRef<impl Index>,
    ) -> Self {
        Self {
            cos_sin,
            positions: Words::of(positions),
            slots: Words::of(slots),
            interleaved: false,
            norm: None,
            flag: None,
        }
    }

    /// Pairs elements `2i` and `2i + 1`, rather than `i` and `i + R / 2`.
    #[inline]
    pub fn interleaved(mut self, interleaved: bool) -> Self {
        self.interleaved = interleaved;
        self
    }

    /// First applies RMSNorm to each head of `q` and of `k`, as Qwen3 does. The weights are `[D]`.
    #[inline]
    pub fn norm(
        mut self,
        q_weight: &'a TensorRef<T>,
        k_weight: &'a TensorRef<T>,
        eps: f32,
    ) -> Self {
        self.norm = Some(([q_weight, k_weight], eps));
        self
    }

    /// One element, which a bad index raises to 1. The caller clears it.
    #[inline]
    pub fn flag(mut self, flag: &'a mut TensorRef<i32>) -> Self {
        self.flag = Some(flag);
        self
    }

    /// Enqueues the op. `q` and `q_out` are `[T, Hq, D]`, `k` and `v` are `[T, Hkv, D]`, and the
    /// caches are `[pages, page, Hkv, D]`. `D` is at most 256.
    ///
    /// # Errors
    ///
    /// If an operand has the wrong shape, an output overlaps another operand, or the launch fails.
    #[inline]
    pub fn run_into(
        self,
        queue: &impl Queue,
        [q, k, v]: [&Heads<'_, T>; 3],
        q_out: &mut HeadsMut<'_, T>,
        [k_cache, v_cache]: [&mut TensorRef<T>; 2],
    ) -> Result<()> {
        let [tokens, q_heads, size] = q.shape();
        if !(2..=MAX_HEAD_SIZE).contains(&size) {
            let expected = format_args!("of heads of 2 to {MAX_HEAD_SIZE} elements");
            return Err(Error::invalid(
                "q",
                expected,
                format_args!("of shape {:?}", q.shape()),
            ));
        }
        let cache = CacheShape::of(k_cache, v_cache, size)?;
        check_heads("k", k.shape(), [tokens, cache.kv_heads, size])?;
        check_heads("v", v.shape(), [tokens, cache.kv_heads, size])?;
        check_heads("q_out", q_out.shape(), q.shape())?;
        let [table_rows, rotated] = self.check(tokens, size)?;
        let (q, k, v, q_out) = (q.matrix(), k.matrix(), v.matrix(), q_out.matrix_mut());
        let absent = TensorView::absent();
        let ([q_weight, k_weight], eps) = self.norm.unwrap_or(([&absent; 2], 0.0));
        check_apart(
            [
                Operand::new("q_out", q_out),
                Operand::new("k_cache", k_cache),
                Operand::new("v_cache", v_cache),
                Operand::optional("flag", self.flag.as_deref()),
            ],
            [
                Operand::new("q", q).or_same_as(q_out),
                Operand::new("k", k),
                Operand::new("v", v),
                Operand::new("cos_sin", self.cos_sin),
                Operand::new("positions", &self.positions.view),
                Operand::new("slots", &self.slots.view),
                Operand::new("q_weight", q_weight),
                Operand::new("k_weight", k_weight),
            ],
        )?;

        // Small tiles spread a few tokens over the cores.
        let cores = queue.cores().vector as usize;
        let is_few = tokens.saturating_mul(q_heads) <= 8 * cores;
        let kernel = rope_cache::Kernel::select(|tile| {
            tile.cols >= size && (is_few || tile.heads * tile.cols > 1024 || tile.cols == 64)
        })?;
        let tile = kernel.constants();
        let jobs = tokens
            * q_heads
                .div_ceil(tile.heads)
                .max(cache.kv_heads.div_ceil(tile.kv_heads));
        length("tiles", jobs)?;
        length("the words of `positions`", self.positions.view.len())?;
        length("the words of `slots`", self.slots.view.len())?;
        length("a token's elements", q.columns())?;
        let mut no_flag = TensorViewMut::absent();
        let args = rope_cache::Args {
            tokens: tokens as i32,
            q_heads: q_heads as i32,
            kv_heads: cache.kv_heads as i32,
            d: size as i32,
            r: rotated as i32,
            table_rows: length("the rows of `cos_sin`", table_rows)?,
            cache_rows: (cache.pages * cache.page) as i32,
            position_words: self.positions.each,
            slot_words: self.slots.each,
            q_stride: stride(q),
            k_stride: stride(k),
            v_stride: stride(v),
            out_stride: stride(q_out),
            table_stride: stride(self.cos_sin),
            eps,
            interleaved: self.interleaved.into(),
            has_weights: self.norm.is_some().into(),
            has_flag: self.flag.is_some().into(),
            q,
            k,
            v,
            positions: &self.positions.view,
            slots: &self.slots.view,
            cos_sin: self.cos_sin,
            qweight: q_weight,
            kweight: k_weight,
            qout: q_out,
            kcache: k_cache,
            vcache: v_cache,
            flag: self.flag.unwrap_or(&mut no_flag),
        };
        // SAFETY: the operands are checked, and the kernel checks each position and slot.
        unsafe { kernel.launch(queue, jobs.min(cores), args) }
    }

    /// Enqueues the op, with the result replacing `q`.
    ///
    /// # Errors
    ///
    /// As for [`run_into`](Self::run_into).
    #[inline]
    pub fn run_in_place(
        self,
        queue: &impl Queue,
        q: &mut HeadsMut<'_, T>,
        [k, v]: [&Heads<'_, T>; 2],
        caches: [&mut TensorRef<T>; 2],
    ) -> Result<()> {
        let [_, _, size] = q.shape();
        // SAFETY: the kernel reads a head before it writes it, and the view ends with this call.
        let before = unsafe { q.matrix().alias() };
        self.run_into(queue, [&before.heads(size)?, k, v], q, caches)
    }

    /// Checks the builder's own operands, and returns the table's shape.
    #[inline]
    fn check(&self, tokens: usize, size: usize) -> Result<[usize; 2]> {
        let [table_rows, rotated] = axes("cos_sin", self.cos_sin)?;
        if rotated % 2 != 0 || !(2..=size).contains(&rotated) {
            let expected =
                format_args!("of an even number of columns, from 2 to the head's {size}");
            return Err(misshapen("cos_sin", expected, self.cos_sin));
        }
        for (name, words) in [("positions", &self.positions), ("slots", &self.slots)] {
            if words.shape != [tokens] {
                let found = format_args!("of shape {:?}", words.shape);
                return Err(Error::invalid(
                    name,
                    format_args!("of shape [{tokens}]"),
                    found,
                ));
            }
        }
        if let Some(([q_weight, k_weight], eps)) = self.norm {
            check_shape("q_weight", q_weight, &[size])?;
            check_shape("k_weight", k_weight, &[size])?;
            check_eps(eps)?;
        }
        check_single("flag", self.flag.as_deref())?;
        Ok([table_rows, rotated])
    }
}
