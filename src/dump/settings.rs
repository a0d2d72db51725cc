//! Where launches are saved, and which.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::RangeInclusive;
use std::path::{self, Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fmt};

use ascend_aot_bundle::is_identifier;

use crate::error::{Error, Result};

const FOLDER: &str = "ASCEND_AOT_DUMP";
const ONLY: &str = "ASCEND_AOT_DUMP_ONLY";

#[derive(Debug)]
pub(super) struct Settings {
    folder: PathBuf,
    only: Selection,
    launches: AtomicU64,
}

#[cfg(feature = "emulator")]
pub(crate) fn is_on() -> bool {
    folder().is_some()
}

fn folder() -> Option<PathBuf> {
    let value = env::var_os(FOLDER).filter(|value| !value.is_empty());
    value.map(PathBuf::from)
}

impl Settings {
    pub(super) fn get() -> Result<Option<&'static Self>> {
        static SETTINGS: OnceLock<Settings> = OnceLock::new();
        let (None, Some(folder)) = (SETTINGS.get(), folder()) else {
            return Ok(SETTINGS.get());
        };
        let only = Selection::parse(&env::var_os(ONLY).unwrap_or_default().to_string_lossy())?;
        let made = fs::create_dir_all(&folder).and_then(|()| path::absolute(&folder));
        let folder = made.map_err(|cause| {
            let given = format_args!("{folder:?}: {cause}");
            Error::invalid(FOLDER, "a folder that can be made", given)
        })?;
        Ok(Some(SETTINGS.get_or_init(|| Self {
            folder,
            only,
            launches: AtomicU64::new(0),
        })))
    }

    /// Counts a launch, and makes its file if it is wanted. Another run's files are kept.
    pub(super) fn next_file(&self, function: &str) -> io::Result<Option<(File, PathBuf)>> {
        let number = self.launches.fetch_add(1, Ordering::Relaxed) + 1;
        if !self.only.has(function, number) {
            return Ok(None);
        }
        let (mut run, mut suffix) = (1, String::new());
        loop {
            let name = format!("{number:06}-{function}{suffix}.safetensors");
            let path = self.folder.join(name);
            match File::create_new(&path) {
                Ok(file) => return Ok(Some((file, path))),
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => run += 1,
                Err(cause) => return Err(cannot_write(&path, &cause)),
            }
            suffix = format!(".{run}");
        }
    }
}

pub(super) fn cannot_write(path: &Path, cause: &dyn fmt::Display) -> io::Error {
    io::Error::other(format!("{FOLDER} cannot write {}: {cause}", path.display()))
}

/// A launch must be of one of the functions and in one of the ranges. An empty list has all.
#[derive(Debug, Default)]
struct Selection {
    functions: Vec<String>,
    numbers: Vec<RangeInclusive<u64>>,
}

impl Selection {
    fn parse(text: &str) -> Result<Self> {
        let mut selection = Self::default();
        for item in text.split(',').map(str::trim) {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            match (first.parse(), last.parse()) {
                (Ok(first @ 1..), Ok(last)) if first <= last => {
                    selection.numbers.push(first..=last)
                }
                _ if is_identifier(item) => selection.functions.push(item.to_owned()),
                _ if item.is_empty() => {}
                _ => {
                    let expected = "functions and launch numbers from 1, such as softmax,7,20-29";
                    return Err(Error::invalid(ONLY, expected, format_args!("{text:?}")));
                }
            }
        }
        Ok(selection)
    }

    fn has(&self, function: &str, number: u64) -> bool {
        (self.functions.is_empty() || self.functions.iter().any(|name| name == function))
            && (self.numbers.is_empty() || self.numbers.iter().any(|each| each.contains(&number)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launch_must_match_both_lists() {
        let only = Selection::parse("softmax, 7,20-29").unwrap();
        assert!(only.has("softmax", 7) && only.has("softmax", 29));
        assert!(!only.has("softmax", 8) && !only.has("scale", 7));
        assert!(Selection::parse("").unwrap().has("scale", 1));
        for bad in ["0", "9-3", "1-", "a b"] {
            let message = Selection::parse(bad).unwrap_err().to_string();
            assert!(message.contains(ONLY), "{message}");
        }
    }
}
