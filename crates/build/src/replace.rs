//! Replaces several files, all or none.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

use crate::interrupt::{self, Listing, Temporary};

/// A file's new contents, complete, beside it under a temporary name. Dropping it removes them.
pub struct Staged {
    replacement: Replacement,
    listing: Listing,
}

struct Replacement {
    contents: TempPath,
    target: PathBuf,
}

impl Staged {
    /// Has `write` fill a temporary file with the mode of `target`.
    ///
    /// # Errors
    ///
    /// If the file cannot be made or written.
    pub fn new(target: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<Self> {
        // The mode of any new file, less the umask; temporary files are private by default.
        let mode = Permissions::from_mode(0o666);
        let Temporary(mut file, listing) =
            Temporary::new(|| temporary().permissions(mode).tempfile_in(folder_of(target)))?;
        let old = fs::metadata(target).ok();
        if let Some(old) = &old {
            file.as_file().set_permissions(old.permissions())?;
        }
        write(file.as_file_mut())?;
        if old.is_some() {
            // Otherwise a power cut could lose both the old contents and the new.
            file.as_file().sync_data()?;
        }
        let replacement = Replacement {
            contents: file.into_temp_path(),
            target: target.to_owned(),
        };
        Ok(Self {
            replacement,
            listing,
        })
    }
}

impl Replacement {
    /// Puts the new contents in place. With `undoable`, the old ones are kept for [`Replaced::undo`].
    fn commit(self, undoable: bool) -> io::Result<Replaced> {
        let target = self.target;
        let keep_old = |path: &Path| {
            // Some file systems have no hard links.
            fs::hard_link(&target, path).or_else(|error| match error.kind() {
                io::ErrorKind::AlreadyExists => Err(error),
                _ => fs::copy(&target, path).map(drop),
            })
        };
        let old = if undoable && target.exists() {
            Some(
                temporary()
                    .make_in(folder_of(&target), keep_old)?
                    .into_temp_path(),
            )
        } else {
            None
        };
        self.contents.persist(&target)?;
        Ok(Replaced { old, target })
    }
}

struct Replaced {
    old: Option<TempPath>,
    target: PathBuf,
}

impl Replaced {
    /// Does what it can: the failure that led here is the one to report.
    fn undo(self) {
        match self.old.map(|old| old.persist(&self.target)) {
            Some(Ok(())) => {}
            // Better under a temporary name than gone.
            Some(Err(failed)) => drop(failed.path.keep()),
            None => drop(fs::remove_file(&self.target)),
        }
    }
}

/// Puts every file in place.
///
/// # Errors
///
/// If one fails: its position and the cause. The others are restored.
pub fn commit_all(files: Vec<Staged>) -> Result<(), (usize, io::Error)> {
    let (files, _listings): (Vec<_>, Vec<_>) = (files
        .into_iter()
        .map(|file| (file.replacement, file.listing)))
    .unzip();
    interrupt::uninterrupted(|| replace_all(files))
}

fn replace_all(files: Vec<Replacement>) -> Result<(), (usize, io::Error)> {
    let count = files.len();
    let mut done = Vec::new();
    for (position, file) in files.into_iter().enumerate() {
        match file.commit(position + 1 < count) {
            Ok(replaced) => done.push(replaced),
            Err(error) => {
                done.into_iter().for_each(Replaced::undo);
                return Err((position, error));
            }
        }
    }
    Ok(())
}

fn temporary() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".ascend-aot-");
    builder
}

/// The folder that holds `path`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn when_the_last_file_cannot_be_put_in_place_the_others_are_taken_back() {
        let folder = tempfile::tempdir().unwrap();
        let [old, new, blocked] = ["old", "new", "blocked"].map(|name| folder.path().join(name));
        fs::write(&old, "before").unwrap();
        let stage =
            |path| Staged::new(path, |file| std::io::Write::write_all(file, b"after")).unwrap();
        let staged = vec![stage(&old), stage(&new), stage(&blocked)];
        fs::create_dir(&blocked).unwrap();

        assert_eq!(commit_all(staged).unwrap_err().0, 2);
        assert_eq!(fs::read_to_string(&old).unwrap(), "before");
        let mut left: Vec<_> = fs::read_dir(&folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect();
        left.sort();
        assert_eq!(left, [blocked, old]);
    }
}
