//! The `loc(...)` that MLIR prints after an operation.

use std::collections::HashMap;

/// How the front end names Triton's own files.
const TRITON_FILES: &str = "triton/language/";

/// Call sites nest no deeper than this in real kernels.
const ALIAS_DEPTH: usize = 32;

/// The first position in `text`, written `"file":line:column`, that is in the user's Python.
pub(super) fn in_text(text: &str) -> Option<(String, u32)> {
    let mut parts = text.split('"').skip(1);
    loop {
        let (file, after) = (parts.next()?, parts.next()?);
        let line = after
            .strip_prefix(':')
            .and_then(|after| after.split(':').next()?.parse().ok());
        if let Some(line @ 1..) = line
            && !file.starts_with(TRITON_FILES)
            && !file.ends_with(".mlir")
        {
            return Some((unescape(file), line));
        }
    }
}

/// The text of the location that ends a line, from `loc(` on.
pub(super) fn of_line(line: &str) -> &str {
    line.rfind(" loc(").map_or("", |at| &line[at + 1..])
}

/// MLIR writes a byte outside printable ASCII as a backslash and two hex digits.
fn unescape(text: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = text;
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let byte = escape
            .get(..2)
            .and_then(|hex| u8::from_str_radix(hex, 16).ok());
        bytes.push(byte.unwrap_or(b'\\'));
        rest = escape
            .get(if byte.is_some() { 2.. } else { 1.. })
            .unwrap_or_default();
    }
    bytes.extend(rest.bytes());
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Makes every position in the compiler's own `files` unknown. They lie in a scratch folder.
pub(super) fn forget_files(text: &str, files: &[&str]) -> String {
    files.iter().fold(text.to_owned(), |text, file| {
        let mut clean = String::with_capacity(text.len());
        let mut rest = text.as_str();
        while let Some((before, after)) = rest.split_once(&format!("{file}\":")) {
            clean += before
                .rsplit_once('"')
                .map_or(before, |(kept, _folder)| kept);
            clean += "unknown";
            rest = after.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':');
        }
        clean + rest
    })
}

/// The `#loc1 = loc(...)` lines of a module that is not printed in local scope.
pub(super) struct Aliases<'a>(HashMap<&'a str, &'a str>);

impl<'a> Aliases<'a> {
    pub(super) fn of_module(text: &'a str) -> Self {
        let alias = |line: &'a str| {
            let (name, value) = line.strip_prefix("#loc")?.split_once(" = loc(")?;
            Some((name, value.strip_suffix(')')?))
        };
        Self(text.lines().filter_map(alias).collect())
    }

    /// The location of `line` as local scope would print it.
    pub(super) fn resolve(&self, line: &str) -> String {
        self.expand(of_line(line), ALIAS_DEPTH)
    }

    fn expand(&self, text: &str, depth: usize) -> String {
        let mut parts = text.split("#loc");
        let start = parts.next().unwrap_or_default().to_owned();
        parts.fold(start, |expanded, part| {
            let rest = part.trim_start_matches(|c: char| c.is_ascii_digit());
            match self.0.get(&part[..part.len() - rest.len()]) {
                Some(value) if depth > 0 => expanded + &self.expand(value, depth - 1) + rest,
                _ => expanded + rest,
            }
        })
    }
}
