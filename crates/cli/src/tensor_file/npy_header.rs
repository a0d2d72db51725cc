//! The text of a `.npy` header: `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
//!
//! It is a Python literal, but the crates that parse those recurse, and take exponential time
//! on nested brackets. An array of numbers needs no nesting, so this reads one level, once.

use super::error::{Problem, excerpt};

#[derive(Debug)]
pub struct Header<'a> {
    pub descriptor: &'a str,
    pub fortran_order: bool,
    pub shape: Vec<usize>,
}

impl<'a> Header<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Problem> {
        let mut text = Cursor(text);
        let (mut descriptor, mut fortran_order, mut shape) = (None, None, None);
        text.expect("{")?;
        text.items("}", |text| {
            let key = text.string()?;
            text.expect(":")?;
            match key {
                "descr" if text.skip("[") => {
                    return Err(Problem::UnsupportedType("structured records".into()));
                }
                "descr" => descriptor = Some(text.string()?),
                "fortran_order" => fortran_order = Some(text.boolean()?),
                "shape" => shape = Some(text.shape()?),
                _ => return Err(Problem::Header(format!("unknown key {:?}", excerpt(key)))),
            }
            Ok(())
        })?;
        if !text.0.trim().is_empty() {
            return Err(text.unexpected("the end"));
        }
        let missing = |key| Problem::Header(format!("it has no {key:?}"));
        Ok(Self {
            descriptor: descriptor.ok_or_else(|| missing("descr"))?,
            fortran_order: fortran_order.ok_or_else(|| missing("fortran_order"))?,
            shape: shape.ok_or_else(|| missing("shape"))?,
        })
    }

    pub fn text(&self) -> String {
        let order = if self.fortran_order { "True" } else { "False" };
        let axes: Vec<_> = self.shape.iter().map(usize::to_string).collect();
        let comma = if axes.len() == 1 { "," } else { "" };
        let (descriptor, axes) = (self.descriptor, axes.join(", "));
        format!("{{'descr': '{descriptor}', 'fortran_order': {order}, 'shape': ({axes}{comma}), }}")
    }
}

/// The text that is left to read.
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn skip(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_start();
        self.0
            .strip_prefix(token)
            .map(|rest| self.0 = rest)
            .is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), Problem> {
        if self.skip(token) {
            Ok(())
        } else {
            Err(self.unexpected(&format!("`{token}`")))
        }
    }

    fn unexpected(&self, expected: &str) -> Problem {
        Problem::Header(format!(
            "expected {expected} at `{}`",
            excerpt(self.0.trim())
        ))
    }

    /// Reads items with commas between them, and perhaps after the last, through `close`.
    fn items(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        while !self.skip(close) {
            item(self)?;
            if !self.skip(",") {
                return self.expect(close);
            }
        }
        Ok(())
    }

    fn string(&mut self) -> Result<&'a str, Problem> {
        let quote = ["'", "\""].into_iter().find(|quote| self.skip(quote));
        let (string, rest) = quote
            .and_then(|quote| self.0.split_once(quote))
            .ok_or_else(|| self.unexpected("a string"))?;
        self.0 = rest;
        Ok(string)
    }

    fn boolean(&mut self) -> Result<bool, Problem> {
        if self.skip("True") {
            Ok(true)
        } else {
            self.expect("False").map(|()| false)
        }
    }

    fn shape(&mut self) -> Result<Vec<usize>, Problem> {
        let mut shape = Vec::new();
        self.expect("(")?;
        self.items(")", |text| {
            let rest = text.0.trim_start_matches(|c: char| c.is_ascii_digit());
            let digits = &text.0[..text.0.len() - rest.len()];
            shape.push(
                digits
                    .parse()
                    .map_err(|_| text.unexpected("the length of an axis"))?,
            );
            // Python 2 marked its long integers.
            text.0 = rest.strip_prefix('L').unwrap_or(rest);
            Ok(())
        })?;
        Ok(shape)
    }
}
