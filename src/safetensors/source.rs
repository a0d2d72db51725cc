//! An open file, which its errors name.

use std::fmt;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

impl Error {
    pub(super) fn file(path: &Path, problem: impl fmt::Display) -> Self {
        Self::File {
            path: path.to_owned(),
            problem: problem.to_string(),
        }
    }
}

#[derive(Debug)]
pub(super) struct Source {
    path: PathBuf,
    file: File,
    pub(super) len: u64,
}

impl Source {
    /// Looks before opening, since opening a pipe would wait for a writer.
    pub(super) fn open(path: &Path) -> Result<Self> {
        let failed = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => Error::file(path, "no such file"),
            _ => Error::file(path, error),
        };
        let metadata = fs::metadata(path).map_err(failed)?;
        if !metadata.is_file() {
            return Err(Error::file(path, "this is not a regular file"));
        }
        Ok(Self {
            path: path.to_owned(),
            file: File::open(path).map_err(failed)?,
            len: metadata.len(),
        })
    }

    pub(super) fn error(&self, problem: impl fmt::Display) -> Error {
        Error::file(&self.path, problem)
    }

    pub(super) fn read_into(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let read = self.file.read_exact_at(bytes, offset);
        read.map_err(|error| self.error(error))
    }

    pub(super) fn read(&self, offset: u64, len: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; len as usize];
        self.read_into(offset, &mut bytes)?;
        Ok(bytes)
    }

    /// Checks that the file has at least the bytes that its header describes.
    pub(super) fn check_reaches(&self, end: u64) -> Result<()> {
        if self.len >= end {
            return Ok(());
        }
        Err(self.error(format_args!(
            "the file is cut off (truncated): it has {} of the {end} bytes that its header \
             describes; copy or save it again",
            self.len
        )))
    }
}

/// The start of a text from a file, made safe to print on one line.
pub(super) fn excerpt(text: &str) -> String {
    const SHOWN: usize = 200;
    let mut shown: String = text.chars().take(SHOWN).collect();
    if shown.len() < text.len() {
        shown.push_str("...");
    }
    shown.replace(char::is_control, " ")
}
