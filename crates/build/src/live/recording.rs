//! Adds a program's launches to a manifest. What the file already holds is never changed.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::{fs, io, iter};

use super::launched::Launched;
use super::{Live, parse, rebuilt, tables};
use crate::error::{Error, Result};
use crate::files;
use crate::manifest::{Entry, MANIFEST_BYTES, Manifest};
use crate::replace::folder_of;

/// The variants that a program has launched, for one manifest.
pub struct Recording {
    path: PathBuf,
    launched: Vec<Launched>,
}

impl Recording {
    /// Starts with no launch. The file need not exist.
    ///
    /// # Errors
    ///
    /// If the file is no manifest, or could not be written.
    pub fn open(path: &Path) -> Result<Self> {
        files::check_writable(path)?;
        read(path)?;
        Ok(Self {
            path: path.to_owned(),
            launched: Vec::new(),
        })
    }

    /// Takes note of a launch.
    pub fn add(&mut self, variant: Launched) {
        if !self.launched.contains(&variant) {
            self.launched.push(variant);
        }
    }

    /// Appends the variants that the manifest lacks, and gives the notes for the user.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn save(self, live: &Live) -> Result<Vec<String>> {
        let (old, entries) = read(&self.path)?;
        let folder = folder_of(&self.path);
        let root = fs::canonicalize(folder).map_err(Error::io("find", folder))?;
        let extended = |variants: &[Launched]| {
            let ends = old.chars().rev().take(2).take_while(|&c| c == '\n').count();
            let gap = if old.is_empty() { 0 } else { 2 - ends };
            format!("{old}{}{}", "\n".repeat(gap), tables::write(variants))
        };
        let (mut added, mut notes) = (Vec::<Launched>::new(), Vec::new());
        for mut variant in self.launched {
            let file = fs::canonicalize(&variant.source).unwrap_or_default();
            let its_tables = || {
                entries.iter().filter(|entry| {
                    entry.function == variant.function
                        && root
                            .join(&entry.source)
                            .canonicalize()
                            .is_ok_and(|source| source == file)
                })
            };
            if its_tables().any(|entry| variant.is_listed_in(entry)) {
                continue;
            }
            variant.source = its_tables()
                .next()
                .map_or_else(|| relative(&file, &root), |entry| entry.source.clone());
            let obstacle = match added.iter().find(|other| other.is_same_variant(&variant)) {
                Some(other) if other.options() == variant.options() => continue,
                Some(_) => Some("it differs from another only in its options".to_owned()),
                None => variant.obstacle.clone(),
            };
            let function = variant.function.clone();
            added.push(variant);
            if let Some(why) =
                obstacle.or_else(|| Some(parse(&extended(&added)).err()?.to_string()))
            {
                added.pop();
                notes.push(format!("a variant of `{function}` is left out: {why}"));
            }
        }
        if !added.is_empty() {
            files::write_whole(&self.path, extended(&added).as_bytes())?;
        }
        for function in BTreeSet::from_iter(added.iter().map(|each| &each.function)) {
            let remarks = tables::remarks(added.iter().filter(|each| each.function == *function));
            notes.extend((remarks.iter()).map(|remark| format!("in `{function}`, {remark}")));
        }
        notes.extend(rebuilt::differences(&self.path, &added, &live.toolchain));
        notes.sort();
        notes.dedup();
        notes.push(format!(
            "{}: new variants: {}",
            self.path.display(),
            added.len()
        ));
        Ok(notes)
    }
}

fn read(path: &Path) -> Result<(String, Vec<Entry>)> {
    let bytes = match files::read_at_most(path, MANIFEST_BYTES) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
        bytes => bytes.map_err(Error::io("read", path))?,
    };
    let text = String::from_utf8_lossy(&bytes).into_owned();
    if text
        .lines()
        .all(|line| line.trim().is_empty() || line.trim().starts_with('#'))
    {
        return Ok((text, Vec::new()));
    }
    Ok((text, Manifest::parse(path, &bytes)?.entries))
}

/// Both paths are canonical.
fn relative(file: &Path, folder: &Path) -> String {
    let shared = iter::zip(file, folder).take_while(|(a, b)| a == b).count();
    let up = folder
        .components()
        .skip(shared)
        .map(|_| Component::ParentDir);
    let path: PathBuf = up.chain(file.components().skip(shared)).collect();
    path.to_string_lossy().into_owned()
}
