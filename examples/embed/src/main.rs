//! Sentence embeddings from all-MiniLM-L6-v2, with every layer on an Ascend NPU or its emulator.

mod bert;
mod config;
mod hub;
mod kernels;
mod layers;
mod tokens;
mod weights;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use ascend_aot::{Device, Float, Stream, f16};
use clap::{Parser, ValueEnum};

use bert::Bert;

/// Bounds the device memory in use, however many sentences there are.
const BATCH_SENTENCES: usize = 32;

/// Prints how alike sentences are, or their embeddings.
#[derive(Parser)]
#[command(after_help = "\
Examples:
  embed \"A cat sits on the mat.\" \"The kitten rests on a rug.\" \"Bond prices fell.\"
  embed --json --dtype f16 --model ./all-MiniLM-L6-v2 \"one sentence\" \"another\"")]
struct Options {
    #[arg(required = true)]
    sentences: Vec<String>,
    /// Print a JSON array with one normalised embedding for each sentence
    #[arg(long)]
    json: bool,
    /// The type of weights and activations
    #[arg(long, value_enum, default_value = "f32")]
    dtype: Dtype,
    /// A folder, or a name on the Hugging Face hub
    #[arg(long, default_value = "sentence-transformers/all-MiniLM-L6-v2")]
    model: PathBuf,
    /// On the emulator, check every kernel for races and bad accesses
    #[arg(long)]
    check: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Dtype {
    F32,
    F16,
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    let folder = hub::folder(&options.model)?;
    let tokens = tokens::tokenize(&folder, &options.sentences)?;
    let device = Device::options().check(options.check).open()?;
    eprintln!("device: {device}");

    let stream = device.stream()?;
    let embeddings = match options.dtype {
        Dtype::F32 => embed::<f32>(&stream, &folder, &tokens)?,
        Dtype::F16 => embed::<f16>(&stream, &folder, &tokens)?,
    };
    let text = if options.json {
        serde_json::to_string(&embeddings)?
    } else {
        similarity_table(&options.sentences, &embeddings)
    };
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn embed<T: Float>(stream: &Stream, folder: &Path, tokens: &[Vec<u32>]) -> Result<Vec<Vec<f32>>> {
    let model = Bert::<T>::load(stream, folder)?;
    let mut embeddings = Vec::new();
    for batch in tokens.chunks(BATCH_SENTENCES) {
        let rows = stream.download(&*model.embed(stream, batch)?)?;
        ensure!(
            rows.iter().all(|value| value.is_finite()),
            "an embedding is not finite; --check looks for the cause"
        );
        embeddings.extend(rows.rows().into_iter().map(|row| row.to_vec()));
    }
    Ok(embeddings)
}

/// The cosine between every two sentences.
fn similarity_table(sentences: &[String], embeddings: &[Vec<f32>]) -> String {
    let heading: String = (1..=sentences.len())
        .map(|number| format!("{number:>7}"))
        .collect();
    let mut lines = vec![format!("   {heading}")];
    for ((sentence, row), number) in sentences.iter().zip(embeddings).zip(1..) {
        let cosine = |other: &Vec<f32>| row.iter().zip(other).map(|(a, b)| a * b).sum::<f32>();
        let cosines: String = embeddings
            .iter()
            .map(|other| format!("{:>7.3}", cosine(other)))
            .collect();
        lines.push(format!(
            "{number:>3}{cosines}  {:.60}",
            sentence.replace(char::is_control, " ")
        ));
    }
    lines.join("\n")
}
