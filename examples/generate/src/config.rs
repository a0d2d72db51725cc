//! A model's `config.json`, as versions 4 and 5 of `transformers` write it.

use std::f32::consts::TAU;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    Llama,
    Qwen3,
    Qwen3Moe,
    Granitemoe,
}

impl Family {
    /// In `transformers`, another family's setting has no effect.
    fn reads(self, setting: &str) -> bool {
        match setting {
            "embedding_multiplier"
            | "residual_multiplier"
            | "attention_multiplier"
            | "logits_scaling" => self == Self::Granitemoe,
            "norm_topk_prob"
            | "decoder_sparse_step"
            | "mlp_only_layers"
            | "moe_intermediate_size" => self == Self::Qwen3Moe,
            "num_experts" | "num_local_experts" => {
                matches!(self, Self::Qwen3Moe | Self::Granitemoe)
            }
            _ => true,
        }
    }
}

#[derive(Debug, Deserialize)]
pub struct Config {
    pub model_type: Family,
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub num_key_value_heads: usize,
    pub head_dim: usize,
    pub max_position_embeddings: usize,
    pub rms_norm_eps: f32,
    pub tie_word_embeddings: bool,
    pub num_experts: usize,
    pub num_experts_per_tok: usize,
    pub moe_intermediate_size: usize,
    pub norm_topk_prob: bool,
    decoder_sparse_step: usize,
    mlp_only_layers: Vec<usize>,
    pub embedding_multiplier: f32,
    pub residual_multiplier: f32,
    pub attention_multiplier: Option<f32>,
    pub logits_scaling: f32,
    rope_parameters: Rope,
}

#[derive(Debug, Deserialize)]
struct Rope {
    rope_theta: f32,
    #[serde(flatten)]
    scaling: Scaling,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "rope_type", rename_all = "snake_case")]
enum Scaling {
    Default,
    Linear {
        factor: f32,
    },
    Llama3 {
        factor: f32,
        low_freq_factor: f32,
        high_freq_factor: f32,
        original_max_position_embeddings: f32,
    },
}

impl Config {
    pub fn parse(file: &Value) -> Result<Self> {
        let mut fields = file.as_object().context("it is not a JSON object")?.clone();
        let family =
            Family::deserialize(&file["model_type"]).context("`model_type` is not supported")?;
        fields.retain(|name, value| !value.is_null() && family.reads(name));
        fill_in(family, &mut fields);
        refuse_unsupported(&fields)?;
        let config: Self = serde_path_to_error::deserialize(Value::Object(fields))?;
        let sizes = [
            ("vocab_size", config.vocab_size),
            ("hidden_size", config.hidden_size),
            ("num_hidden_layers", config.num_hidden_layers),
            ("num_attention_heads", config.num_attention_heads),
            ("num_key_value_heads", config.num_key_value_heads),
            ("head_dim", config.head_dim),
        ];
        for (name, size) in sizes {
            ensure!(
                (1..1 << 24).contains(&size),
                "`{name}` is {size}, but must be from 1 to 2^24"
            );
        }
        // Each of these divides.
        let Rope {
            rope_theta,
            scaling,
        } = &config.rope_parameters;
        let mut divisors = vec![
            ("`rope_theta`", *rope_theta),
            ("`logits_scaling`", config.logits_scaling),
        ];
        if let Scaling::Linear { factor } | Scaling::Llama3 { factor, .. } = scaling {
            divisors.push(("RoPE's `factor`", *factor));
        }
        for (name, value) in divisors {
            ensure!(
                value > 0.0 && value.is_finite(),
                "{name} is {value}, but must be positive and finite"
            );
        }
        Ok(config)
    }

    pub fn has_experts(&self, layer: usize) -> bool {
        self.num_experts > 0
            && !self.mlp_only_layers.contains(&layer)
            && (layer + 1).is_multiple_of(self.decoder_sparse_step)
    }

    /// Refuses a count of cards that cannot share the heads, the dense layers and the experts.
    pub fn check_cards(&self, cards: usize) -> Result<()> {
        let has_dense = (0..self.num_hidden_layers).any(|layer| !self.has_experts(layer));
        let (heads, kv_heads) = (self.num_attention_heads, self.num_key_value_heads);
        let works = |cards: &usize| {
            heads.is_multiple_of(*cards)
                && (kv_heads.is_multiple_of(*cards) || cards.is_multiple_of(kv_heads))
                && self.num_experts.is_multiple_of(*cards)
                && (!has_dense || self.intermediate_size.is_multiple_of(*cards))
        };
        ensure!(
            works(&cards),
            "--cards {cards} cannot share this model's {heads} heads, {kv_heads} key heads and its other layers evenly; these counts can: {:?}",
            (1..=64).filter(works).collect::<Vec<_>>()
        );
        Ok(())
    }

