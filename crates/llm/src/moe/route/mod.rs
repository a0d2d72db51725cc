//! Picking each token's experts.

#[cfg(feature = "testing")]
pub(super) mod testing;

use ascend_aot::extend::{
    Operand, axes, check_apart, check_contiguous, check_shape, length, misshapen, stride,
};
use ascend_aot::{Error, Float, Queue, Result, TensorRef, TensorView, TensorViewMut};

use super::dispatch::Rows;
use super::kernels::moe_route;
use super::{MoeDispatch, count_within};

const MAX_EXPERTS: usize = 512;
const MAX_TOP_K: usize = 16;

/// How a router's logits become scores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scoring {
    /// A softmax over all the experts.
    #[default]
    Softmax,
    /// A sigmoid of each logit.
    Sigmoid,
}

/// Picks each token's `K` best experts, best first, and weighs them by their scores.
///
/// A tie goes to the lower id. The ids are distinct and in range whatever the logits hold: NaN
/// counts as the lowest.
///
/// ```
/// use ascend_aot_llm::MoeRoute;
///
/// let stream = ascend_aot::Device::auto()?.stream()?;
/// let logits = stream.upload_slice(&[0.0_f32, 3.0, -1.0, 3.0], &[1, 4])?;
/// let (mut weights, mut experts) = (stream.empty(&[1, 2])?, stream.empty(&[1, 2])?);
/// MoeRoute::new().run_into(&stream, &logits, &mut weights, &mut experts)?;
/// assert_eq!(stream.download_vec(&experts)?, [1, 3]);
/// assert_eq!(stream.download_vec(&weights)?, [0.5, 0.5]);
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing happens until `run_into` is called"]
pub struct MoeRoute<'a> {
    scoring: Scoring,
    renormalize: bool,
    bias: Option<&'a TensorRef<f32>>,
    groups: Option<[usize; 2]>,
    scale: f32,
    dispatch: Option<(usize, Rows<'a>)>,
}

