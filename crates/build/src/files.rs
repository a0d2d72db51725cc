//! Reading and writing files.

use std::env;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::error::{Error, Result};
use crate::interrupt::Temporary;
use crate::replace::{Staged, commit_all, folder_of};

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

/// Refuses a `path` that [`write_whole`] could not or should not replace.
pub(crate) fn check_writable(path: &Path) -> Result<()> {
    let check = || {
        let target = past_links(path)?;
        let folder = folder_of(&target);
        let problem = match fs::metadata(&target) {
            Ok(old) if old.is_dir() => "it is a folder".to_owned(),
            Ok(old) if old.permissions().readonly() => "it is read-only".to_owned(),
            Err(_) if !folder.is_dir() => format!("there is no folder {}", folder.display()),
            _ => return Ok(()),
        };
        Err(io::Error::other(problem))
    };
    check().map_err(Error::io("write", path))
}

/// Replaces a file so that it appears whole or not at all. It keeps its mode and its links.
pub(crate) fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let replace = || {
        let target = past_links(path)?;
        // Renaming over a device such as /dev/null would remove it.
        if fs::metadata(&target).is_ok_and(|old| !old.is_file()) {
            return fs::write(target, bytes);
        }
        let staged = Staged::new(&target, |file| file.write_all(bytes))?;
        commit_all(vec![staged]).map_err(|(_, cause)| cause)
    };
    replace().map_err(Error::io("write", path))
}

/// The file that writing to `path` would replace or create.
fn past_links(path: &Path) -> io::Result<PathBuf> {
    match fs::metadata(path) {
        Ok(file) if file.is_file() => fs::canonicalize(path),
        Ok(_) => Ok(path.to_owned()),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        Err(_) => match fs::read_link(path) {
            Ok(dangling) => past_links(&folder_of(path).join(dangling)),
            Err(_) => Ok(path.to_owned()),
        },
    }
}

/// A folder that is removed when dropped.
pub(crate) fn scratch_folder() -> Result<Temporary<TempDir>> {
    Temporary::new(|| TempDir::with_prefix("ascend-aot-"))
        .map_err(Error::io("make a folder in", &env::temp_dir()))
}
