//! The decoder, as one function of a queue. It runs alike on a stream and in a capture.

use ascend_aot::collective::{Communicator, Reduction};
use ascend_aot::extend::Scratch;
use ascend_aot::ops::{Matmul, Reorder};
use ascend_aot::{Float, Label, Queue, Result, Tensor, TensorRef};
use ascend_aot_llm::{
    Attention, GroupedMatmul, GroupedMatmulInt8, MatmulInt8, MoeCombine, MoeRoute, Quantize,
    RmsNorm, RopeCache, SwiGlu,
};

use crate::config::Config;
use crate::weights::{Layer, Linear, Weights};

pub struct Model<'a, T: Float> {
    pub config: &'a Config,
    pub weights: Weights<T>,
    pub rotary_table: Tensor<f32>,
    /// Each sequence's pages.
    pub block_tables: Tensor<i32>,
    /// The other cards, if there are any.
    pub group: Option<&'a Communicator>,
}

/// What changes from step to step. All of it is read on the device, and -1 is padding.
pub struct Step {
    pub tokens: Tensor<i32>,
    pub positions: Tensor<i32>,
    pub slots: Tensor<i32>,
    pub lengths: Tensor<i32>,
    /// In prefill: where each sequence's tokens start, and which token's logits each wants.
    pub ragged: Option<[Tensor<i32>; 2]>,
}

impl<T: Float> Model<'_, T> {
    /// `caches` has the keys and the values of each layer. Only the first card has `logits`.
    pub fn forward(
        &self,
        queue: &impl Queue,
        step: &Step,
        caches: &mut [[Tensor<T>; 2]],
        logits: Option<&mut TensorRef<f32>>,
    ) -> Result<()> {
        let (config, weights) = (self.config, &self.weights);
        let shape = [step.tokens.len(), config.hidden_size];
        let (mut x, mut residual) = (Scratch::new(queue, &shape)?, Scratch::new(queue, &shape)?);
        Reorder::on_device(&step.tokens).run_into(queue, &weights.embedding, &mut x)?;

        for (index, (layer, caches)) in weights.layers.iter().zip(caches).enumerate() {
            let _layer = Label::new(format_args!("layer {index}"));
            let mut first = self
                .norm(&layer.attention_norm)
                .residual_f32(&mut residual, index == 0);
            if index == 0 {
                first = first.x_scale(config.embedding_multiplier);
            }
            first.run_in_place(queue, &mut x)?;
            self.attend(queue, layer, step, caches, &mut x)?;
            self.norm(&layer.mlp_norm)
                .residual_f32(&mut residual, false)
                .run_in_place(queue, &mut x)?;
            match &layer.router {
                Some(router) => self.mix_experts(queue, layer, router, &mut x)?,
                None => self.feed_forward(queue, layer, &mut x)?,
            }
        }

        let (Some(logits), _label) = (logits, Label::new("logits")) else {
            return Ok(());
        };
        self.norm(&weights.norm)
            .residual_f32(&mut residual, false)
            .out_scale(config.logits_scaling.recip())
            .run_in_place(queue, &mut x)?;
        let (head, project) = (
            weights.head.as_ref().unwrap_or(&weights.embedding),
            Matmul::new().transpose_y(true),
        );
        let Some([_, wanted]) = &step.ragged else {
            return project.run_into_f32(queue, &x, head, logits);
        };
        let mut last = Scratch::new(queue, &[wanted.len(), config.hidden_size])?;
        Reorder::on_device(wanted).run_into(queue, &x, &mut last)?;
        project.run_into_f32(queue, &last, head, logits)
    }

    /// Each norm also adds the branch before it to the residual, which is in f32 for accuracy.
    fn norm<'n>(&self, weight: &'n TensorRef<T>) -> RmsNorm<'n, T> {
        RmsNorm::new(weight)
            .eps(self.config.rms_norm_eps)
            .x_scale(self.config.residual_multiplier)
    }

    fn attend(
        &self,
        queue: &impl Queue,
        layer: &Layer<T>,
        step: &Step,
        [keys, values]: &mut [Tensor<T>; 2],
        x: &mut TensorRef<T>,
    ) -> Result<()> {
        let (_label, share, size) = (
            Label::new("attention"),
            &self.weights.share,
            self.config.head_dim,
        );
        let (width, kv_width) = (share.heads.len() * size, share.kv_heads.len() * size);
        let mut qkv = Scratch::new(queue, &[x.rows(), width + 2 * kv_width])?;
        let mut mixed = Scratch::new(queue, &[x.rows(), width])?;
        layer.qkv.apply(queue, x, &mut qkv)?;
        let (mut q, kv) = qkv.split_columns_mut(width)?;
        let (k, v) = (kv.slice_columns(..kv_width)?, kv.slice_columns(kv_width..)?);

        let mut rope = RopeCache::new(&self.rotary_table, &step.positions, &step.slots);
        if let Some([q_weight, k_weight]) = &layer.qk_norm {
            rope = rope.norm(q_weight, k_weight, self.config.rms_norm_eps);
        }
        rope.run_in_place(
            queue,
            &mut q.heads_mut(size)?,
            [&k.heads(size)?, &v.heads(size)?],
            [keys, values],
        )?;

        let mut attention = Attention::new(&self.block_tables, &step.lengths);
        if let Some([starts, _]) = &step.ragged {
            attention = attention.q_starts(starts);
        }
        if let Some(scale) = self.config.attention_multiplier {
            attention = attention.scale(scale);
        }
        attention.run_into(
            queue,
            &q.heads(size)?,
            [keys, values],
            &mut mixed.heads_mut(size)?,
        )?;
        layer.output.apply(queue, &mixed, x)?;
        self.sum_over_cards(queue, x)
    }

    fn feed_forward(
        &self,
        queue: &impl Queue,
        layer: &Layer<T>,
        x: &mut TensorRef<T>,
    ) -> Result<()> {
        let (_label, inner) = (Label::new("mlp"), self.weights.share.columns.len());
        let mut gate_up = Scratch::new(queue, &[x.rows(), 2 * inner])?;
        let mut activated = Scratch::new(queue, &[x.rows(), inner])?;
        layer.gate_up.apply(queue, x, &mut gate_up)?;
        SwiGlu::new().run_into(queue, &gate_up, &mut activated)?;
        layer.down.apply(queue, &activated, x)?;
        self.sum_over_cards(queue, x)
    }

    /// Every card routes every token, and computes the rows of its own experts.
    fn mix_experts(
        &self,
        queue: &impl Queue,
        layer: &Layer<T>,
        router: &TensorRef<T>,
        x: &mut TensorRef<T>,
    ) -> Result<()> {
        let (_label, config, own) = (
            Label::new("experts"),
            self.config,
            &self.weights.share.experts,
        );
        let (picks, inner) = (
            [x.rows(), config.num_experts_per_tok],
            config.moe_intermediate_size,
        );
        let rows = picks[0] * picks[1];
        let mut logits = Scratch::new(queue, &[x.rows(), config.num_experts])?;
        let (mut weights, mut experts) =
            (Scratch::new(queue, &picks)?, Scratch::new(queue, &picks)?);
        let mut offsets = Scratch::new(queue, &[own.len() + 1])?;
        let (mut sources, mut positions) =
            (Scratch::new(queue, &[rows])?, Scratch::new(queue, &picks)?);
        Matmul::new()
            .transpose_y(true)
            .run_into_f32(queue, x, router, &mut logits)?;
        MoeRoute::new()
            .renormalize(config.norm_topk_prob)
            .dispatch(own.start, &mut offsets, &mut sources, &mut positions)
            .run_into(queue, &logits, &mut weights, &mut experts)?;

        let mut gate_up = Scratch::new(queue, &[rows, 2 * inner])?;
        let mut activated = Scratch::new(queue, &[rows, inner])?;
        let mut results = Scratch::new(queue, &[rows, config.hidden_size])?;
        layer
            .gate_up
            .apply_grouped(queue, x, Some(&sources), &offsets, &mut gate_up)?;
        SwiGlu::new().live_rows(&offsets.at(own.len())?).run_into(
            queue,
            &gate_up,
            &mut activated,
        )?;
        layer
            .down
            .apply_grouped(queue, &activated, None, &offsets, &mut results)?;
        MoeCombine::new().run_into(queue, &results, &positions, &weights, x)?;
        self.sum_over_cards(queue, x)
    }

    fn sum_over_cards(&self, queue: &impl Queue, x: &mut TensorRef<T>) -> Result<()> {
        self.group
            .map_or(Ok(()), |group| group.all_reduce(queue, Reduction::Sum, x))
    }
}

