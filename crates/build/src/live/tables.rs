//! Launched variants as `[[kernel]]` tables.

use std::collections::{BTreeMap, BTreeSet};

use ascend_aot_bundle::{Constant, is_identifier};

use super::launched::Launched;

/// A table for each function, signature and set of options, in the order of their first launches.
pub(super) fn write(variants: &[Launched]) -> String {
    let mut tables = Vec::<(String, Vec<&Launched>)>::new();
    for variant in variants {
        let head = head(variant);
        match tables.iter_mut().find(|(other, _)| *other == head) {
            Some((_, members)) => members.push(variant),
            None => tables.push((head, vec![variant])),
        }
    }
    let tables = tables.iter().map(|(head, members)| table(head, members));
    tables.collect::<Vec<_>>().join("\n")
}

/// What the variants' constants look like, each said once.
pub(super) fn remarks<'a>(variants: impl IntoIterator<Item = &'a Launched>) -> Vec<String> {
    let mut names = BTreeMap::<_, BTreeSet<_>>::new();
    for (name, remark) in variants.into_iter().flat_map(|variant| &variant.remarks) {
        names.entry(remark).or_default().insert(key(name));
    }
    let line = |(remark, names): (_, BTreeSet<_>)| {
        format!("{}: {remark}", Vec::from_iter(names).join(", "))
    };
    names.into_iter().map(line).collect()
}

fn head(variant: &Launched) -> String {
    let signature = variant
        .signature
        .iter()
        .map(|(name, spelling)| (name, string(spelling)));
    let options = variant.options().map(|options| {
        let pairs = options.iter().map(|(name, value)| (name, literal(value)));
        format!("options = {}\n", inline(pairs))
    });
    format!(
        "[[kernel]]\nsource = {}\nfunction = {}\nsignature = {}\n{}",
        string(&variant.source),
        string(&variant.function),
        inline(signature),
        options.unwrap_or_default()
    )
}

fn table(head: &str, variants: &[&Launched]) -> String {
    let mut text = head.to_owned();
    for remark in remarks(variants.iter().copied()) {
        text += &format!("# {remark}\n");
    }
    let set = |variant: &&Launched| {
        inline(
            variant
                .constants
                .iter()
                .map(|(name, value)| (name, literal(value))),
        )
    };
    match &variants.iter().map(set).collect::<Vec<_>>()[..] {
        [none] if none == "{}" => text,
        [one] => format!("{text}constants = [{one}]\n"),
        sets => format!("{text}constants = [\n    {},\n]\n", sets.join(",\n    ")),
    }
}

fn inline<'a>(pairs: impl Iterator<Item = (&'a String, String)>) -> String {
    let pairs: Vec<_> = pairs
        .map(|(name, value)| format!("{} = {value}", key(name)))
        .collect();
    if pairs.is_empty() {
        return "{}".to_owned();
    }
    format!("{{ {} }}", pairs.join(", "))
}

fn key(name: &str) -> String {
    if is_identifier(name) {
        name.to_owned()
    } else {
        string(name)
    }
}

fn literal(value: &Constant) -> String {
    match value {
        Constant::Text(text) => string(text),
        Constant::Function(name) => format!("{{ function = {} }}", string(name)),
        Constant::Tuple(items) => format!(
            "[{}]",
            items.iter().map(literal).collect::<Vec<_>>().join(", ")
        ),
        Constant::Int(_) | Constant::Bool(_) | Constant::Float(_) => value.to_string(),
    }
}

/// TOML has all of JSON's escapes, and wants one more.
fn string(text: &str) -> String {
    serde_json::Value::from(text)
        .to_string()
        .replace('\x7f', "\\u007f")
}
