//! The command line.

use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use clap::{Parser, ValueEnum, value_parser};

/// Continues each prompt with a Llama, Qwen3, Qwen3-MoE or GraniteMoe model, as one batch
#[derive(Parser)]
pub struct Options {
    /// Each is put in the model's chat template, if it has one
    #[arg(
        value_name = "PROMPT",
        required_unless_present = "tokens",
        conflicts_with = "tokens"
    )]
    pub prompts: Vec<String>,
    /// A prompt as ids, such as 1,2,3, which needs no tokenizer. Repeat it for more
    #[arg(long, value_name = "IDS", value_parser = parse_ids)]
    pub tokens: Vec<Ids>,
    /// A folder, or a model on the Hugging Face hub
    #[arg(
        long,
        value_name = "HUB_ID|FOLDER",
        default_value = "HuggingFaceTB/SmolLM2-135M-Instruct"
    )]
    pub model: String,
    /// Leave the chat template out
    #[arg(long)]
    pub raw: bool,
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = RangedU64ValueParser::<usize>::new().range(0..1 << 24))]
    pub max_new_tokens: usize,
    /// Go on past the model's end tokens
    #[arg(long)]
    pub ignore_eos: bool,
    /// The type to compute in
    #[arg(long, value_enum, default_value_t = Precision::Bf16)]
    pub dtype: Precision,
    /// Run the projections and the experts in this type
    #[arg(long, value_parser = ["int8"])]
    pub quantize: Option<String>,
    /// Split the model over so many cards
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = RangedU64ValueParser::<usize>::new().range(1..=64))]
    pub cards: usize,
    /// 0 always takes the likeliest token
    #[arg(long, value_name = "T", default_value_t = 0.0, value_parser = |text: &str| within(text, 1e6))]
    pub temperature: f32,
    /// With a temperature, draw among so many of the likeliest tokens. 0 is all
    #[arg(long, value_name = "K", default_value_t = 0, value_parser = value_parser!(i32).range(0..))]
    pub top_k: i32,
    /// With a temperature, draw among the likeliest tokens that have this much probability
    #[arg(long, value_name = "P", default_value_t = 1.0, value_parser = |text: &str| within(text, 1.0))]
    pub top_p: f32,
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// The most tokens in one step of prefill
    #[arg(long, value_name = "N", default_value_t = 512, value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    pub chunk: usize,
    /// Print a list with an object for each prompt, whose `tokens` are the new ids
    #[arg(long)]
    pub json: bool,
    /// Save f32 [prompts, new tokens, vocabulary] as .npy or .safetensors, with zeros after an end
    #[arg(long, value_name = "F", value_parser = parse_tensor_path)]
    pub logits: Option<PathBuf>,
    /// On the emulator, save the first card's profile of the last decode step, as JSON
    #[arg(long, value_name = "F")]
    pub profile: Option<PathBuf>,
    /// On the emulator, look for races, out-of-bounds access and uninitialised data
    #[arg(long)]
    pub check: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Precision {
    F32,
    F16,
    Bf16,
}

#[derive(Clone)]
pub struct Ids(pub Vec<u32>);

fn parse_ids(text: &str) -> Result<Ids, String> {
    let id = |word: &str| {
        word.trim()
            .parse()
            .map_err(|_| format!("{word:?} is not a token's id; write them as 1,2,3"))
    };
    text.split(',').map(id).collect::<Result<_, _>>().map(Ids)
}

fn within(text: &str, most: f32) -> Result<f32, String> {
    let number = text
        .parse()
        .ok()
        .filter(|number| (0.0..=most).contains(number));
    number.ok_or_else(|| format!("expected a number from 0 to {most}"))
}

fn parse_tensor_path(text: &str) -> Result<PathBuf, &'static str> {
    match text.ends_with(".npy") || text.ends_with(".safetensors") {
        true => Ok(text.into()),
        false => Err("expected a name that ends in .npy or .safetensors"),
    }
}
