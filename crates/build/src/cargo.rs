//! A build script's instructions to Cargo.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};
use std::time::SystemTime;

/// Cargo reads each line as an instruction, so every line of the text needs the prefix.
pub(crate) fn warn(message: &str) {
    for line in message.lines() {
        println!("cargo::warning={line}");
    }
}

pub(crate) fn watch_path(path: &Path) {
    println!(
        "cargo::rerun-if-changed={}",
        path.display().to_string().replace('\n', " ")
    );
}

pub(crate) fn watch_variable(name: &str) {
    println!("cargo::rerun-if-env-changed={}", name.replace('\n', " "));
}

/// Reruns the script when one of `paths` appears.
///
/// Cargo reruns at every build for a watched path that does not exist. But in a watched folder it
/// passes over a link that leads nowhere, and follows it once it does lead somewhere.
pub(crate) fn watch_absent(paths: impl Iterator<Item = PathBuf>, links: &Path) -> io::Result<()> {
    if links.exists() {
        fs::remove_dir_all(links)?;
    }
    fs::create_dir(links)?;
    for (index, path) in paths.filter(|path| !path.exists()).enumerate() {
        symlink(path::absolute(path)?, links.join(index.to_string()))?;
    }
    // The folder is younger than this run of the script, which would count as a change.
    File::open(links)?.set_modified(SystemTime::UNIX_EPOCH)?;
    watch_path(links);
    Ok(())
}
