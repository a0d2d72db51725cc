//! Splits `FILE.safetensors:NAME`, where both the path and the name may hold colons.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Npy,
    Safetensors,
}

impl Format {
    /// The format that a path's extension names, in any letter case.
    pub fn of(path: &Path) -> Option<Self> {
        let path = path.as_os_str().as_bytes().to_ascii_lowercase();
        if path.ends_with(b".npy") {
            Some(Self::Npy)
        } else if path.ends_with(b".safetensors") {
            Some(Self::Safetensors)
        } else {
            None
        }
    }
}

/// A file and, optionally, the name of a tensor in it.
#[derive(Debug, PartialEq, Eq)]
pub struct Location {
    pub path: PathBuf,
    pub name: Option<String>,
}

impl Location {
    /// Takes the longest reading that names an existing file.
    pub fn of_input(text: &Path) -> Self {
        if text.exists() {
            return Self::whole(text);
        }
        Self::splits(text)
            .rfind(|split| split.path.is_file())
            .or_else(|| Self::split_at_extension(text))
            .unwrap_or_else(|| Self::whole(text))
    }

    /// An output need not exist, so its extension decides.
    pub fn of_output(text: &Path) -> Self {
        match Format::of(text) {
            Some(_) => Self::whole(text),
            None => Self::split_at_extension(text).unwrap_or_else(|| Self::whole(text)),
        }
    }

    fn whole(text: &Path) -> Self {
        Self {
            path: text.to_owned(),
            name: None,
        }
    }

    fn split_at_extension(text: &Path) -> Option<Self> {
        Self::splits(text).rfind(|split| Format::of(&split.path).is_some())
    }

    fn splits(text: &Path) -> impl DoubleEndedIterator<Item = Self> {
        let bytes = text.as_os_str().as_bytes();
        (0..bytes.len())
            .filter(|&at| bytes[at] == b':')
            .map(|at| Self {
                path: OsStr::from_bytes(&bytes[..at]).into(),
                name: Some(String::from_utf8_lossy(&bytes[at + 1..]).into_owned()),
            })
    }
}
