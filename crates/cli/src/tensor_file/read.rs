//! Reads one tensor, converting its type, byte order and layout.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use ascend_aot::{Stream, Tensor};
use ascend_aot_bundle::Scalar;
use ndarray::{ArrayViewD, ArrayViewMutD};

use super::error::{FileError, Problem};
use super::location::Location;
use super::npy::{self, Array};
use super::safetensors;
use super::scalar::{self, Stored, is_float, spelling};

/// A tensor whose header has been read and checked, and whose data has not.
#[derive(Debug)]
pub struct TensorFile {
    argument: String,
    path: PathBuf,
    array: Array,
}

impl TensorFile {
    /// Opens `a.npy`, `a.safetensors` or `a.safetensors:NAME`. Errors name `argument`.
    pub fn open(argument: &str, text: &Path) -> Result<Self, FileError> {
        let location = Location::of_input(text);
        let array = open(&location).map_err(|problem| problem.at(argument, &location.path))?;
        Ok(Self {
            argument: argument.to_owned(),
            path: location.path,
            array,
        })
    }

    pub fn scalar(&self) -> Scalar {
        self.array.scalar
    }

    pub fn shape(&self) -> &[usize] {
        self.array.tensor.shape()
    }

    /// What the user should know about reading this tensor as `target`, if anything.
    pub fn note(&self, target: Scalar) -> Option<String> {
        let (argument, stored) = (&self.argument, self.scalar());
        let inferred = self.array.type_inferred.then(|| {
            format!("{argument} holds untyped 2-byte values, as ml_dtypes saves bf16; read as bf16")
        });
        let converted = (stored != target && scalar::converts(stored, target)).then(|| {
            let (stored, target) = (spelling(stored), spelling(target));
            format!("{argument} holds {stored}; converted to {target}")
        });
        inferred
            .into_iter()
            .chain(converted)
            .reduce(|first, second| format!("{first}. {second}"))
    }

    /// Reads all the data as `T`, in C order.
    pub fn read<T: Stored>(&self) -> Result<Vec<T>, FileError> {
        let read = || {
            self.check_booleans(T::SCALAR)?;
            let elements = self.array.tensor.read()?;
            match self.array.fortran_order {
                true => self.transposed(&elements),
                false => Ok(elements),
            }
        };
        read().map_err(|problem| self.blame(problem))
    }

    /// Copies the data to the device as `T`.
    pub fn upload<T: Stored>(&self, stream: &Stream) -> anyhow::Result<Tensor<T>> {
        if self.array.fortran_order {
            // Any one row is spread over the whole file.
            return Ok(stream.upload_slice(&self.read()?, self.shape())?);
        }
        (self.check_booleans(T::SCALAR)).map_err(|problem| self.blame(problem))?;
        self.array.tensor.load(stream).map_err(|error| match error {
            ascend_aot::Error::File { .. } => self.blame(error.into()).into(),
            other => other.into(),
        })
    }

    fn blame(&self, problem: Problem) -> FileError {
        problem.at(&self.argument, &self.path)
    }

    /// The library reads NumPy's booleans as bytes, and would widen them to any integer.
    fn check_booleans(&self, target: Scalar) -> Result<(), Problem> {
        let is_widened = self.scalar() == Scalar::I1 && target != Scalar::U8 && !is_float(target);
        match is_widened && !self.shape().contains(&0) {
            true => Err(Problem::Booleans),
            false => Ok(()),
        }
    }

    /// From Fortran order to C order.
    fn transposed<T: Stored>(&self, stored: &[T]) -> Result<Vec<T>, Problem> {
        let impossible = |error: ndarray::ShapeError| Problem::Header(error.to_string());
        let reversed: Vec<_> = self.shape().iter().rev().copied().collect();
        let stored = ArrayViewD::from_shape(reversed, stored).map_err(impossible)?;
        let mut elements = bytemuck::allocation::try_zeroed_vec(stored.len())
            .map_err(|()| Problem::OutOfMemory(stored.len()))?;
        ArrayViewMutD::from_shape(self.shape(), &mut elements)
            .map_err(impossible)?
            .assign(&stored.t());
        Ok(elements)
    }
}

/// The contents decide the format, so a misnamed file still reads.
fn open(Location { path, name }: &Location) -> Result<Array, Problem> {
    let file_len = regular_file(path)?.len();
    let mut start = Vec::new();
    (File::open(path)?.take(npy::MAGIC.len() as u64)).read_to_end(&mut start)?;
    if !start.is_empty() && npy::MAGIC.starts_with(&start) {
        return match name {
            Some(name) => Err(Problem::NameInNpy(name.clone())),
            None => npy::open(path, file_len),
        };
    }
    let (tensor, scalar) = safetensors::open(path, name.as_deref())?;
    Ok(Array {
        tensor,
        scalar,
        fortran_order: false,
        type_inferred: false,
    })
}

/// Looks before opening, since opening a pipe would wait for a writer.
pub(super) fn regular_file(path: &Path) -> Result<fs::Metadata, Problem> {
    match fs::metadata(path)? {
        metadata if metadata.is_file() => Ok(metadata),
        metadata if metadata.is_dir() => Err(Problem::Folder),
        _ => Err(Problem::NotRegular),
    }
}
