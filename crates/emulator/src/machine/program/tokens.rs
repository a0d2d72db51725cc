//! The small parsers that the others are built from. Each skips the white space before it.

use winnow::Parser;
use winnow::ascii::take_escaped;
use winnow::combinator::delimited;
use winnow::error::EmptyError;
use winnow::token::{any, take_till};

/// A failure leaves the input where the trouble is, so it needs to carry nothing.
pub(super) type Parsed<T> = Result<T, EmptyError>;

/// Consumes `token` if it comes next.
pub(super) fn eat(input: &mut &str, token: &str) -> bool {
    input
        .trim_ascii_start()
        .strip_prefix(token)
        .map(|rest| *input = rest)
        .is_some()
}

pub(super) fn expect(input: &mut &str, token: &str) -> Parsed<()> {
    if eat(input, token) {
        Ok(())
    } else {
        Err(EmptyError)
    }
}

/// The contents of a quoted string, with its escapes as they are.
pub(super) fn string<'a>(input: &mut &'a str) -> Parsed<&'a str> {
    *input = input.trim_ascii_start();
    delimited(
        '"',
        take_escaped(take_till(1.., ['"', '\\']), '\\', any),
        '"',
    )
    .parse_next(input)
}

/// Items separated by commas, up to and including `close`.
pub(super) fn list<'a, T>(
    input: &mut &'a str,
    close: &str,
    mut item: impl FnMut(&mut &'a str) -> Parsed<T>,
) -> Parsed<Vec<T>> {
    let mut items = Vec::new();
    while !eat(input, close) {
        if !items.is_empty() {
            expect(input, ",")?;
        }
        items.push(item(input)?);
    }
    Ok(items)
}

/// Non-empty text up to one of `stops` or a closing bracket, outside all brackets and strings. It
/// does not recurse, so nesting costs no stack.
pub(super) fn balanced<'a>(input: &mut &'a str, stops: &[u8]) -> Parsed<&'a str> {
    *input = input.trim_ascii_start();
    let bytes = input.as_bytes();
    let (mut end, mut depth) = (0, 0_usize);
    while let Some(&byte) = bytes.get(end) {
        match byte {
            b'"' => {
                let mut rest = &input[end..];
                string(&mut rest)?;
                end = input.len() - rest.len() - 1;
            }
            b'-' if bytes.get(end + 1) == Some(&b'>') => end += 1,
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' if depth == 0 => break,
            b')' | b']' | b'}' | b'>' => depth -= 1,
            _ if depth == 0 && stops.contains(&byte) => break,
            _ => {}
        }
        end += 1;
    }
    if end == 0 || depth != 0 {
        return Err(EmptyError);
    }
    let (text, rest) = input.split_at(end);
    *input = rest;
    Ok(text.trim_ascii_end())
}
