//! Edits that leave a program's text well formed, so that most of them reach execution.

use std::ops::Range;

use fastrand::Rng;

/// Sizes, addresses and strides at which something changes.
const NUMBERS: [i64; 20] = [
    0,
    1,
    -1,
    2,
    3,
    7,
    8,
    15,
    16,
    17,
    32,
    255,
    4096,
    65535,
    65536,
    196_576,
    1 << 31,
    1 << 61,
    i64::MAX,
    i64::MIN,
];

const ELEMENTS: [(&str, &str); 8] = [
    ("f16", "half"),
    ("bf16", "bfloat16_t"),
    ("f32", "float"),
    ("i1", "bool"),
    ("i8", "int8_t"),
    ("i16", "int16_t"),
    ("i32", "int32_t"),
    ("i64", "int64_t"),
];

/// Makes one edit.
pub fn edit(text: &mut String, random: &mut Rng) {
    let number = |rest: &str| rest.starts_with(|c: char| c == '-' || c.is_ascii_digit());
    match random.u8(..10) {
        0..=4 => {
            let value = NUMBERS[random.usize(..NUMBERS.len())];
            if let Some(word) = pick(text, random, number) {
                text.replace_range(word, &value.to_string());
            }
        }
        5 | 6 => exchange(text, random, |rest| rest.starts_with('%')),
        7 => exchange(text, random, |rest| {
            rest.starts_with("arith.") || rest.starts_with('@')
        }),
        8 => {
            let [from, to] = [(); 2].map(|()| ELEMENTS[random.usize(..ELEMENTS.len())]);
            *text = (text.replace(&format!("x{},", from.0), &format!("x{},", to.0)))
                .replace(&format!("_{}", from.1), &format!("_{}", to.1));
        }
        _ => {
            let effect =
                |rest: &str| rest.starts_with("hivm.hir.") || rest.starts_with("func.call");
            if let Some(word) = pick(text, random, effect) {
                let start = text[..word.start].rfind('\n').unwrap_or(0);
                let end = text[word.end..]
                    .find('\n')
                    .map_or(text.len(), |at| word.end + at);
                text.replace_range(start..end, "");
            }
        }
    }
}

/// Overwrites one word with another of its kind.
fn exchange(text: &mut String, random: &mut Rng, is_wanted: impl Fn(&str) -> bool + Copy) {
    if let (Some(from), Some(to)) = (pick(text, random, is_wanted), pick(text, random, is_wanted)) {
        let word = text[from].to_owned();
        text.replace_range(to, &word);
    }
}

/// Any word for which `is_wanted` accepts the text from its start on.
fn pick(text: &str, random: &mut Rng, is_wanted: impl Fn(&str) -> bool) -> Option<Range<usize>> {
    let after_separator = text
        .match_indices([' ', '(', '<', '"'])
        .map(|(at, _)| at + 1);
    let starts: Vec<_> = after_separator
        .filter(|&start| is_wanted(&text[start..]))
        .collect();
    let start = *random.choice(&starts)?;
    let is_number = text[start..].starts_with(|c: char| c.is_ascii_digit());
    let ends = |c: char| " ,)>]\"}".contains(c) || (is_number && c == 'x');
    Some(start..start + text[start..].find(ends)?)
}
