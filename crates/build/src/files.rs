//! Reading and writing files, and where ours are kept.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::error::{Error, Result};

/// An environment variable's value, where empty counts as unset.
pub(crate) fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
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

/// The folder that holds `file`.
pub(crate) fn folder_of(file: &Path) -> &Path {
    file.parent()
        .filter(|folder| *folder != Path::new(""))
        .unwrap_or(Path::new("."))
}

/// Reads a file of at most `limit` bytes.
pub(crate) fn read_at_most(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::other(format!(
            "it is over the limit of {} MiB",
            limit >> 20
        )));
    }
    Ok(bytes)
}

pub(crate) fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    fs::write(path, bytes).map_err(Error::io("write", path))
}

/// Replaces a file so that it appears whole or not at all.
pub(crate) fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let replace = || {
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let existing = fs::metadata(&path).ok();
        // Renaming over a device such as /dev/null would remove it.
        if existing
            .as_ref()
            .is_some_and(|existing| !existing.is_file())
        {
            return fs::write(path, bytes);
        }
        let permissions = existing.map_or(Permissions::from_mode(0o666), |old| old.permissions());
        let mut file = tempfile::Builder::new()
            .permissions(permissions)
            .tempfile_in(folder_of(&path))?;
        file.write_all(bytes)?;
        file.persist(&path)?;
        Ok(())
    };
    replace().map_err(Error::io("write", path))
}

/// A folder that is removed when dropped.
pub(crate) fn scratch_folder() -> Result<TempDir> {
    TempDir::with_prefix("ascend-aot-").map_err(Error::io("make a folder in", &env::temp_dir()))
}
