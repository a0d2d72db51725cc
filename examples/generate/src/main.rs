//! Decodes a language model on Ascend cards, or on the emulator, with no Python.
#![forbid(unsafe_code)]

mod config;
mod hub;
mod model;
mod options;
mod report;
mod serve;
mod source;
mod text;
mod weights;

use std::sync::OnceLock;
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use ascend_aot::collective::Communicator;
use ascend_aot::{Device, Stream, bf16, f16};
use clap::Parser;
use serde_json::Value;

use config::Config;
use options::{Options, Precision};
use report::Report;
use serve::Request;
use source::Source;

fn main() -> std::process::ExitCode {
    let outcome = run(&Options::parse());
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            1.into()
        },
        |()| 0.into(),
    )
}

fn run(options: &Options) -> Result<()> {
    let source = Source::open(&options.model)?;
    let settings = source
        .json("config.json")?
        .with_context(|| format!("{} has no config.json", options.model))?;
    let config = &Config::parse(&settings).context("config.json")?;
    config.check_cards(options.cards)?;

    let tokenizer = options
        .tokens
        .is_empty()
        .then(|| text::tokenizer(&source))
        .transpose()?;
    let prompts = &match &tokenizer {
        Some(tokenizer) => text::encode(&source, tokenizer, &options.prompts, options.raw)?,
        None => options.tokens.iter().map(|ids| ids.0.clone()).collect(),
    };
    check_prompts(prompts, config, options.max_new_tokens)?;
    let end_tokens = &if options.ignore_eos {
        Vec::new()
    } else {
        end_tokens(&source, &settings)?
    };

    let observed = Device::options()
        .check(options.check)
        .profile(options.profile.is_some());
    let cards = observed.open_cards(options.cards)?;
    ensure!(
        cards[0].is_emulated() || options.profile.is_none(),
        "--profile needs the emulator; set ASCEND_AOT_DEVICE=emulator"
    );
    let request = Request {
        options,
        config,
        files: &source.weights()?,
        prompts,
        end_tokens,
    };
    let mut report = Report::new(options, tokenizer, prompts.len());
    serve_on(&cards, &request, &mut report)?;
    report.finish(options, &cards[0].stream()?, config.vocab_size)
}

/// A card that fails drops its stream and communicator, which is how the others learn of it.
fn serve_on(cards: &[Device], request: &Request<'_>, report: &mut Report) -> Result<()> {
    let streams = cards
        .iter()
        .map(Device::stream)
        .collect::<Result<Vec<Stream>, _>>()?;
    let mut groups = if cards.len() > 1 {
        Communicator::for_streams(&streams)?
    } else {
        Vec::new()
    }
    .into_iter();
    let serve = match request.options.dtype {
        Precision::F32 => serve::serve::<f32>,
        Precision::F16 => serve::serve::<f16>,
        Precision::Bf16 => serve::serve::<bf16>,
    };
    let (mut report, first_error) = (Some(report), OnceLock::new());
    thread::scope(|scope| {
        for mut stream in streams {
            let (group, report, first_error) = (groups.next(), report.take(), &first_error);
            scope.spawn(move || {
                if let Err(error) = serve(&mut stream, request, group.as_ref(), report) {
                    let _ = first_error.set(error);
                }
            });
        }
    });
    first_error.into_inner().map_or(Ok(()), Err)
}

fn check_prompts(prompts: &[Vec<u32>], config: &Config, new_tokens: usize) -> Result<()> {
    for (number, prompt) in (1..).zip(prompts) {
        ensure!(!prompt.is_empty(), "prompt {number} has no tokens");
        if let Some(token) = prompt
            .iter()
            .find(|&&token| token as usize >= config.vocab_size)
        {
            bail!(
                "prompt {number} has the token {token}, but the vocabulary has only {}",
                config.vocab_size
            );
        }
        ensure!(
            prompt.len() + new_tokens <= config.max_position_embeddings,
            "prompt {number} is too long: its {} tokens and {new_tokens} new ones exceed the model's `max_position_embeddings` of {}; shorten it, or lower --max-new-tokens",
            prompt.len(),
            config.max_position_embeddings
        );
    }
    Ok(())
}

fn end_tokens(source: &Source, config: &Value) -> Result<Vec<u32>> {
    let generation = source.json("generation_config.json")?.unwrap_or_default();
    let ids = Some(&generation["eos_token_id"])
        .filter(|ids| !ids.is_null())
        .unwrap_or(&config["eos_token_id"]);
    let each = ids
        .as_array()
        .map_or(std::slice::from_ref(ids), Vec::as_slice);
    Ok(each
        .iter()
        .filter_map(|id| id.as_u64()?.try_into().ok())
        .collect())
}
