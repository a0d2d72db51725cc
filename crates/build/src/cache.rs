//! Remembers what a compiler made of an input.
//!
//! The cache only saves time: an entry that cannot be read or written is compiled again.

use std::fs;
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Result;
use crate::{files, sources};

/// A folder of results, or none to compile everything.
pub(crate) struct Cache(pub(crate) Option<PathBuf>);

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
