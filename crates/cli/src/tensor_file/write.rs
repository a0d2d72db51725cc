//! A command's output files: checked before the work starts, and written together after it.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use half::bf16;

use super::error::{FileError, Problem};
use super::location::{Format, Location};
use super::read::regular_file;
use super::replace::{self, Staged};
use super::scalar::{Scalar, ScalarType};
use super::{npy, safetensors};

/// Every file that a command will write.
#[derive(Default)]
pub struct Outputs {
    outputs: Vec<Output>,
}

/// One output's place among the [`Outputs`].
#[derive(Clone, Copy)]
pub struct Slot(usize);

struct Output {
    argument: String,
    location: Location,
    /// The same for every spelling of the path, and past any symbolic link.
    resolved: PathBuf,
    /// `None` for text.
    format: Option<Format>,
    name: String,
    data: Data,
}

struct Data {
    scalar_type: ScalarType,
    shape: Vec<usize>,
    bytes: Box<dyn AsRef<[u8]>>,
}

struct Elements<T>(Vec<T>);

impl<T: Scalar> AsRef<[u8]> for Elements<T> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

impl Data {
    fn new<T: Scalar>(shape: Vec<usize>, elements: Vec<T>) -> Self {
        Self {
            scalar_type: T::TYPE,
            shape,
            bytes: Box::new(Elements(elements)),
        }
    }

    fn bytes(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }
}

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
        let data = Data::new::<u8>(vec![0], Vec::new());
        self.outputs.push(Output {
            argument: argument.to_owned(),
            location,
            resolved,
            format,
            name,
            data,
        });
        Ok(Slot(self.outputs.len() - 1))
    }

    /// Gives a slot its elements, in C order. Returns what the user should know about how it will be saved.
    #[must_use]
    pub fn put_tensor<T: Scalar>(
        &mut self,
        slot: Slot,
        shape: &[usize],
        elements: Vec<T>,
    ) -> Option<String> {
        let output = &mut self.outputs[slot.0];
        output.data = Data::new(shape.to_vec(), elements);
        (T::TYPE == ScalarType::Bf16 && output.format == Some(Format::Npy)).then(|| {
            format!(
                "{} is saved as f32, with the same values: .npy has no bf16, but .safetensors does",
                output.argument
            )
        })
    }

    /// Gives a slot the text that `write` produces.
    pub fn put_text(
        &mut self,
        slot: Slot,
        write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut text = Vec::new();
        write(&mut text)?;
        self.outputs[slot.0].data = Data::new(vec![text.len()], text);
        Ok(())
    }

    /// Writes every file, or changes none.
    pub fn commit(mut self) -> Result<(), FileError> {
        self.outputs.sort_by(|a, b| a.resolved.cmp(&b.resolved));
        let files: Vec<_> = self
            .outputs
            .chunk_by(|a, b| a.resolved == b.resolved)
            .collect();
        let at = |file: &[Output], problem: Problem| {
            problem.at(&file[0].argument, &file[0].location.path)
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
            let folder = replace::folder(path)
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
fn stage(outputs: &[Output]) -> Result<Staged, Problem> {
    let first = &outputs[0];
    if outputs.iter().any(|output| output.location.name.is_some()) {
        check_nothing_is_lost(outputs)?;
    }
    let write = |file: &mut File| match first.format {
        None => file.write_all(first.data.bytes()),
        Some(Format::Npy) => write_npy(file, &first.data),
        Some(Format::Safetensors) => write_safetensors(file, outputs),
    };
    Staged::new(&first.resolved, write).map_err(Problem::Io)
}

/// `model.safetensors:y` looks as if it added a tensor, and must not wipe out the model.
fn check_nothing_is_lost(outputs: &[Output]) -> Result<(), Problem> {
    let Ok(old) = File::open(&outputs[0].resolved) else {
        return Ok(());
    };
    let Ok(contents) = safetensors::Contents::read(&old, old.metadata()?.len()) else {
        return Ok(());
    };
    let mut lost = contents.names();
    lost.retain(|name| outputs.iter().all(|output| output.name != *name));
    if lost.is_empty() {
        Ok(())
    } else {
        Err(Problem::WouldLoseTensors(safetensors::list(&lost)))
    }
}

fn write_npy(file: &mut File, data: &Data) -> io::Result<()> {
    if data.scalar_type != ScalarType::Bf16 {
        file.write_all(&npy::header_bytes(data.scalar_type, &data.shape)?)?;
        return file.write_all(data.bytes());
    }
    let mut file = BufWriter::new(file);
    file.write_all(&npy::header_bytes(ScalarType::F32, &data.shape)?)?;
    for element in bytemuck::cast_slice::<u8, bf16>(data.bytes()) {
        // By bits, since a conversion would change a signalling NaN.
        file.write_all(&(u32::from(element.to_bits()) << 16).to_le_bytes())?;
    }
    file.flush()
}

fn write_safetensors(file: &mut File, outputs: &[Output]) -> io::Result<()> {
    let mut outputs: Vec<_> = outputs.iter().collect();
    // Widest first, which keeps every tensor aligned.
    outputs.sort_by_key(|output| std::cmp::Reverse(output.data.scalar_type.size()));
    let table = outputs
        .iter()
        .map(|output| (&*output.name, output.data.scalar_type, &*output.data.shape));
    file.write_all(&safetensors::header_bytes(table)?)?;
    outputs
        .iter()
        .try_for_each(|output| file.write_all(output.data.bytes()))
}
