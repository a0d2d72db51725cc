//! Remembers what a compiler made of an input.
//!
//! The cache only saves time: an entry that cannot be read or written is compiled again.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Result;
use crate::{files, sources};

/// What a compile keeps of earlier results.
const KEPT_BYTES: u64 = 256 << 20;

/// A folder of results, or none to compile everything.
pub(crate) struct Cache(Option<PathBuf>);

/// A result, and whether the cache had it.
pub(crate) struct Outcome<T> {
    pub(crate) value: T,
    pub(crate) cached: bool,
}

impl<T> Outcome<T> {
    pub(crate) fn try_map<U>(self, convert: impl FnOnce(T) -> Result<U>) -> Result<Outcome<U>> {
        Ok(Outcome {
            value: convert(self.value)?,
            cached: self.cached,
        })
    }
}

impl Cache {
    pub(crate) fn open(folder: Option<PathBuf>) -> Self {
        if let Some(folder) = &folder {
            prune(folder, KEPT_BYTES);
        }
        Self(folder)
    }

    /// What `compute` gave for these `inputs` before, if `is_current` accepts it, or gives now.
    pub(crate) fn get_or_compute<T: Serialize + DeserializeOwned>(
        &self,
        inputs: &[&str],
        is_current: impl FnOnce(&T) -> bool,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<Outcome<T>> {
        let Some(folder) = &self.0 else {
            return Ok(Outcome {
                value: compute()?,
                cached: false,
            });
        };
        let key = [env!("CARGO_PKG_VERSION"), &inputs.join("\0")].join("\0");
        let entry = folder.join(sources::sha256(key.as_bytes()));
        let stored = fs::read(&entry)
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok());
        if let Some(value) = stored.filter(is_current) {
            // An entry's time is that of its last use.
            let _ = File::open(&entry).and_then(|file| file.set_modified(SystemTime::now()));
            return Ok(Outcome {
                value,
                cached: true,
            });
        }
        let value = compute()?;
        if let (Ok(()), Ok(json)) = (fs::create_dir_all(folder), serde_json::to_vec(&value)) {
            let _ = files::write_whole(&entry, &json);
        }
        Ok(Outcome {
            value,
            cached: false,
        })
    }
}

/// Keeps the entries that were used last, up to `kept_bytes` in all, and removes the rest.
fn prune(folder: &Path, kept_bytes: u64) {
    let listing = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> = listing
        .filter_map(|entry| {
            let file = entry.metadata().ok()?;
            Some((Reverse(file.modified().ok()?), file.len(), entry.path()))
        })
        .collect();
    entries.sort();
    let mut total: u64 = 0;
    for (_, bytes, path) in entries {
        total = total.saturating_add(bytes);
        if total > kept_bytes {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_full_cache_keeps_what_was_used_last() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Cache::open(Some(folder.path().to_owned()));
        let is_cached = |cache: &Cache, input| {
            let outcome = cache.get_or_compute(&[input], |_| true, || Ok(1));
            outcome.unwrap().cached
        };
        let cache = open();
        assert_eq!(
            ["used", "unused"].map(|input| is_cached(&cache, input)),
            [false; 2]
        );
        for entry in fs::read_dir(&folder).unwrap() {
            let file = File::open(entry.unwrap().path()).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        // It leaves room for one entry of one byte, and is sparse.
        let large = File::create(folder.path().join("large")).unwrap();
        large.set_len(KEPT_BYTES - 1).unwrap();
        large
            .set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1))
            .unwrap();
        assert!(is_cached(&cache, "used"));

        let cache = open();
        assert_eq!(
            ["used", "unused"].map(|input| is_cached(&cache, input)),
            [true, false]
        );
        assert!(folder.path().join("large").exists());
    }
}
