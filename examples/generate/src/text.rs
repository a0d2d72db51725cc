//! The tokenizer and the chat template.

use anyhow::{Context, Error, Result};
use minijinja::{Environment, ErrorKind};
use serde_json::{Value, json};
use tokenizers::Tokenizer;

use crate::source::Source;

pub fn tokenizer(source: &Source) -> Result<Tokenizer> {
    let text = source
        .text("tokenizer.json")?
        .context("the model has no tokenizer.json; give ids with --tokens")?;
    let mut tokenizer = Tokenizer::from_bytes(text)
        .map_err(Error::msg)
        .context("cannot read tokenizer.json")?;
    tokenizer
        .with_padding(None)
        .with_truncation(None)
        .map_err(Error::msg)?;
    Ok(tokenizer)
}

/// The ids of each prompt: as a user's message, unless it is `raw` or the model has no template.
pub fn encode(
    source: &Source,
    tokenizer: &Tokenizer,
    prompts: &[String],
    raw: bool,
) -> Result<Vec<Vec<u32>>> {
    let settings = source.json("tokenizer_config.json")?.unwrap_or_default();
    let listed = &settings["chat_template"];
    let named = listed
        .as_array()
        .and_then(|all| all.iter().find(|each| each["name"] == "default"));
    let template = source.text("chat_template.jinja")?.or_else(|| {
        named
            .map_or(listed, |named| &named["template"])
            .as_str()
            .map(str::to_owned)
    });
    let encode = |prompt: &String| {
        // A template has the special tokens already.
        let (text, add_special) = match template.as_ref().filter(|_| !raw) {
            Some(template) => (
                render(template, &settings, prompt)
                    .context("the chat template fails; try --raw")?,
                false,
            ),
            None => (prompt.clone(), true),
        };
        Ok(tokenizer
            .encode(text, add_special)
            .map_err(Error::msg)?
            .get_ids()
            .to_vec())
    };
    prompts.iter().map(encode).collect()
}

fn render(template: &str, settings: &Value, prompt: &str) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_syntax(
        minijinja::syntax::SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .build()?,
    );
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_function("strftime_now", |format: String| {
        let text = chrono::Local::now().format(&format);
        let mut now = String::new();
        text.write_to(&mut now)
            .map(|()| now)
            .map_err(|_| minijinja::Error::new(ErrorKind::InvalidOperation, format))
    });
    environment.add_function("raise_exception", |message: String| -> Result<String, _> {
        Err(minijinja::Error::new(ErrorKind::InvalidOperation, message))
    });
    let special = |name| {
        settings[name]
            .as_str()
            .or(settings[name]["content"].as_str())
            .unwrap_or_default()
    };
    let context = json!({
        "messages": [{ "role": "user", "content": prompt }],
        "add_generation_prompt": true,
        "bos_token": special("bos_token"),
        "eos_token": special("eos_token"),
    });
    Ok(environment.render_str(template, minijinja::value::Serde(context))?)
}
