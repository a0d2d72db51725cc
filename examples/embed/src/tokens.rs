//! From text to token numbers. This is the only step of the model that runs on the host.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use tokenizers::{Tokenizer, TruncationParams};

use crate::config;

/// Each sentence's tokens, with its start and end marks and without padding.
pub fn tokenize(folder: &Path, sentences: &[String]) -> Result<Vec<Vec<u32>>> {
    let path = folder.join("tokenizer.json");
    let max_length = config::max_tokens(folder)?;
    let mut tokenizer = Tokenizer::from_file(&path)
        .map_err(|error| anyhow!(error))
        .with_context(|| format!("cannot read {}", path.display()))?;
    tokenizer
        .with_padding(None)
        .with_truncation(Some(TruncationParams {
            max_length,
            ..Default::default()
        }))
        .map_err(|error| anyhow!(error))?;

    let encode = |(sentence, number): (&String, usize)| {
        let encoding = tokenizer
            .encode(sentence.as_str(), true)
            .map_err(|error| anyhow!(error))?;
        if !encoding.get_overflowing().is_empty() {
            eprintln!("note: sentence {number} is cut at {max_length} tokens");
        }
        Ok(encoding.get_ids().to_vec())
    };
    sentences.iter().zip(1..).map(encode).collect()
}
