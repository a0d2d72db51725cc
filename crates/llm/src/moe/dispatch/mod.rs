//! Sorting a step's (token, choice) pairs by expert.

#[cfg(feature = "testing")]
pub(super) mod testing;

use ascend_aot::extend::{
    Operand, Scratch, axes, check_apart, check_contiguous, check_shape, length, misshapen,
};
use ascend_aot::{Error, Queue, Result, TensorRef, TensorViewMut};

use super::count_within;
use super::kernels::{moe_merge, moe_sort};
use crate::checks::check_single;

/// One less than the bins that `moe_merge` has room for.
const MAX_EXPERTS: usize = 1024;
/// A token's pairs fit the smallest chunk.
const MAX_TOP_K: usize = 128;

/// A stable sort of the (token, choice) pairs by expert, which gives each pair a row.
///
/// ```
/// use ascend_aot_llm::MoeDispatch;
///
/// let stream = ascend_aot::Device::auto()?.stream()?;
/// let experts = stream.upload_slice(&[1, 0, 0, 2], &[2, 2])?;
/// let (mut offsets, mut sources) = (stream.empty(&[4])?, stream.empty(&[4])?);
/// let mut positions = stream.empty(&[2, 2])?;
/// MoeDispatch::new(3).run_into(&stream, &experts, &mut offsets, &mut sources, &mut positions)?;
/// assert_eq!(stream.download_vec(&offsets)?, [0, 2, 3, 4]);
/// assert_eq!(stream.download_vec(&sources)?, [0, 1, 0, 1]);
/// assert_eq!(stream.download_vec(&positions)?, [2, 0, 1, 3]);
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing happens until `run_into` is called"]
pub struct MoeDispatch<'a> {
    num_experts: usize,
    first_expert: Option<usize>,
    flag: Option<&'a mut TensorRef<i32>>,
}

impl<'a> MoeDispatch<'a> {
    /// For a model with this many experts in a layer, at most 1024.
    pub fn new(num_experts: usize) -> Self {
        Self {
            num_experts,
            first_expert: None,
            flag: None,
        }
    }

    /// For a card that holds only the `L` experts from this one on, where `offsets` has `L + 1`
    /// entries. The other experts' pairs get no row.
    pub fn first_expert(mut self, first_expert: usize) -> Self {
        self.first_expert = Some(first_expert);
        self
    }

    /// One element, which an id that is neither an expert's nor -1 raises to 1.
    pub fn flag(mut self, flag: &'a mut TensorRef<i32>) -> Self {
        self.flag = Some(flag);
        self
    }

    /// Enqueues the op on `experts`, which is `[T, K]`. All four tensors are contiguous.
    ///
    /// Expert `e` gets the rows `offsets[e]..offsets[e + 1]`. `sources` is `[T * K]`: each row's
    /// token, then -1. `positions` is `[T, K]`: each pair's row, or -1. With no tokens nothing is
    /// written, not even `offsets`.
    ///
    /// # Errors
    ///
    /// If an operand has the wrong shape, `K` is over 128, an output overlaps another operand, or
    /// a launch fails.
    #[inline]
    pub fn run_into(
        self,
        queue: &impl Queue,
        experts: &TensorRef<i32>,
        offsets: &mut TensorRef<i32>,
        sources: &mut TensorRef<i32>,
        positions: &mut TensorRef<i32>,
    ) -> Result<()> {
        let rows = Rows {
            offsets,
            sources,
            positions,
        };
        let plan = self.plan(queue, experts, &rows)?;
        // SAFETY: the plan is for these operands.
        unsafe { plan.launch(queue, experts, rows, self.flag) }
    }