    /// For each position, the cosines of its angles and then their sines.
    pub fn rotary_table(&self, positions: usize) -> Vec<f32> {
        let Rope {
            rope_theta,
            scaling,
        } = &self.rope_parameters;
        let frequency = |pair: usize| {
            let plain = rope_theta
                .powf((2 * pair) as f32 / self.head_dim as f32)
                .recip();
            match *scaling {
                Scaling::Default => plain,
                Scaling::Linear { factor } => plain / factor,
                // Slow waves are stretched, fast ones are not, and those between in part.
                Scaling::Llama3 {
                    factor,
                    low_freq_factor: low,
                    high_freq_factor: high,
                    original_max_position_embeddings: span,
                } => {
                    let kept = ((span * plain / TAU - low) / (high - low)).clamp(0.0, 1.0);
                    (1.0 - kept) * plain / factor + kept * plain
                }
            }
        };
        let frequencies: Vec<_> = (0..self.head_dim / 2).map(frequency).collect();
        let row = |position: usize| {
            let angles = frequencies
                .iter()
                .map(move |frequency| frequency * position as f32);
            angles.clone().map(f32::cos).chain(angles.map(f32::sin))
        };
        (0..positions).flat_map(row).collect()
    }
}

/// Gives every setting its newer name, and the value that `transformers` assumes where it is absent.
fn fill_in(family: Family, fields: &mut Map<String, Value>) {
    let mut rope = json!({ "rope_theta": fields.get("rope_theta").unwrap_or(&json!(1e4)), "rope_type": "default" });
    for given in ["rope_parameters", "rope_scaling"]
        .iter()
        .filter_map(|&name| fields.get(name)?.as_object())
    {
        for (name, value) in given {
            rope[if name == "type" { "rope_type" } else { name }] = value.clone();
        }
    }
    fields.insert("rope_parameters".into(), rope);

    let field = |name: &str| fields.get(name).cloned().unwrap_or(json!(0));
    let head_dim = (field("hidden_size")
        .as_u64()
        .zip(field("num_attention_heads").as_u64()))
    .and_then(|(hidden, heads)| hidden.checked_div(heads));
    let defaults = json!({
        "num_key_value_heads": field("num_attention_heads"),
        "head_dim": if family == Family::Qwen3 { Some(128) } else { head_dim },
        "max_position_embeddings": 2048,
        "rms_norm_eps": 1e-6,
        "tie_word_embeddings": false,
        "num_experts": field("num_local_experts"),
        "num_experts_per_tok": 0,
        "moe_intermediate_size": field("intermediate_size"),
        "norm_topk_prob": family == Family::Granitemoe,
        "decoder_sparse_step": 1,
        "mlp_only_layers": [],
        "embedding_multiplier": 1,
        "residual_multiplier": 1,
        "attention_multiplier": (family == Family::Granitemoe).then_some(1),
        "logits_scaling": 1,
    });
    for (name, value) in defaults.as_object().into_iter().flatten() {
        fields.entry(name).or_insert_with(|| value.clone());
    }
}

/// A setting that changes the arithmetic is never ignored.
fn refuse_unsupported(fields: &Map<String, Value>) -> Result<()> {
    let supported = [
        ("hidden_act", json!("silu")),
        ("is_causal", json!(true)),
        ("attention_bias", json!(false)),
        ("mlp_bias", json!(false)),
        ("use_sliding_window", json!(false)),
        ("partial_rotary_factor", json!(1.0)),
    ];
    for (name, only) in supported {
        let given = fields
            .get(name)
            .into_iter()
            .chain(fields["rope_parameters"].get(name));
        if let Some(value) = given
            .into_iter()
            .find(|&value| *value != only && !(only == 1.0 && *value == 1.0))
        {
            bail!("`{name}` is {value}, but only {only} is supported");
        }
    }
    let mut layers = fields
        .get("layer_types")
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    if let Some(other) = layers.find(|&kind| kind != "full_attention") {
        bail!("`layer_types` has {other}, but only \"full_attention\" is supported");
    }
    ensure!(
        !fields.contains_key("quantization_config"),
        "`quantization_config` is not supported; use the model's float weights, and --quantize int8"
    );
    Ok(())
}
