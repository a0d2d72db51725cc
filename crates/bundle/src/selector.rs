//! Naming variants by their types and constants.

use crate::kernel::{Constant, Variant};

/// Names and values, written as in `T=fp16,BLOCK=1024`.
#[derive(Clone, Debug)]
pub struct Selector<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Selector<'a> {
    /// Reads `text`, unless one of its parts has no `=`.
    pub fn parse(text: &'a str) -> Option<Self> {
        // A comma within a tuple is followed by no `=` before the tuple's end.
        let ends_a_part = |at: usize| {
            let (before, after) = text.split_at(at);
            let value = before.rsplit('=').next().unwrap_or_default().trim_start();
            let next = after.split('=').next().unwrap_or_default();
            !(value.starts_with('(') && next.contains(')'))
        };
        let commas = text.match_indices(',').map(|(at, _)| at);
        let mut start = 0;
        let parts = (commas.filter(|&at| ends_a_part(at)).chain([text.len()]))
            .map(|end| &text[std::mem::replace(&mut start, end + 1)..end])
            .filter(|part| !part.trim().is_empty());
        let pair = |part: &'a str| {
            let (name, value) = part.split_once('=')?;
            Some((name.trim(), value.trim()))
        };
        parts.map(pair).collect::<Option<_>>().map(Self)
    }

    /// The names and their values.
    pub fn pairs(&self) -> &[(&'a str, &'a str)] {
        &self.0
    }

    /// Whether `variant` has every one of the values.
    pub fn matches(&self, variant: &Variant) -> bool {
        (self.0.iter()).all(|&(name, value)| has(variant, name, value))
    }
}

/// Numbers compare by value, and Booleans in TOML's spelling or Python's.
fn has(variant: &Variant, name: &str, value: &str) -> bool {
    match variant.constants.get(name) {
        Some(Constant::Int(number)) => value.parse() == Ok(*number),
        Some(Constant::Float(number)) => value.parse() == Ok(*number),
        Some(Constant::Bool(flag)) => value.to_ascii_lowercase().parse() == Ok(*flag),
        Some(Constant::Text(text) | Constant::Function(text)) => value == text,
        Some(tuple @ Constant::Tuple(_)) => {
            value.replace(' ', "") == tuple.to_string().replace(' ', "")
        }
        None => (variant.types.get(name)).is_some_and(|scalar| scalar.name() == value),
    }
}
