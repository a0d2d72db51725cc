//! One card's share of a model's weights.

use std::ops::Range;

use anyhow::Result;
use ascend_aot::safetensors::{Checkpoint, StoredTensor, load_joined};
use ascend_aot::{Float, Stream, Tensor};
use ascend_aot_llm::Quantize;
use indicatif::ProgressBar;

use crate::config::{Config, Family};

/// A router, if the layer has experts, and its two matrices.
type RouterAndMlp<T> = (Option<Tensor<T>>, [Linear<T>; 2]);

/// A matrix `[outputs, inputs]`, or one for each expert, stacked.
pub enum Linear<T: Float> {
    Plain(Tensor<T>),
    /// With a scale for each output.
    Int8(Tensor<i8>, Tensor<f32>),
}

pub struct Layer<T: Float> {
    pub attention_norm: Tensor<T>,
    pub qkv: Linear<T>,
    pub qk_norm: Option<[Tensor<T>; 2]>,
    pub output: Linear<T>,
    pub mlp_norm: Tensor<T>,
    /// A dense layer has none.
    pub router: Option<Tensor<T>>,
    pub gate_up: Linear<T>,
    pub down: Linear<T>,
}

pub struct Weights<T: Float> {
    pub share: Share,
    pub embedding: Tensor<T>,
    pub layers: Vec<Layer<T>>,
    pub norm: Tensor<T>,
    /// Only the first card has it, and only if it is not the embedding.
    pub head: Option<Tensor<T>>,
}

/// What a card computes.
#[derive(Clone)]
pub struct Share {
    pub heads: Range<usize>,
    pub kv_heads: Range<usize>,
    /// Of a dense layer's intermediate columns.
    pub columns: Range<usize>,
    pub experts: Range<usize>,
}

impl Share {
    pub fn new(config: &Config, card: usize, cards: usize) -> Self {
        // With fewer key heads than cards, several cards get the same one.
        let part = |all: usize| card * all / cards..((card + 1) * all).div_ceil(cards);
        Self {
            heads: part(config.num_attention_heads),
            kv_heads: part(config.num_key_value_heads),
            columns: part(config.intermediate_size),
            experts: part(config.num_experts),
        }
    }
}

pub struct Loader<'a> {
    pub stream: &'a Stream,
    pub files: &'a Checkpoint,
    pub config: &'a Config,
    pub share: Share,
    pub quantize: bool,
}

