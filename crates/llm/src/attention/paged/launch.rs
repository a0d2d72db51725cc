//! Attention's launches. They follow from capacities alone, so a graph serves any lengths.

use ascend_aot::extend::{Scratch, length, stride};
use ascend_aot::{Float, Queue, Result, TensorRef};

use crate::attention::cache::CacheShape;
use crate::attention::kernels::{attention_decode, attention_merge, attention_prefill};

/// What starting a job costs, and what the merge does, as a number of keys.
const JOB_KEYS: usize = 192;
const MERGE_KEYS: usize = 256;

/// A call whose operands are checked.
pub(super) struct Call<'a, T> {
    pub(super) q: &'a TensorRef<T>,
    pub(super) caches: [&'a TensorRef<T>; 2],
    pub(super) tables: &'a TensorRef<i32>,
    pub(super) lengths: &'a TensorRef<i32>,
    pub(super) out: &'a mut TensorRef<T>,
    pub(super) flag: &'a mut TensorRef<i32>,
    pub(super) has_flag: bool,
    pub(super) cache: CacheShape,
    pub(super) heads: usize,
    pub(super) size: usize,
    pub(super) capacity: i32,
    pub(super) window: i32,
    pub(super) scale: f32,
}

/// The arguments that both kernels have, in the struct of either, and then its own.
macro_rules! args {
    ($call:ident, $tile:ident, $kernel:ident { $($own:tt)* }) => {
        $kernel::Args {
            sequences: $call.lengths.len() as i32,
            kv_heads: $call.cache.kv_heads as i32,
            group: ($call.heads / $call.cache.kv_heads) as i32,
            d: $call.size as i32,
            page: $call.cache.page as i32,
            run: run($call.cache.page, $tile.keys) as i32,
            pages: $call.cache.pages as i32,
            capacity: $call.capacity,
            window: $call.window,
            q_stride: stride($call.q),
            out_stride: stride($call.out),
            table_stride: stride($call.tables),
            scale: $call.scale,
            has_flag: $call.has_flag.into(),
            q: $call.q,
            k: $call.caches[0],
            v: $call.caches[1],
            tables: $call.tables,
            lengths: $call.lengths,
            out: $call.out,
            flag: $call.flag,
            $($own)*
        }
    };
}

impl<T: Float> Call<'_, T> {
    /// # Safety
    ///
    /// The sizes are those of the operands, and `q` has a token for each sequence.
    #[inline]
    pub(super) unsafe fn decode(self, queue: &impl Queue) -> Result<()> {
        let (kernel, merge) = (
            attention_decode::Kernel::select(|tile| tile.dim >= self.size)?,
            attention_merge::Kernel::new()?,
        );
        let (tile, cores) = (kernel.constants(), queue.cores());
        let sequences = self.lengths.len();
        let pairs = sequences * self.cache.kv_heads;
        let most = merge.constants().splits;
        let splits = splits(pairs, self.window as usize, cores.cube as usize, most);
        let blocks = (pairs * splits).min(cores.cube as usize);
        let merged = if splits > 1 {
            sequences * self.heads
        } else {
            0
        };
        length("the partial results' elements", merged * splits * self.size)?;

        let mut parts = Scratch::new(queue, &[merged * splits, self.size])?;
        let mut logs = Scratch::new(queue, &[merged * splits])?;
        let mut scores = Scratch::new(queue, &[blocks, 2 * tile.rows * tile.chunk])?;
        let mut weights = Scratch::new(queue, &[blocks, tile.rows * tile.chunk])?;
        let args = args!(
            self,
            tile,
            attention_decode {
                parts: &mut parts,
                logs: &mut logs,
                scores: &mut scores,
                weights: &mut weights,
                splits: splits as i32,
            }
        );
        // SAFETY: the kernel checks each length and page, and each program has its own scratch.
        unsafe { kernel.launch(queue, blocks, args) }?;
        let args = attention_merge::Args {
            parts: &parts,
            logs: &logs,
            out_stride: stride(self.out),
            out: self.out,
            sequences: sequences as i32,
            heads: self.heads as i32,
            d: self.size as i32,
            splits: splits as i32,
        };
        // SAFETY: with several splits, the first launch has written every part. With one, the grid
        // is empty.
        unsafe { merge.launch(queue, merged.min(cores.vector as usize), args) }
    }

    /// # Safety
    ///
    /// The sizes are those of the operands, and `starts` has one more element than the sequences.
    #[inline]
    pub(super) unsafe fn prefill(self, queue: &impl Queue, starts: &TensorRef<i32>) -> Result<()> {
        let kernel = attention_prefill::Kernel::new()?;
        let (tile, tokens) = (kernel.constants(), self.q.rows());
        let blocks = (tokens * self.heads).min(queue.cores().cube as usize);
        let mut scores = Scratch::new(queue, &[blocks, 2 * tile.rows * tile.chunk])?;
        let mut weights = Scratch::new(queue, &[blocks, tile.rows * tile.chunk])?;
        let args = args!(
            self,
            tile,
            attention_prefill {
                starts,
                scores: &mut scores,
                weights: &mut weights,
                tokens: tokens as i32,
            }
        );
        // SAFETY: the kernel checks each start, length and page, and each program has its own
        // scratch.
        unsafe { kernel.launch(queue, blocks, args) }
    }
}

/// Into how many parts to cut the `keys` of each of `pairs`, so that all cores finish together.
#[inline]
fn splits(pairs: usize, keys: usize, cores: usize, most: usize) -> usize {
    let (mut left, mut right) = (pairs.max(1), cores.max(1));
    while right > 0 {
        (left, right) = (right, left % right);
    }
    let cost = |splits: usize| {
        let rounds = (pairs * splits).div_ceil(cores.max(1));
        rounds * (keys / splits + JOB_KEYS) + if splits > 1 { MERGE_KEYS } else { 0 }
    };
    let candidates = [1, cores / pairs.max(1), cores / left].map(|splits| splits.clamp(1, most));
    candidates
        .into_iter()
        .min_by_key(|&splits| cost(splits))
        .unwrap_or(1)
}

/// The keys in one load: no more than `most`, and a divisor of the page, a multiple of 16.
#[inline]
fn run(page: usize, most: usize) -> usize {
    page / page.div_ceil(most).next_power_of_two()
}
