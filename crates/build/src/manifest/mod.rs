//! `kernels.toml`: which functions to compile, for which types and constants.

mod choice;
mod entry;
mod place;
mod syntax;
mod unify;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use ascend_aot_bundle::{Source, limits};

pub(crate) use choice::Choice;
pub(crate) use entry::{Entry, FLAG};
use place::Place;

use crate::error::{Error, ErrorKind, Result};
use crate::replace::folder_of;
use crate::{files, sources};

/// The size of a manifest.
pub(crate) const MANIFEST_BYTES: u64 = 1 << 20;

const EXAMPLE: &str = r#"each kernel is written like this:
  [[kernel]]
  source = "softmax.py"
  function = "softmax"
  signature = { X = "*T", n = "i32" }
  types = { T = ["fp16", "fp32"] }
  constants = [{ BLOCK = 64 }, { BLOCK = 128 }]"#;

/// A manifest that has passed every check that needs no Python.
pub(crate) struct Manifest {
    path: PathBuf,
    /// Its name and hash, as a bundle lists them.
    pub(crate) source: Source,
    pub(crate) entries: Vec<Entry>,
}

impl Manifest {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let bytes = files::read_at_most(path, MANIFEST_BYTES).map_err(Error::io("read", path))?;
        Self::parse(path, &bytes)
    }

    pub(crate) fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let text = String::from_utf8(sources::normalise(bytes))
            .ok()
            .filter(|text| !text.contains('\0'));
        let text = text.ok_or_else(|| {
            let message = format!(
                "{} is not UTF-8 text; a manifest is a TOML file, saved as UTF-8",
                path.display()
            );
            Error::new(ErrorKind::Manifest, message)
        })?;
        let place = Place::new(path, &text);
        let document: syntax::Document =
            toml::from_str(&text).map_err(|cause| syntax_error(&cause, &text, &place))?;
        if document.kernel.is_empty() {
            return Err(place.error(0..0, "there is no kernel; add a `[[kernel]]` table"));
        }

        let mut entries = Vec::new();
        let mut room = limits::VARIANTS;
        for table in &document.kernel {
            let entry = Entry::check(table, &entries, room, &place)?;
            room -= entry.choices.len();
            entries.push(entry);
        }
        unify::signatures(&mut entries)
            .map_err(|(line, problem)| Error::at(ErrorKind::Manifest, path, line, problem))?;
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        Ok(Self {
            path: path.to_owned(),
            source: sources::describe(name, bytes),
            entries,
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The folder that source paths are relative to.
    pub(crate) fn root(&self) -> &Path {
        folder_of(&self.path)
    }

    /// An error at a line of this manifest.
    pub(crate) fn error(&self, line: u32, message: impl Display) -> Error {
        Error::at(ErrorKind::Manifest, &self.path, line, message)
    }

    /// An error at a line of one of the Python files.
    pub(crate) fn error_in(
        &self,
        kind: ErrorKind,
        file: &str,
        line: u32,
        message: impl Display,
    ) -> Error {
        Error::at(kind, &self.path.with_file_name(file), line, message)
    }
}

fn syntax_error(cause: &toml::de::Error, text: &str, place: &Place<'_>) -> Error {
    let span = cause.span().unwrap_or_default();
    let line = text
        .lines()
        .nth(place.line(span.clone()) as usize - 1)
        .unwrap_or_default();
    let error = place.error(span, cause.message());
    // Text that was pasted from a page or a document brings these, and they are hard to see.
    match line
        .chars()
        .find(|c| "\u{a0}\u{200b}\u{feff}“”‘’".contains(*c))
    {
        Some(odd) => error.note(format_args!(
            "this line has the character {}; TOML wants plain spaces and quotes",
            odd.escape_unicode()
        )),
        None if is_too_deep(cause.message()) => place.error(
            cause.span().unwrap_or_default(),
            "arrays and tables are nested over the limit of 80 levels",
        ),
        None if cause.message().starts_with("invalid type") => error.note(EXAMPLE),
        None => error,
    }
}

/// Whether this is the parser's message for nested values, or its message for a dotted key.
fn is_too_deep(message: &str) -> bool {
    message.starts_with("cannot recurse further") || message.starts_with("recursion limit")
}