impl Loader<'_> {
    pub fn load<T: Float>(self, progress: &ProgressBar) -> Result<Weights<T>> {
        let config = self.config;
        let table = |name| self.whole(name, &[config.vocab_size, config.hidden_size]);
        // As in `transformers`, a stored head wins over tying.
        let is_tied = config.tie_word_embeddings && !self.files.contains("lm_head.weight");
        let has_head = self.share.heads.start == 0 && !is_tied;
        let layers = (0..config.num_hidden_layers)
            .map(|layer| self.layer(layer).inspect(|_| progress.inc(1)));
        Ok(Weights {
            embedding: table("model.embed_tokens.weight")?,
            head: has_head.then(|| table("lm_head.weight")).transpose()?,
            norm: self.whole("model.norm.weight", &[config.hidden_size])?,
            layers: layers.collect::<Result<_>>()?,
            share: self.share,
        })
    }

    fn layer<T: Float>(&self, layer: usize) -> Result<Layer<T>> {
        let (config, share, at) = (self.config, &self.share, &format!("model.layers.{layer}"));
        let (hidden, size) = (config.hidden_size, config.head_dim);
        let (width, kv_width) = (
            config.num_attention_heads * size,
            config.num_key_value_heads * size,
        );
        let of_heads = |name, shape: [usize; 2], axis, heads: &Range<usize>| {
            self.part(
                &format!("{at}.self_attn.{name}.weight"),
                &shape,
                axis,
                heads.start * size..heads.end * size,
            )
        };
        let norm = |name, size| self.whole(&format!("{at}.{name}.weight"), &[size]);
        let is_qwen = matches!(config.model_type, Family::Qwen3 | Family::Qwen3Moe);
        let (router, [gate_up, down]) = if config.has_experts(layer) {
            self.experts(at)?
        } else {
            (None, self.dense(at)?)
        };
        Ok(Layer {
            attention_norm: norm("input_layernorm", hidden)?,
            qkv: self.linear(&[
                of_heads("q_proj", [width, hidden], 0, &share.heads)?,
                of_heads("k_proj", [kv_width, hidden], 0, &share.kv_heads)?,
                of_heads("v_proj", [kv_width, hidden], 0, &share.kv_heads)?,
            ])?,
            qk_norm: match is_qwen {
                true => Some([
                    norm("self_attn.q_norm", size)?,
                    norm("self_attn.k_norm", size)?,
                ]),
                false => None,
            },
            output: self.linear(&[of_heads("o_proj", [hidden, width], 1, &share.heads)?])?,
            mlp_norm: norm("post_attention_layernorm", hidden)?,
            router,
            gate_up,
            down,
        })
    }

    fn dense<T: Float>(&self, at: &str) -> Result<[Linear<T>; 2]> {
        let (hidden, inner) = (self.config.hidden_size, self.config.intermediate_size);
        let part = |name, shape: [usize; 2], axis| {
            self.part(
                &format!("{at}.mlp.{name}.weight"),
                &shape,
                axis,
                self.share.columns.clone(),
            )
        };
        Ok([
            self.linear(&[
                part("gate_proj", [inner, hidden], 0)?,
                part("up_proj", [inner, hidden], 0)?,
            ])?,
            self.linear(&[part("down_proj", [hidden, inner], 1)?])?,
        ])
    }

    /// Checkpoints hold each expert's matrices apart, or all experts' stacked.
    fn experts<T: Float>(&self, at: &str) -> Result<RouterAndMlp<T>> {
        let Config {
            hidden_size: hidden,
            moe_intermediate_size: inner,
            num_experts: count,
            ..
        } = *self.config;
        let find = |names: &[&str]| {
            names
                .iter()
                .map(|name| format!("{at}.{name}"))
                .reduce(|first, next| {
                    if self.files.contains(&next) {
                        next
                    } else {
                        first
                    }
                })
                .unwrap_or_default()
        };
        let [router, gate_up, down] = if self.config.model_type == Family::Granitemoe {
            [
                find(&[
                    "block_sparse_moe.router.layer.weight",
                    "block_sparse_moe.router.weight",
                ]),
                find(&[
                    "block_sparse_moe.input_linear.weight",
                    "block_sparse_moe.experts.gate_up_proj",
                ]),
                find(&[
                    "block_sparse_moe.output_linear.weight",
                    "block_sparse_moe.experts.down_proj",
                ]),
            ]
        } else {
            ["gate.weight", "experts.gate_up_proj", "experts.down_proj"]
                .map(|name| format!("{at}.mlp.{name}"))
        };
        let (mut gate_ups, mut downs, own) = (Vec::new(), Vec::new(), &self.share.experts);
        if self.config.model_type == Family::Granitemoe || self.files.contains(&gate_up) {
            gate_ups.push(self.part(&gate_up, &[count, 2 * inner, hidden], 0, own.clone())?);
            downs.push(self.part(&down, &[count, hidden, inner], 0, own.clone())?);
        } else {
            for expert in own.clone() {
                let matrix = |name, shape: [usize; 2]| {
                    self.files
                        .tensor(&format!("{at}.mlp.experts.{expert}.{name}.weight"))?
                        .expect_shape(&shape)
                };
                gate_ups.extend([
                    matrix("gate_proj", [inner, hidden])?,
                    matrix("up_proj", [inner, hidden])?,
                ]);
                downs.push(matrix("down_proj", [hidden, inner])?);
            }
        }
        Ok((
            Some(self.whole(&router, &[count, hidden])?),
            [self.linear(&gate_ups)?, self.linear(&downs)?],
        ))
    }

    fn whole<T: Float>(&self, name: &str, shape: &[usize]) -> Result<Tensor<T>> {
        Ok(self
            .files
            .tensor(name)?
            .expect_shape(shape)?
            .load(self.stream)?)
    }

    fn part(
        &self,
        name: &str,
        shape: &[usize],
        axis: usize,
        range: Range<usize>,
    ) -> Result<StoredTensor> {
        Ok(self
            .files
            .tensor(name)?
            .expect_shape(shape)?
            .slice(axis, range)?)
    }

    fn linear<T: Float>(&self, parts: &[StoredTensor]) -> Result<Linear<T>> {
        let plain = load_joined::<T>(self.stream, parts)?;
        if !self.quantize {
            return Ok(Linear::Plain(plain));
        }
        let shape = [plain.rows(), plain.columns()];
        let (mut values, mut scales) =
            (self.stream.empty(&shape)?, self.stream.empty(&shape[..1])?);
        Quantize::new().run_into(
            self.stream,
            &*plain.reshaped(&shape)?,
            &mut values,
            &mut scales,
        )?;
        Ok(Linear::Int8(values, scales))
    }
}