impl Default for MoeRoute<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a> MoeRoute<'a> {
    /// With softmax scores, and weights that sum to 1.
    pub fn new() -> Self {
        Self {
            scoring: Scoring::Softmax,
            renormalize: true,
            bias: None,
            groups: None,
            scale: 1.0,
            dispatch: None,
        }
    }

    /// How the logits become scores.
    pub fn scoring(self, scoring: Scoring) -> Self {
        Self { scoring, ..self }
    }

    /// Whether a token's weights are divided by their sum.
    pub fn renormalize(mut self, renormalize: bool) -> Self {
        self.renormalize = renormalize;
        self
    }

    /// `[E]`, added to the scores to pick the experts, but not to weigh them.
    pub fn bias(mut self, bias: &'a TensorRef<f32>) -> Self {
        self.bias = Some(bias);
        self
    }

    /// Splits the experts into `groups` of neighbours, and picks only from the `top_groups` whose
    /// two best have the largest sums, as DeepSeek-V3 does.
    pub fn groups(mut self, groups: usize, top_groups: usize) -> Self {
        self.groups = Some([groups, top_groups]);
        self
    }

    /// Multiplies the weights, last of all.
    pub fn scale(self, scale: f32) -> Self {
        Self { scale, ..self }
    }

    /// Also does what [`MoeDispatch`] would, for the experts from `first_expert` on. For one token
    /// that takes no second launch.
    pub fn dispatch(
        mut self,
        first_expert: usize,
        offsets: &'a mut TensorRef<i32>,
        sources: &'a mut TensorRef<i32>,
        positions: &'a mut TensorRef<i32>,
    ) -> Self {
        let rows = Rows {
            offsets,
            sources,
            positions,
        };
        self.dispatch = Some((first_expert, rows));
        self
    }

    /// Enqueues the op on `logits`, which is `[T, E]`, and may be f32 without the `f32` feature.
    /// `weights` and `experts` are `[T, K]` and contiguous.
    ///
    /// # Errors
    ///
    /// If an operand has the wrong shape, `E` is over 512, `K` is over 16 or over the experts that
    /// are open, the groups are uneven, an output overlaps another operand, or a launch fails.
    #[inline]
    pub fn run_into<T: Float>(
        self,
        queue: &impl Queue,
        logits: &TensorRef<T>,
        weights: &mut TensorRef<f32>,
        experts: &mut TensorRef<i32>,
    ) -> Result<()> {
        let [tokens, num_experts, top_k] = self.check(logits, weights, experts)?;
        let cores = queue.cores().vector as usize;
        let kernel = moe_route::Kernel::<T>::select(|tile| {
            tile.cols >= num_experts && (tile.rows == 1) == (tokens <= cores)
        })?;
        let blocks = tokens.div_ceil(kernel.constants().rows).min(cores);
        let mut dispatch = match self.dispatch {
            Some((first, rows)) => {
                let op = MoeDispatch::new(num_experts).first_expert(first);
                Some((op.plan(queue, experts, &rows)?, rows))
            }
            None => None,
        };

        let [offsets, sources, positions] = &mut [(); 3].map(|()| TensorViewMut::absent());
        let (first, l, rows) = match dispatch.as_mut().filter(|_| tokens == 1) {
            Some((plan, rows)) => {
                // The sort gets an empty grid, by which a dry run still learns of it.
                plan.blocks = 0;
                let rows = Rows {
                    offsets: rows.offsets,
                    sources: rows.sources,
                    positions: rows.positions,
                };
                (plan.first, plan.l, rows)
            }
            None => {
                let absent = Rows {
                    offsets,
                    sources,
                    positions,
                };
                (0, 0, absent)
            }
        };
        let [groups, top_groups] = self.groups.unwrap_or_default().map(|count| count as i32);
        let no_bias = TensorView::absent();
        let args = moe_route::Args {
            logits,
            bias: self.bias.unwrap_or(&no_bias),
            weights,
            experts,
            offsets: rows.offsets,
            sources: rows.sources,
            positions: rows.positions,
            tokens: tokens as i32,
            e: num_experts as i32,
            k: top_k as i32,
            logits_stride: stride(logits),
            sigmoid: (self.scoring == Scoring::Sigmoid).into(),
            renormalize: self.renormalize.into(),
            has_bias: self.bias.is_some().into(),
            groups,
            top_groups,
            scale: self.scale,
            first,
            l,
        };
        // SAFETY: the operands are checked, the tile holds a row of logits, and each program
        // writes its own tokens' rows. No address in global memory depends on a logit.
        unsafe { kernel.launch(queue, blocks, args) }?;
        match dispatch {
            // SAFETY: the plan is for these operands.
            Some((plan, rows)) => unsafe { plan.launch(queue, experts, rows, None) },
            None => Ok(()),
        }
    }

    /// Gives `T`, `E` and `K`.
    #[inline]
    fn check<T>(
        &self,
        logits: &TensorRef<T>,
        weights: &TensorRef<f32>,
        experts: &TensorRef<i32>,
    ) -> Result<[usize; 3]> {
        let ([tokens, num_experts], [_, top_k]) =
            (axes("logits", logits)?, axes("experts", experts)?);
        length("tokens", tokens)?;
        if !(1..=MAX_EXPERTS).contains(&num_experts) {
            let expected = format_args!("of 1 to {MAX_EXPERTS} columns, one for each expert");
            return Err(misshapen("logits", expected, logits));
        }
        let open = self.open_experts(num_experts)?;
        count_within("top_k", top_k, 1..=open.min(MAX_TOP_K))?;
        check_shape("experts", experts, &[tokens, top_k])?;
        check_shape("weights", weights, &[tokens, top_k])?;
        check_contiguous("experts", experts)?;
        check_contiguous("weights", weights)?;
        if let Some(bias) = self.bias {
            check_shape("bias", bias, &[num_experts])?;
        }
        if !self.scale.is_finite() {
            return Err(Error::invalid("scale", "finite", self.scale));
        }
        let [offsets, sources, positions] = match &self.dispatch {
            Some((_, rows)) => rows.operands(),
            None => [Operand::optional::<i32>("", None); 3],
        };
        let picks = [
            Operand::new("weights", weights),
            Operand::new("experts", experts),
        ];
        check_apart(
            [picks[0], picks[1], offsets, sources, positions],
            [
                Operand::new("logits", logits),
                Operand::optional("bias", self.bias),
            ],
        )?;
        Ok([tokens, num_experts, top_k])
    }

    /// How many experts a token can pick from.
    #[inline]
    fn open_experts(&self, num_experts: usize) -> Result<usize> {
        let Some([groups, top_groups]) = self.groups else {
            return Ok(num_experts);
        };
        if !num_experts.is_multiple_of(groups) || num_experts / groups < 2 {
            let expected =
                format_args!("a divisor of the {num_experts} experts that leaves two in a group");
            return Err(Error::invalid("groups", expected, groups));
        }
        count_within("top_groups", top_groups, 1..=groups)?;
        Ok(num_experts / groups * top_groups)
    }
}
