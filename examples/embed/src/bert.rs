//! The BERT encoder, with mean pooling. A batch stays on the device from tokens to embeddings.

use std::path::Path;

use anyhow::Result;
use ascend_aot::safetensors::Checkpoint;
use ascend_aot::{Float, Stream, Tensor, TensorRef};

use crate::config::Config;
use crate::kernels::{self, Sentences};
use crate::layers::{Embedding, Linear, Norm};
use crate::weights::Weights;

pub struct Bert<T: Float> {
    words: Embedding<T>,
    positions: Embedding<T>,
    segments: Embedding<T>,
    norm: Norm<T>,
    blocks: Vec<Block<T>>,
}

impl<T: Float> Bert<T> {
    pub fn load(stream: &Stream, folder: &Path) -> Result<Self> {
        let config = &Config::read(folder)?;
        let checkpoint = Checkpoint::open(folder)?;
        let weights = &Weights { checkpoint, stream };
        let blocks = (0..config.num_hidden_layers).map(|layer| Block::load(weights, config, layer));
        Ok(Self {
            words: Embedding::load(weights, "embeddings.word_embeddings")?,
            positions: Embedding::load(weights, "embeddings.position_embeddings")?,
            segments: Embedding::load(weights, "embeddings.token_type_embeddings")?,
            norm: Norm::load(weights, "embeddings.LayerNorm", config.layer_norm_eps)?,
            blocks: blocks.collect::<Result<_>>()?,
        })
    }

    /// One row of length 1 for each sentence of tokens.
    pub fn embed(&self, stream: &Stream, batch: &[Vec<u32>]) -> Result<Tensor<f32>> {
        let lengths: Vec<_> = batch.iter().map(Vec::len).collect();
        let sentences = Sentences::new(stream, &lengths)?;
        let positions: Vec<_> = lengths
            .iter()
            .flat_map(|&length| (0..).take(length))
            .collect();
        let first_segment = vec![0; positions.len()];

        let mut x = self.words.look_up(stream, &batch.concat())?;
        for (table, numbers) in [
            (&self.segments, first_segment),
            (&self.positions, positions),
        ] {
            let rows = table.look_up(stream, &numbers)?;
            kernels::add(stream, &mut x, &rows)?;
        }
        self.norm.apply(stream, &mut x)?;
        for block in &self.blocks {
            block.apply(stream, &mut x, &sentences)?;
        }
        kernels::pool(stream, &x, &sentences)
    }
}

/// Attention and then a feed-forward network, each added to its input and normalised.
struct Block<T: Float> {
    heads: usize,
    query_key_value: Linear<T>,
    attention_out: Linear<T>,
    attention_norm: Norm<T>,
    up: Linear<T>,
    down: Linear<T>,
    out_norm: Norm<T>,
}

impl<T: Float> Block<T> {
    fn load(weights: &Weights, config: &Config, layer: usize) -> Result<Self> {
        let name = |part: &str| format!("encoder.layer.{layer}.{part}");
        let linear = |part| Linear::load(weights, &[name(part)]);
        let norm = |part| Norm::load(weights, &name(part), config.layer_norm_eps);
        let projections =
            ["query", "key", "value"].map(|part| name(&format!("attention.self.{part}")));
        Ok(Self {
            heads: config.num_attention_heads,
            query_key_value: Linear::load(weights, &projections)?,
            attention_out: linear("attention.output.dense")?,
            attention_norm: norm("attention.output.LayerNorm")?,
            up: linear("intermediate.dense")?,
            down: linear("output.dense")?,
            out_norm: norm("output.LayerNorm")?,
        })
    }

    fn apply(&self, stream: &Stream, x: &mut TensorRef<T>, sentences: &Sentences) -> Result<()> {
        let qkv = self.query_key_value.forward(stream, x)?;
        let attended = kernels::attention(stream, &qkv, sentences, self.heads)?;
        let change = self.attention_out.forward(stream, &attended)?;
        kernels::add(stream, x, &change)?;
        self.attention_norm.apply(stream, x)?;

        let mut wide = self.up.forward(stream, x)?;
        kernels::gelu(stream, &mut wide)?;
        let change = self.down.forward(stream, &wide)?;
        kernels::add(stream, x, &change)?;
        self.out_norm.apply(stream, x)
    }
}
