//! A command's output files: checked before the work starts, and written together after it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ascend_aot::safetensors::Checkpoint;
use ascend_aot_build::replace::{self, Staged};
use ascend_aot_bundle::Scalar;

use super::error::{FileError, Problem};
use super::location::{Format, Location};
use super::read::regular_file;
use super::saved::{Saved, Slot};
use super::{npy, safetensors};

/// Every file that a command will write.
#[derive(Default)]
pub struct Outputs {
    outputs: Vec<Output>,
}

struct Output {
    argument: String,
    location: Location,
    /// The same for every spelling of the path, and past any symbolic link.
    resolved: PathBuf,
    /// `None` for text.
    format: Option<Format>,
    name: String,
}

/// An output with its data.
type Filled<'a> = (&'a Output, &'a Saved<'a>);

impl Outputs {
    /// Checks that a tensor can be written at `text`. Unless that names it, it is `default_name`.
    pub fn tensor(
        &mut self,
        argument: &str,
        default_name: &str,
        text: &Path,
    ) -> Result<Slot, FileError> {
        let location = Location::of_output(text);
        let name = location
            .name
            .clone()
            .unwrap_or_else(|| default_name.to_owned());
        let problem = match Format::of(&location.path) {
            None => Problem::UnknownExtension,
            Some(Format::Npy) if location.name.is_some() => Problem::NameInNpy(name),
            Some(_) if name.is_empty() || name == "__metadata__" => Problem::ReservedName(name),
            format => return self.add(argument, location, format, name),
        };
        Err(problem.at(argument, &location.path))
    }

    /// Checks that a text file can be written at `path`.
    pub fn text(&mut self, argument: &str, path: &Path) -> Result<Slot, FileError> {
        if Format::of(path).is_some() {
            return Err(Problem::TensorExtension.at(argument, path));
        }
        self.add(
            argument,
            Location {
                path: path.to_owned(),
                name: None,
            },
            None,
            String::new(),
        )
    }

    fn add(
        &mut self,
        argument: &str,
        location: Location,
        format: Option<Format>,
        name: String,
    ) -> Result<Slot, FileError> {
        let at = |problem: Problem| problem.at(argument, &location.path);
        let resolved = resolve(&location.path).map_err(at)?;
        let has_names = |format| format == Some(Format::Safetensors);
        let clash = self.outputs.iter().find(|other| {
            other.resolved == resolved
                && !(has_names(format) && has_names(other.format) && other.name != name)
        });
        if let Some(other) = clash {
            return Err(at(Problem::SharedOutput(other.argument.clone())));
        }
        self.outputs.push(Output {
            argument: argument.to_owned(),
            location,
            resolved,
            format,
            name,
        });
        Ok(Slot(self.outputs.len() - 1))
    }

    /// What the user should know about how this will be saved, if anything.
    pub fn note(&self, saved: &Saved<'_>) -> Option<String> {
        let Output {
            argument, format, ..
        } = &self.outputs[saved.slot.0];
        (saved.scalar == Scalar::Bf16 && *format == Some(Format::Npy)).then(|| {
            format!("{argument} is saved as f32, with the same values: only .safetensors has bf16")
        })
    }

    /// Writes every file, or changes none.
    pub fn commit(&self, saved: &[Saved<'_>]) -> Result<(), FileError> {
        let mut filled: Vec<Filled<'_>> = saved
            .iter()
            .map(|saved| (&self.outputs[saved.slot.0], saved))
            .collect();
        filled.sort_by(|(a, _), (b, _)| a.resolved.cmp(&b.resolved));
        let files: Vec<_> = filled
            .chunk_by(|(a, _), (b, _)| a.resolved == b.resolved)
            .collect();
        let at = |file: &[Filled<'_>], problem: Problem| {
            let (first, _) = file[0];
            problem.at(&first.argument, &first.location.path)
        };
        let staged = files
            .iter()
            .map(|file| stage(file).map_err(|problem| at(file, problem)))
            .collect::<Result<_, _>>()?;
        replace::commit_all(staged)
            .map_err(|(position, error)| at(files[position], Problem::Io(error)))
    }
}

/// The file that writing to `path` should replace or create.
fn resolve(path: &Path) -> Result<PathBuf, Problem> {
    match regular_file(path) {
        Ok(existing) if existing.permissions().readonly() => Err(Problem::ReadOnly),
        Ok(_) => Ok(path.canonicalize()?),
        Err(Problem::NotFound) => {
            let folder = replace::folder_of(path)
                .canonicalize()
                .map_err(|_| Problem::NoFolder)?;
            match fs::read_link(path) {
                Ok(dangling) => resolve(&folder.join(dangling)),
                Err(_) => Ok(folder.join(path.file_name().ok_or(Problem::Folder)?)),
            }
        }
        Err(problem) => Err(problem),
    }
}

/// Writes the outputs that share one file.
fn stage(outputs: &[Filled<'_>]) -> Result<Staged, Problem> {
    let (first, data) = outputs[0];
    check_nothing_is_lost(outputs)?;
    let write = |file: &mut File| match first.format {
        None => data.for_each_piece(|bytes| file.write_all(bytes)),
        Some(Format::Npy) => write_npy(file, data),
        Some(Format::Safetensors) => write_safetensors(file, outputs),
    };
    Staged::new(&first.resolved, write).map_err(Problem::Io)
}

/// Saving into a model, or as `FILE:NAME`, looks as if it added or changed one tensor. It must
/// not wipe out the others.
fn check_nothing_is_lost(outputs: &[Filled<'_>]) -> Result<(), Problem> {
    let Ok(old) = Checkpoint::open(&outputs[0].0.resolved) else {
        return Ok(());
    };
    let mut lost: Vec<_> = old.names().collect();
    let is_named = outputs
        .iter()
        .any(|(output, _)| output.location.name.is_some());
    if lost.len() == 1 && !is_named {
        return Ok(());
    }
    lost.retain(|name| outputs.iter().all(|(output, _)| output.name != *name));
    if lost.is_empty() {
        Ok(())
    } else {
        Err(Problem::WouldLoseTensors(safetensors::list(&lost)))
    }
}

fn write_npy(file: &mut File, data: &Saved<'_>) -> io::Result<()> {
    if data.scalar != Scalar::Bf16 {
        file.write_all(&npy::header_bytes(data.scalar, &data.shape)?)?;
        return data.for_each_piece(|bytes| file.write_all(bytes));
    }
    file.write_all(&npy::header_bytes(Scalar::Fp32, &data.shape)?)?;
    data.for_each_piece(|bytes| {
        // By bits, since a conversion would change a signalling NaN.
        let widened = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&[low, high]| [0, 0, low, high]);
        file.write_all(widened.collect::<Vec<_>>().as_flattened())
    })
}

fn write_safetensors(file: &mut File, outputs: &[Filled<'_>]) -> io::Result<()> {
    let mut outputs = outputs.to_vec();
    // Widest first, which keeps every tensor aligned.
    outputs.sort_by_key(|(_, data)| std::cmp::Reverse(data.scalar.size()));
    let table = outputs
        .iter()
        .map(|(output, data)| (&*output.name, data.scalar, &*data.shape));
    file.write_all(&safetensors::header_bytes(table)?)?;
    outputs
        .iter()
        .try_for_each(|(_, data)| data.for_each_piece(|bytes| file.write_all(bytes)))
}
