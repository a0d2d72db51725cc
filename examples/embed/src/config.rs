//! The model's own settings.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// From `config.json`, under its names.
#[derive(Deserialize)]
pub struct Config {
    pub num_attention_heads: usize,
    pub num_hidden_layers: usize,
    pub layer_norm_eps: f32,
    hidden_act: String,
    model_type: String,
}

impl Config {
    pub fn read(folder: &Path) -> Result<Self> {
        let config: Self = read_json(&folder.join("config.json"))?;
        ensure!(
            config.model_type == "bert" && config.hidden_act == "gelu",
            "only BERT with GELU is implemented, but this is {} with {}",
            config.model_type,
            config.hidden_act
        );
        Ok(config)
    }
}

/// Where sentences are cut. This overrides the shorter limit in `tokenizer.json`.
pub fn max_tokens(folder: &Path) -> Result<usize> {
    /// all-MiniLM-L6-v2's, for a folder saved by `transformers`, which leaves this file out.
    const DEFAULT: usize = 256;

    #[derive(Deserialize)]
    struct SentenceConfig {
        max_seq_length: usize,
    }

    let path = folder.join("sentence_bert_config.json");
    if !path.exists() {
        return Ok(DEFAULT);
    }
    let tokens = read_json::<SentenceConfig>(&path)?.max_seq_length;
    ensure!(
        tokens > 2,
        "{}: max_seq_length leaves no room for text",
        path.display()
    );
    Ok(tokens)
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}