    /// Checks the operands, and takes the scratch memory.
    #[inline]
    pub(super) fn plan<'q>(
        &self,
        queue: &'q impl Queue,
        experts: &TensorRef<i32>,
        rows: &Rows<'_>,
    ) -> Result<Plan<'q>> {
        let [tokens, top_k] = axes("experts", experts)?;
        let e = count_within("num_experts", self.num_experts, 1..=MAX_EXPERTS)?;
        let k = count_within("top_k", top_k, 1..=MAX_TOP_K)?;
        length("tokens * top_k", experts.len())?;
        let local = self.local_experts(rows.offsets)?;
        check_shape("sources", rows.sources, &[experts.len()])?;
        check_shape("positions", rows.positions, &[tokens, top_k])?;
        check_contiguous("experts", experts)?;
        check_contiguous("positions", rows.positions)?;
        let flag = self.flag.as_deref();
        check_single("flag", flag)?;
        let [offsets, sources, positions] = rows.operands();
        check_apart(
            [offsets, sources, positions, Operand::optional("flag", flag)],
            [Operand::new("experts", experts)],
        )?;

        let merge = moe_merge::Kernel::new()?;
        let chunk_pairs = experts.len().min(merge.constants().pairs);
        let sort = moe_sort::Kernel::select(|tile| tile.pairs >= chunk_pairs)?;
        let chunks = tokens.div_ceil(sort.constants().pairs / top_k);
        let jobs = chunks * (2 + (local + 1).div_ceil(sort.constants().counted));
        let merge = if chunks > 1 {
            let words = chunks * (local + 1) + 2 * experts.len();
            length("the words of scratch memory", words)?;
            Some((merge, Scratch::new(queue, &[words])?))
        } else {
            None
        };
        Ok(Plan {
            sort,
            blocks: jobs.min(queue.cores().vector as usize),
            merge,
            tokens: tokens as i32,
            k,
            e,
            first: self.first_expert.unwrap_or(0) as i32,
            l: local as i32,
        })
    }

    #[inline]
    fn local_experts(&self, offsets: &TensorRef<i32>) -> Result<usize> {
        let Some(first) = self.first_expert else {
            check_shape("offsets", offsets, &[self.num_experts + 1])?;
            return Ok(self.num_experts);
        };
        if first >= self.num_experts {
            let expected = format_args!("below the {} experts", self.num_experts);
            return Err(Error::invalid("first_expert", expected, first));
        }
        let ([entries], left) = (axes("offsets", offsets)?, self.num_experts - first);
        if !(2..=left + 1).contains(&entries) {
            let expected = format_args!(
                "one longer than the local experts, which are 1 to {left} from expert {first} on"
            );
            return Err(misshapen("offsets", expected, offsets));
        }
        Ok(entries - 1)
    }
}

/// What a dispatch writes.
#[derive(Debug)]
pub(super) struct Rows<'a> {
    pub(super) offsets: &'a mut TensorRef<i32>,
    pub(super) sources: &'a mut TensorRef<i32>,
    pub(super) positions: &'a mut TensorRef<i32>,
}

impl Rows<'_> {
    #[inline]
    pub(super) fn operands(&self) -> [Operand<'_>; 3] {
        [
            Operand::new("offsets", self.offsets),
            Operand::new("sources", self.sources),
            Operand::new("positions", self.positions),
        ]
    }
}

pub(super) struct Plan<'q> {
    sort: moe_sort::Kernel,
    pub(super) blocks: usize,
    /// If there are several chunks, with room for the sources, positions and offsets of each.
    merge: Option<(moe_merge::Kernel, Scratch<'q, i32>)>,
    tokens: i32,
    k: i32,
    e: i32,
    pub(super) first: i32,
    pub(super) l: i32,
}

impl Plan<'_> {
    /// # Safety
    ///
    /// The operands are those that it was planned for.
    #[inline]
    pub(super) unsafe fn launch(
        self,
        queue: &impl Queue,
        experts: &TensorRef<i32>,
        rows: Rows<'_>,
        flag: Option<&mut TensorRef<i32>>,
    ) -> Result<()> {
        let (tokens, k, first, l) = (self.tokens, self.k, self.first, self.l);
        let sort = |into: Rows<'_>| {
            let mut no_flag = TensorViewMut::absent();
            let args = moe_sort::Args {
                experts,
                offsets: into.offsets,
                sources: into.sources,
                positions: into.positions,
                has_flag: flag.is_some().into(),
                flag: flag.unwrap_or(&mut no_flag),
                tokens,
                k,
                e: self.e,
                first,
                l,
            };
            // SAFETY: each job writes its own part of its chunk's pairs or `l + 1` offsets, which
            // `into` has room for. No address depends on an id.
            unsafe { self.sort.launch(queue, self.blocks, args) }
        };
        let Some((merge, mut scratch)) = self.merge else {
            return sort(rows);
        };

        let (mut pairs, mut offsets) = scratch.split_at_mut(2 * experts.len())?;
        let (mut sources, mut positions) = pairs.split_at_mut(experts.len())?;
        sort(Rows {
            offsets: &mut offsets,
            sources: &mut sources,
            positions: &mut positions,
        })?;
        let args = moe_merge::Args {
            experts,
            chunk_offsets: &offsets,
            chunk_sources: &sources,
            chunk_positions: &positions,
            offsets: rows.offsets,
            sources: rows.sources,
            positions: rows.positions,
            tokens,
            k,
            first,
            l,
        };
        // SAFETY: the chunks are of the kernel's size, and their offsets, which `moe_sort` has just
        // written, share out the `tokens * k` rows.
        unsafe { merge.launch(queue, queue.cores().vector as usize, args) }
    }
}
