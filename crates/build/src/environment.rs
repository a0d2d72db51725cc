//! Environment variables, and the folders that they name.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use crate::error::{Error, ErrorKind, Result};

/// An environment variable's value, where empty counts as unset.
pub(crate) fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// A variable that is 0 or 1. Anything else is refused, so that `false` never means yes.
pub(crate) fn is_switched_on(name: &str) -> Result<bool> {
    match variable(name) {
        None => Ok(false),
        Some(value) if value == "0" || value == "1" => Ok(value == "1"),
        Some(value) => Err(Error::new(
            ErrorKind::Setting,
            format_args!("{name} must be 0 or 1, but is {value:?}"),
        )),
    }
}

/// Our folder in the user's cache.
pub(crate) fn user_cache() -> Option<PathBuf> {
    let base = variable("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|base| base.is_absolute());
    Some(
        base.or_else(|| Some(env::home_dir()?.join(".cache")))?
            .join("ascend-aot"),
    )
}

/// The folders of `PATH`.
pub(crate) fn search_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .collect()
}
