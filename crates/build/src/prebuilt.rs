//! Bundles that were compiled elsewhere, and that an environment variable names.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use ascend_aot_bundle::Bundle;

use crate::error::{Error, ErrorKind, Result};
use crate::manifest::Manifest;
use crate::sources;

/// A bundle file, or a folder of them.
pub(crate) struct Prebuilt<'a> {
    pub(crate) variable: &'a str,
    pub(crate) path: PathBuf,
    pub(crate) manifest: &'a Manifest,
}

impl Prebuilt<'_> {
    /// The file, or the one in the folder that was compiled from the manifest.
    pub(crate) fn open(&self) -> Result<Bundle> {
        if !self.path.is_dir() {
            return self.open_file(&self.path);
        }
        let mut found = Vec::new();
        for entry in fs::read_dir(&self.path).map_err(Error::io("read", &self.path))? {
            let file = entry.map_err(Error::io("read", &self.path))?.path();
            // Archives made on macOS put a hidden `._NAME` beside each file.
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            if name.ends_with(".bundle") && !name.starts_with('.') {
                let bundle = self.open_file(&file)?;
                if sources::is_from(&bundle, &self.manifest.source) {
                    found.push((name.into_owned(), bundle));
                }
            }
        }
        found.sort_by(|a, b| a.0.cmp(&b.0));
        match &found[..] {
            [(_, bundle)] => Ok(bundle.clone()),
            [] => Err(self.refuse_with_fix("no bundle there was compiled from this manifest")),
            [(first, _), (second, _), ..] => Err(self.refuse(format_args!(
                "{first} and {second} are both compiled from {}; keep one, which can hold \
                 binaries for several chips",
                self.manifest.path().display()
            ))),
        }
    }

    /// Whether `bundle` has none of the manifest's kernels, as opposed to older forms of them.
    pub(crate) fn is_for_other_kernels(&self, bundle: &Bundle) -> bool {
        !self.manifest.entries.iter().any(|entry| {
            (bundle.kernel(&entry.function)).is_some_and(|kernel| kernel.source == entry.source)
        })
    }

    pub(crate) fn check_sources(&self, bundle: &Bundle) -> Result<()> {
        match sources::first_change(bundle, &self.manifest.source, self.manifest.root()) {
            Some(file) => Err(self.refuse_with_fix(format_args!(
                "the bundle was compiled from other sources: {file} differs"
            ))),
            None => Ok(()),
        }
    }

    /// What is wrong, after the variable and its value.
    pub(crate) fn describe(&self, problem: impl Display) -> String {
        format!("{}={}: {problem}", self.variable, self.path.display())
    }

    fn open_file(&self, file: &Path) -> Result<Bundle> {
        Bundle::open(file).map_err(|cause| match file.file_name() {
            Some(name) if file != self.path => {
                self.refuse(format_args!("{}: {cause}", name.display()))
            }
            _ if file.is_relative() && !file.exists() => self.refuse(format_args!(
                "{cause}; give an absolute path, since Cargo builds each crate in its own folder"
            )),
            _ => self.refuse(cause),
        })
    }

    fn refuse(&self, problem: impl Display) -> Error {
        Error::new(ErrorKind::Bundle, self.describe(problem))
    }

    fn refuse_with_fix(&self, problem: impl Display) -> Error {
        let manifest = fs::canonicalize(self.manifest.path()).unwrap_or_default();
        self.refuse(format_args!(
            "{problem}; make it with `ascend-aot compile {} --out NAME.bundle`, or unset the variable",
            manifest.display()
        ))
    }
}
