//! Reads the text of types, attribute values and locations.

use winnow::Parser;
use winnow::ascii::{dec_int, dec_uint};
use winnow::combinator::{alt, opt, preceded, terminated};
use winnow::error::EmptyError;

use super::error::{MAX_PROGRAM_ITEMS, Problem};
use super::tokens::{Parsed, balanced, eat, expect, list, string};
use crate::machine::scalar;
use crate::machine::types::{Element, Space, Type};
use crate::machine::view::MAX_RANK;

/// How MLIR writes a size, stride or offset that is only known at run time.
pub(super) const DYNAMIC: i64 = i64::MIN;

/// A type with what it states about a view's layout.
pub(super) struct FullType {
    pub ty: Type,
    pub sizes: Vec<i64>,
    /// Empty if the view is dense.
    pub strides: Vec<i64>,
}

pub(super) fn full_type(text: &str) -> Result<FullType, Problem> {
    let mut input = text;
    let parsed = if eat(&mut input, "memref<") {
        view_type(&mut input).ok()
    } else {
        let scalar = |element| FullType {
            ty: Type::Scalar(element),
            sizes: vec![],
            strides: vec![],
        };
        element(text).map(scalar)
    };
    parsed.ok_or_else(|| Problem::unsupported("type", text))
}

fn view_type(input: &mut &str) -> Parsed<FullType> {
    let mut sizes = Vec::new();
    while let Some(size) = opt(terminated(extent, 'x')).parse_next(input)? {
        if sizes.len() == MAX_RANK {
            return Err(EmptyError);
        }
        sizes.push(size);
    }
    let element = element(balanced(input, b",")?).ok_or(EmptyError)?;
    expect(input, ",")?;
    let mut strides = Vec::new();
    if eat(input, "strided<[") {
        strides = short_list(input, "]", extent)?;
        if eat(input, ", offset:") {
            extent(input)?;
        }
        expect(input, ">,")?;
    }
    expect(input, "#hivm.address_space<")?;
    let space = match *input {
        "gm>>" => Space::Gm,
        "ub>>" => Space::Ub,
        "cbuf>>" => Space::L1,
        "cc>>" => Space::L0c,
        _ => return Err(EmptyError),
    };
    Ok(FullType {
        ty: Type::View {
            element,
            space,
            rank: sizes.len(),
        },
        sizes,
        strides,
    })
}

fn element(text: &str) -> Option<Element> {
    Some(match text {
        "i1" => Element::I1,
        "i8" | "si8" => Element::I8,
        "i16" | "si16" => Element::I16,
        "i32" | "si32" => Element::I32,
        // A pointer is only ever to one of the program's strings, and holds its number.
        "i64" | "si64" | "index" | "!llvm.ptr" => Element::I64,
        "ui8" => Element::U8,
        "ui16" => Element::U16,
        "ui32" => Element::U32,
        "ui64" => Element::U64,
        "f16" => Element::F16,
        "bf16" => Element::Bf16,
        "f32" => Element::F32,
        "f64" => Element::F64,
        _ => return None,
    })
}

fn extent(input: &mut &str) -> Parsed<i64> {
    *input = input.trim_ascii_start();
    alt(('?'.value(DYNAMIC), dec_int)).parse_next(input)
}

/// A list with at most one item for each axis of a view.
fn short_list<'a, T>(
    input: &mut &'a str,
    close: &str,
    item: impl FnMut(&mut &'a str) -> Parsed<T>,
) -> Parsed<Vec<T>> {
    bounded_list(input, close, MAX_RANK, item)
}

fn bounded_list<'a, T>(
    input: &mut &'a str,
    close: &str,
    mut room: usize,
    mut item: impl FnMut(&mut &'a str) -> Parsed<T>,
) -> Parsed<Vec<T>> {
    list(input, close, |input| {
        room = room.checked_sub(1).ok_or(EmptyError)?;
        item(input)
    })
}

/// `array<i64: 1, 2>`
pub(super) fn integer_array(mut text: &str) -> Option<Vec<i64>> {
    expect(&mut text, "array<i64").ok()?;
    eat(&mut text, ":");
    short_list(&mut text, ">", extent).ok()
}

/// The lengths of the groups of `[[0, 1], [2]]`.
pub(super) fn group_lengths(mut text: &str) -> Option<Vec<usize>> {
    expect(&mut text, "[").ok()?;
    let group = |input: &mut &str| {
        expect(input, "[")?;
        Ok(short_list(input, "]", extent)?.len())
    };
    short_list(&mut text, "]", group).ok()
}

/// The text of each item between `open` and `close`, which start `text`.
pub(super) fn items<'a>(mut text: &'a str, open: &str, close: &str) -> Option<Vec<&'a str>> {
    expect(&mut text, open).ok()?;
    bounded_list(&mut text, close, MAX_PROGRAM_ITEMS, |input| {
        balanced(input, b",")
    })
    .ok()
}

/// `PIPE_V` from `#hivm.pipe<PIPE_V>`.
pub(super) fn keyword(text: &str) -> Option<&str> {
    text.split_once('<')?.1.strip_suffix('>')
}

/// The name in `"name"`, `@name` or `@"name"`.
pub(super) fn symbol(text: &str) -> &str {
    text.trim_start_matches('@').trim_matches('"')
}

/// The text that a string's contents stand for.
pub(super) fn unescape(contents: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), contents.as_bytes());
    while let [first, tail @ ..] = rest {
        let digit = |index: usize| char::from(*tail.get(index)?).to_digit(16);
        let (byte, length) = match (first, digit(0), digit(1), tail.first()) {
            (b'\\', Some(high), Some(low), _) => ((high * 16 + low) as u8, 3),
            (b'\\', _, _, Some(&escaped)) => (escaped, 2),
            _ => (*first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The register contents for a constant such as `-1 : i32`, `true` or `0x7FC00000 : f32`.
pub(super) fn constant(text: &str, element: Element) -> Option<i64> {
    let literal = text.split(' ').next()?;
    let value = match (literal, literal.strip_prefix("0x")) {
        ("true", _) => 1,
        ("false", _) => 0,
        (_, Some(digits)) => u64::from_str_radix(digits, 16).ok()? as i64,
        _ if element == Element::F32 => literal.parse::<f32>().ok()?.to_bits().into(),
        _ if element.is_float() => scalar::from_f64(element, literal.parse().ok()?),
        _ => literal.parse::<i128>().ok()? as i64,
    };
    Some(scalar::wrap(element, value))
}

/// The innermost file and line of a location that are in the user's own Python.
pub(super) fn python_line(mut text: &str) -> Option<(&str, u32)> {
    loop {
        text = &text[text.find('"')?..];
        let (file, line) = (string, opt(preceded(':', dec_uint)))
            .parse_next(&mut text)
            .ok()?;
        let is_tritons = ["triton/language/", "triton_patch/"]
            .iter()
            .any(|dir| file.contains(dir));
        if let Some(line) = line.filter(|_| file.ends_with(".py") && !is_tritons) {
            return Some((file, line));
        }
    }
}
