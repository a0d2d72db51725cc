//! Runs the part of the Python package that interprets dumped launches.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use super::driver::{PACKAGE_NAME, is_withheld, write_package};
use crate::error::{Error, Result};
use crate::manifest::Manifest;
use crate::process::Finished;
use crate::toolchain::Toolchain;
use crate::{files, process};

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("python/interpreter/", $name)))),*] };
}

const FILES: [(&str, &str); 10] = files![
    "__init__.py",
    "__main__.py",
    "arithmetic.py",
    "builder.py",
    "compare.py",
    "dump.py",
    "folds.py",
    "memory.py",
    "trial.py",
    "walker.py"
];

/// Adds it to the package in `folder`.
pub(crate) fn write_interpreter(folder: &Path) -> Result<()> {
    let package = folder.join(PACKAGE_NAME).join("interpreter");
    fs::create_dir(&package).map_err(Error::io("create", &package))?;
    (FILES.iter()).try_for_each(|(name, code)| files::write(&package.join(name), code))
}

/// The JSON that answers `request`, which is empty if Python crashed.
pub(crate) fn interpret(
    request: &str,
    manifest: &Manifest,
    toolchain: &Toolchain,
) -> Result<(Vec<u8>, Finished)> {
    let root = fs::canonicalize(manifest.root()).map_err(Error::io("find", manifest.root()))?;
    let scratch = files::scratch_folder()?;
    let folder = scratch.path();
    write_package(folder)?;
    write_interpreter(folder)?;
    let start = format!("import {PACKAGE_NAME}.interpreter.__main__");
    files::write(&folder.join("__main__.py"), start)?;
    files::write(&folder.join("job.json"), request)?;

    let mut python = Command::new(toolchain.python());
    python
        .args(["-I", "-B", "-X", "utf8"])
        .args([folder, &root]);
    for (name, _) in env::vars_os().filter(|(name, _)| is_withheld(&name.to_string_lossy())) {
        python.env_remove(name);
    }
    // The jobs already fill the processors.
    python.env("OPENBLAS_NUM_THREADS", "1");
    let finished = process::run(python.env("TRITON_CACHE_DIR", folder).current_dir(folder))?;
    let outcome = fs::read(folder.join("outcome.json")).unwrap_or_default();
    Ok((outcome, finished))
}