impl<T: Float> Linear<T> {
    fn apply(&self, queue: &impl Queue, x: &TensorRef<T>, out: &mut TensorRef<T>) -> Result<()> {
        match self {
            Self::Plain(weights) => Matmul::new()
                .transpose_y(true)
                .run_into(queue, x, weights, out),
            Self::Int8(weights, weight_scales) => {
                let (mut small, mut scales) = (
                    Scratch::new(queue, x.shape())?,
                    Scratch::new(queue, &[x.rows()])?,
                );
                Quantize::new().run_into(queue, x, &mut small, &mut scales)?;
                MatmulInt8::new(&scales, weight_scales).run_into(queue, &small, weights, out)
            }
        }
    }

    /// With `sources`, `x` is the tokens, and those say which each row is.
    fn apply_grouped(
        &self,
        queue: &impl Queue,
        x: &TensorRef<T>,
        sources: Option<&TensorRef<i32>>,
        offsets: &TensorRef<i32>,
        out: &mut TensorRef<T>,
    ) -> Result<()> {
        let (stack, rows) = (
            [offsets.len() - 1, out.columns(), x.columns()],
            [out.rows(), x.columns()],
        );
        match (self, sources) {
            (Self::Plain(weights), _) => {
                let op = sources
                    .into_iter()
                    .fold(GroupedMatmul::new(), GroupedMatmul::sources);
                op.run_into(queue, x, &*weights.reshaped(&stack)?, offsets, out)
            }
            (Self::Int8(..), Some(sources)) => {
                let mut gathered = Scratch::new(queue, &rows)?;
                Reorder::on_device(sources).run_into(queue, x, &mut gathered)?;
                self.apply_grouped(queue, &gathered, None, offsets, out)
            }
            (Self::Int8(weights, weight_scales), None) => {
                let (mut small, mut scales) = (
                    Scratch::new(queue, &rows)?,
                    Scratch::new(queue, &rows[..1])?,
                );
                Quantize::new().live_rows(&offsets.at(stack[0])?).run_into(
                    queue,
                    x,
                    &mut small,
                    &mut scales,
                )?;
                let (weights, weight_scales) = (
                    weights.reshaped(&stack)?,
                    weight_scales.reshaped(&stack[..2])?,
                );
                GroupedMatmulInt8::new().run_into(
                    queue,
                    &small,
                    &scales,
                    &weights,
                    &weight_scales,
                    offsets,
                    out,
                )
            }
        }
    }
}
