//! Names and text from a bundle, made safe to write into Rust.

use std::collections::HashSet;

/// Words that are, or may become, keywords and that `r#` can escape.
const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub \
    ref return static struct trait true try type typeof unsafe unsized use virtual where while \
    yield";

/// Those that it cannot.
const RESERVED: [&str; 4] = ["_", "crate", "self", "super"];

/// The generated items that a type parameter must not hide.
const TYPES_IN_USE: [&str; 4] = ["Args", "Constants", "Kernel", "Self"];

/// Distinct identifiers for fields or modules: `BLOCK_M` gives `block_m`, and `strideX` gives
/// `stride_x`. Where two would be the same, as for `M` and `m`, the one already in that form keeps
/// it and the other gains an underscore.
pub(super) fn snake_names<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let escape = |name: String| {
        let is_keyword = KEYWORDS.split_whitespace().any(|word| word == name);
        if is_keyword {
            format!("r#{name}")
        } else {
            name
        }
    };
    distinct(names, snake_case, &RESERVED)
        .into_iter()
        .map(escape)
        .collect()
}

/// Distinct identifiers for type parameters: `T` stays, and `out_type` gives `OutType`.
pub(super) fn type_names<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    distinct(names, camel_case, &TYPES_IN_USE)
}

fn distinct<'a>(
    names: impl Iterator<Item = &'a String>,
    convert: fn(&str) -> String,
    reserved: &[&str],
) -> Vec<String> {
    let mut names: Vec<_> = names.map(|name| (name, convert(name))).collect();
    let mut taken: HashSet<_> = reserved.iter().map(|&word| word.to_owned()).collect();
    let mut unchanged_first: Vec<_> = names.iter_mut().collect();
    unchanged_first.sort_by_key(|(original, converted)| *original != converted);
    for (_, name) in unchanged_first {
        while !taken.insert(name.clone()) {
            name.push('_');
        }
    }
    names.into_iter().map(|(_, name)| name).collect()
}

fn snake_case(name: &str) -> String {
    let mut result = String::new();
    let mut after_lowercase = false;
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && after_lowercase {
            result.push('_');
        }
        after_lowercase = letter.is_ascii_lowercase();
        result.push(if letter.is_ascii_alphanumeric() {
            letter.to_ascii_lowercase()
        } else {
            '_'
        });
    }
    starting_well(result, "_")
}

fn camel_case(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
    let words = words.filter(|word| !word.is_empty());
    let result = words
        .map(|word| word[..1].to_ascii_uppercase() + &word[1..])
        .collect();
    starting_well(result, "T")
}

fn starting_well(name: String, prefix: &str) -> String {
    if name
        .chars()
        .next()
        .is_none_or(|first| first.is_ascii_digit())
    {
        format!("{prefix}{name}")
    } else {
        name
    }
}

/// A string literal.
pub(super) fn string(text: &str) -> String {
    format!("{text:?}")
}

/// A doc attribute that shows `text` as it is. Rustdoc would otherwise run a docstring's indented
/// lines as a test, and pass its HTML through.
pub(super) fn verbatim_doc(text: &str) -> String {
    let longest_run = text.split(|letter| letter != '`').map(str::len).max();
    let fence = "`".repeat(longest_run.unwrap_or(0).max(2) + 1);
    // The compiler refuses, even in escaped form, the characters that reverse text's direction.
    let shown =
        |letter: &char| !matches!(letter, '\r' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let text: String = text.chars().filter(shown).collect();
    format!(
        "#[doc = {}]",
        string(&format!("{fence}text\n{text}\n{fence}"))
    )
}
