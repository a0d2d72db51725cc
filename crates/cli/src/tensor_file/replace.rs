//! Replaces several files, all or none.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

/// A file's new contents, complete, beside it under a temporary name. Dropping it removes them.
pub struct Staged {
    contents: TempPath,
    target: PathBuf,
}

impl Staged {
    pub fn new(target: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<Self> {
        // The mode of any new file, less the umask; temporary files are private by default.
        let mut file = temporary()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder(target))?;
        let old = fs::metadata(target).ok();
        if let Some(old) = &old {
            file.as_file().set_permissions(old.permissions())?;
        }
        write(file.as_file_mut())?;
        if old.is_some() {
            // Otherwise a power cut could lose both the old contents and the new.
            file.as_file().sync_data()?;
        }
        Ok(Self {
            contents: file.into_temp_path(),
            target: target.to_owned(),
        })
    }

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
                    .make_in(folder(&target), keep_old)?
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

/// Puts every file in place. If one fails, restores the others and returns its position.
pub fn commit_all(files: Vec<Staged>) -> Result<(), (usize, io::Error)> {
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
pub fn folder(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}
