//! What the user sees: text as it comes, progress, and the files asked for.

use std::fs::File;
use std::io::{BufWriter, Write, stdout};
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Error, Result, ensure};
use ascend_aot::Stream;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use npyz::WriterBuilder;
use safetensors::{Dtype, tensor::TensorView};
use serde_json::json;
use tokenizers::Tokenizer;

use crate::options::Options;

pub fn progress_bar(what: &'static str, length: usize, is_shown: bool) -> ProgressBar {
    let bar = if is_shown {
        ProgressBar::new(length as u64)
    } else {
        ProgressBar::hidden()
    };
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}")
        .unwrap_or_else(|_| bar.style());
    bar.with_style(style)
        .with_message(what)
        .with_finish(ProgressFinish::AndClear)
}

pub struct Report {
    tokenizer: Option<Tokenizer>,
    tokens: Vec<Vec<u32>>,
    /// By prompt, if they are to be saved.
    logits: Option<Vec<Vec<f32>>>,
    /// The first prompt's text that is printed, unless nothing streams.
    printed: Option<String>,
    /// Counts the decode steps, where their text does not show.
    progress: ProgressBar,
    profiles: bool,
    first_step: Option<Instant>,
    steps: u32,
}

impl Report {
    pub fn new(options: &Options, tokenizer: Option<Tokenizer>, prompts: usize) -> Self {
        let streams = !options.json;
        Self {
            tokenizer,
            tokens: vec![Vec::new(); prompts],
            logits: options.logits.as_ref().map(|_| vec![Vec::new(); prompts]),
            printed: streams.then(String::new),
            progress: progress_bar("decoding", options.max_new_tokens, !streams),
            profiles: options.profile.is_some(),
            first_step: None,
            steps: 0,
        }
    }

    pub fn start_step(&mut self, stream: &Stream) -> Result<()> {
        if self.profiles {
            stream.synchronize()?;
            stream.device().take_profile()?;
        }
        self.first_step.get_or_insert_with(Instant::now);
        self.steps += 1;
        self.progress.inc(1);
        Ok(())
    }

    pub fn add(
        &mut self,
        prompt: usize,
        token: u32,
        logits: impl FnOnce() -> Result<Vec<f32>>,
    ) -> Result<()> {
        self.tokens[prompt].push(token);
        if let Some(all) = &mut self.logits {
            all[prompt].extend(logits()?);
        }
        if prompt == 0 && self.printed.is_some() {
            // A character can span tokens, so its first bytes wait for the rest.
            self.print_up_to(self.text(0)?.trim_end_matches(char::REPLACEMENT_CHARACTER))?;
        }
        Ok(())
    }

    pub fn finish(mut self, options: &Options, stream: &Stream, vocabulary: usize) -> Result<()> {
        let elapsed = self.first_step.map(|start| start.elapsed() / self.steps);
        self.progress.finish_and_clear();
        let texts = (0..self.tokens.len())
            .map(|prompt| self.text(prompt))
            .collect::<Result<Vec<_>>>()?;
        if options.json {
            let has_text = self.tokenizer.is_some();
            let each = self.tokens.iter().zip(&texts).map(
                |(tokens, text)| json!({ "tokens": tokens, "text": has_text.then_some(text) }),
            );
            writeln!(stdout(), "{}", json!(each.collect::<Vec<_>>()))?;
        } else {
            self.print_up_to(&(texts.join("\n\n") + "\n"))?;
        }
        if let Some(elapsed) = elapsed {
            eprintln!(
                "{:.1} ms a decode step, measured on {}",
                elapsed.as_secs_f64() * 1e3,
                stream.device()
            );
        }
        if let (Some(path), Some(logits)) = (&options.logits, self.logits) {
            save_logits(path, logits, vocabulary)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        if let Some(path) = &options.profile {
            ensure!(
                self.steps > 0,
                "--profile has no decode step to cover; ask for at least 2 new tokens"
            );
            let profile = stream.device().take_profile()?;
            eprintln!("{profile}");
            File::create(path)
                .and_then(|file| profile.write_json(file))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }

    fn text(&self, prompt: usize) -> Result<String> {
        let tokens = &self.tokens[prompt];
        match &self.tokenizer {
            Some(tokenizer) => tokenizer.decode(tokens, true).map_err(Error::msg),
            None => Ok(tokens
                .iter()
                .map(u32::to_string)
                .collect::<Vec<_>>()
                .join(",")),
        }
    }

    /// A later token can change how earlier ones decode, so it goes on from where the texts part.
    fn print_up_to(&mut self, text: &str) -> Result<()> {
        if let Some(printed) = &mut self.printed
            && !printed.starts_with(text)
        {
            let same = (text.chars().zip(printed.chars())).take_while(|(new, old)| new == old);
            let more: String = text.chars().skip(same.count()).collect();
            write!(stdout(), "{more}")?;
            text.clone_into(printed);
        }
        Ok(stdout().flush()?)
    }
}

fn save_logits(path: &Path, mut logits: Vec<Vec<f32>>, vocabulary: usize) -> Result<()> {
    let longest = logits.iter().map(Vec::len).max().unwrap_or(0);
    logits.iter_mut().for_each(|each| each.resize(longest, 0.0));
    let (shape, values) = (
        [logits.len(), longest / vocabulary, vocabulary],
        logits.concat(),
    );
    if path
        .extension()
        .is_some_and(|extension| extension == "safetensors")
    {
        let tensor = TensorView::new(Dtype::F32, shape.into(), bytemuck::cast_slice(&values))?;
        return Ok(safetensors::serialize_to_file(
            [("logits", tensor)],
            None,
            path,
        )?);
    }
    let options = npyz::WriteOptions::new()
        .default_dtype()
        .shape(&shape.map(|axis| axis as u64));
    let mut writer = options
        .writer(BufWriter::new(File::create(path)?))
        .begin_nd()?;
    writer.extend(values)?;
    Ok(writer.finish()?)
}
