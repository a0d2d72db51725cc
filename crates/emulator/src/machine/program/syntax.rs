//! Parses the structure of MLIR's generic form. Types and attribute values stay text, to be read
//! by whoever needs them.

use winnow::Parser;
use winnow::ascii::dec_uint;
use winnow::combinator::{opt, preceded};
use winnow::error::EmptyError;
use winnow::token::take_while;

use super::error::{LoadError, MAX_NESTING, MAX_PROGRAM_BYTES, MAX_PROGRAM_ITEMS, excerpt};
use super::tokens::{Parsed, balanced, eat, expect, list, string};

pub(super) struct Operation<'a> {
    pub name: &'a str,
    /// The name of the results, which are `%name#0` and so on if there are several.
    pub result_name: Option<&'a str>,
    pub result_types: Vec<&'a str>,
    pub operands: Vec<(&'a str, u32)>,
    /// Properties and attributes alike.
    pub attributes: Vec<(&'a str, &'a str)>,
    pub regions: Vec<Region<'a>>,
    pub location: &'a str,
}

/// A region of at most one block.
#[derive(Default)]
pub(super) struct Region<'a> {
    /// Names and types.
    pub arguments: Vec<(&'a str, &'a str)>,
    pub operations: Vec<Operation<'a>>,
}

impl<'a> Operation<'a> {
    pub fn attribute(&self, name: &str) -> Option<&'a str> {
        self.attributes
            .iter()
            .find(|(key, _)| *key == name)
            .map(|(_, value)| *value)
    }
}

/// The line of `text` on which `part`, a slice of it, starts.
pub(super) fn line_of(text: &str, part: &str) -> usize {
    let offset = part.as_ptr().addr().saturating_sub(text.as_ptr().addr());
    1 + text
        .bytes()
        .take(offset)
        .filter(|&byte| byte == b'\n')
        .count()
}

/// Parses the one operation that a program consists of.
pub(super) fn parse(text: &str) -> Result<Operation<'_>, LoadError> {
    if text.len() > MAX_PROGRAM_BYTES {
        return Err(LoadError::TooLarge {
            what: "bytes",
            limit: MAX_PROGRAM_BYTES,
        });
    }
    let (mut input, mut size) = (text, Size::default());
    match operation(&mut input, &mut size) {
        Ok(module) if input.trim_ascii().is_empty() => Ok(module),
        _ if size.depth > MAX_NESTING => Err(LoadError::TooLarge {
            what: "levels of nesting",
            limit: MAX_NESTING,
        }),
        _ if size.items > MAX_PROGRAM_ITEMS => Err(LoadError::TooLarge {
            what: "operations and values",
            limit: MAX_PROGRAM_ITEMS,
        }),
        _ => {
            let rest = input.trim_ascii_start();
            let found = if rest.is_empty() {
                "end of text".into()
            } else {
                excerpt(rest)
            };
            Err(LoadError::Syntax {
                line: line_of(text, rest),
                found,
            })
        }
    }
}

#[derive(Default)]
struct Size {
    depth: usize,
    items: usize,
}

impl Size {
    /// Counts one more item before memory is spent on it.
    fn grow(&mut self) -> Parsed<()> {
        self.items += 1;
        if self.items > MAX_PROGRAM_ITEMS || self.depth > MAX_NESTING {
            return Err(EmptyError);
        }
        Ok(())
    }

    fn list<'a, T>(
        &mut self,
        input: &mut &'a str,
        close: &'static str,
        mut item: impl FnMut(&mut &'a str) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        list(input, close, |input| self.grow().and_then(|()| item(input)))
    }
}

fn operation<'a>(input: &mut &'a str, size: &mut Size) -> Parsed<Operation<'a>> {
    size.grow()?;
    let mut result_name = None;
    if eat(input, "%") {
        result_name = Some(identifier(input)?);
        opt(preceded(':', dec_uint::<_, u32, _>)).parse_next(input)?;
        expect(input, "=")?;
    }
    let name = string(input)?;
    expect(input, "(")?;
    let operands = size.list(input, ")", operand)?;
    let mut attributes = Vec::new();
    if eat(input, "<{") {
        attributes = size.list(input, "}>", attribute)?;
    }
    let mut regions = Vec::new();
    if eat(input, "(") {
        regions = list(input, ")", |input| region(input, size))?;
    }
    if eat(input, "{") {
        attributes.extend(size.list(input, "}", attribute)?);
    }
    // Operands have the types that their definitions gave them.
    expect(input, ":")?;
    balanced(input, b" ")?;
    expect(input, "->")?;
    let result_types = if eat(input, "(") {
        size.list(input, ")", ty)?
    } else {
        vec![ty(input)?]
    };
    let location = location(input)?;
    Ok(Operation {
        name,
        result_name,
        result_types,
        operands,
        attributes,
        regions,
        location,
    })
}

fn region<'a>(input: &mut &'a str, size: &mut Size) -> Parsed<Region<'a>> {
    size.depth += 1;
    size.grow()?;
    expect(input, "{")?;
    let mut region = Region::default();
    if eat(input, "^") {
        identifier(input)?;
        if eat(input, "(") {
            region.arguments = size.list(input, ")", block_argument)?;
        }
        expect(input, ":")?;
    }
    while !eat(input, "}") {
        region.operations.push(operation(input, size)?);
    }
    size.depth -= 1;
    Ok(region)
}

fn block_argument<'a>(input: &mut &'a str) -> Parsed<(&'a str, &'a str)> {
    let (name, _) = operand(input)?;
    expect(input, ":")?;
    let ty = ty(input)?;
    location(input)?;
    Ok((name, ty))
}

fn operand<'a>(input: &mut &'a str) -> Parsed<(&'a str, u32)> {
    expect(input, "%")?;
    (
        identifier,
        opt(preceded('#', dec_uint)).map(Option::unwrap_or_default),
    )
        .parse_next(input)
}

fn attribute<'a>(input: &mut &'a str) -> Parsed<(&'a str, &'a str)> {
    *input = input.trim_ascii_start();
    let name = if input.starts_with('"') {
        string(input)?
    } else {
        identifier(input)?
    };
    Ok((
        name,
        if eat(input, "=") {
            balanced(input, b",")?
        } else {
            ""
        },
    ))
}

fn identifier<'a>(input: &mut &'a str) -> Parsed<&'a str> {
    take_while(1.., ('a'..='z', 'A'..='Z', '0'..='9', '_', '.', '$', '-')).parse_next(input)
}

fn ty<'a>(input: &mut &'a str) -> Parsed<&'a str> {
    balanced(input, b", \r\n")
}

fn location<'a>(input: &mut &'a str) -> Parsed<&'a str> {
    if !eat(input, "loc(") {
        return Ok("");
    }
    let location = balanced(input, b"")?;
    expect(input, ")")?;
    Ok(location)
}
