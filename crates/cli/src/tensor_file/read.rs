//! Reads one tensor, converting its type, byte order and layout.

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use ascend_aot_bundle::Scalar;
use ndarray::{ArrayViewD, ArrayViewMutD};

use super::entry::Entry;
use super::error::{FileError, Problem};
use super::location::{Format, Location};
use super::pieces::pieces;
use super::scalar::{self, Stored, spelling};
use super::{foreign, npy, safetensors};

/// Enough of a file's start to tell what it is.
const SNIFFED_BYTES: u64 = 512;

/// A tensor whose header has been read and checked, and whose data has not.
#[derive(Debug)]
pub struct TensorFile {
    argument: String,
    path: PathBuf,
    file: File,
    entry: Entry,
}

impl TensorFile {
    /// Opens `a.npy`, `a.safetensors` or `a.safetensors:NAME`. Errors name `argument`.
    pub fn open(argument: &str, text: &Path) -> Result<Self, FileError> {
        let location = Location::of_input(text);
        let (file, entry) =
            open(&location).map_err(|problem| problem.at(argument, &location.path))?;
        Ok(Self {
            argument: argument.to_owned(),
            path: location.path,
            file,
            entry,
        })
    }

    pub fn scalar(&self) -> Scalar {
        self.entry.scalar
    }

    pub fn shape(&self) -> &[usize] {
        &self.entry.shape
    }

    /// What the user should know about reading this tensor as `target`, if anything.
    pub fn note(&self, target: Scalar) -> Option<String> {
        let (argument, stored) = (&self.argument, self.scalar());
        let inferred = self.entry.type_inferred.then(|| {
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
        let mut elements = self.read_stored(0..self.len())?;
        if self.entry.fortran_order {
            elements = self
                .transposed(&elements)
                .map_err(|problem| self.blame(problem))?;
        }
        Ok(elements)
    }

    /// Gives `take` consecutive ranges of the elements as `T`, in C order.
    pub fn for_each_piece<T: Stored, E: From<FileError>>(
        &self,
        mut take: impl FnMut(Range<usize>, &[T]) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.entry.fortran_order && self.len() > 0 {
            // Any one row is spread over the whole file.
            return take(0..self.len(), &self.read()?);
        }
        pieces(self.len()).try_for_each(|range| take(range.clone(), &self.read_stored(range)?))
    }

    fn len(&self) -> usize {
        self.shape().iter().product()
    }

    fn blame(&self, problem: Problem) -> FileError {
        problem.at(&self.argument, &self.path)
    }

    /// Reads a range of the elements, counted in the file's own order.
    fn read_stored<T: Stored>(&self, range: Range<usize>) -> Result<Vec<T>, FileError> {
        let found = self.scalar();
        let read = || {
            let mut elements = zeroed(range.len())?;
            if found == T::SCALAR {
                self.read_bytes(range.start, bytemuck::cast_slice_mut(&mut elements))?;
            } else if scalar::converts(found, T::SCALAR) {
                self.read_converted(range.start, &mut elements)?;
            } else if !range.is_empty() {
                // An empty tensor passes: NumPy makes `[]` float64, whatever it was meant to hold.
                return Err(Problem::WrongKind {
                    expected: T::SCALAR,
                    found,
                });
            }
            Ok(elements)
        };
        read().map_err(|problem| self.blame(problem))
    }

    /// From Fortran order to C order.
    fn transposed<T: Stored>(&self, stored: &[T]) -> Result<Vec<T>, Problem> {
        let impossible = |_| Problem::ImpossibleShape(self.shape().to_vec());
        let reversed: Vec<_> = self.shape().iter().rev().copied().collect();
        let stored = ArrayViewD::from_shape(reversed, stored).map_err(impossible)?;
        let mut elements = zeroed(stored.len())?;
        ArrayViewMutD::from_shape(self.shape(), &mut elements)
            .map_err(impossible)?
            .assign(&stored.t());
        Ok(elements)
    }

    fn read_converted<T: Stored>(&self, start: usize, elements: &mut [T]) -> Result<(), Problem> {
        let stored = self.scalar();
        let size = stored.size();
        let mut bytes = Vec::new();
        for range in pieces(elements.len()) {
            let first = start + range.start;
            let piece = &mut elements[range];
            bytes.resize(piece.len() * size, 0);
            self.read_bytes(first, &mut bytes)?;
            for ((element, raw), position) in
                piece.iter_mut().zip(bytes.chunks_exact(size)).zip(first..)
            {
                let value = scalar::decode(stored, raw);
                let Some(converted) = T::from_number(value) else {
                    return Err(Problem::OutOfRange {
                        value,
                        position,
                        target: T::SCALAR,
                    });
                };
                *element = converted;
            }
        }
        Ok(())
    }

    /// Fills `bytes` with the stored elements from `first` on, in the host's byte order.
    fn read_bytes(&self, first: usize, bytes: &mut [u8]) -> Result<(), Problem> {
        let size = self.scalar().size();
        self.file
            .read_exact_at(bytes, self.entry.offset + (first * size) as u64)?;
        if self.entry.big_endian {
            bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
        }
        Ok(())
    }
}

fn zeroed<T: Stored>(len: usize) -> Result<Vec<T>, Problem> {
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| Problem::OutOfMemory(len))
}

/// The contents decide the format, so a misnamed file still reads.
fn open(location: &Location) -> Result<(File, Entry), Problem> {
    let file_len = regular_file(&location.path)?.len();
    let mut file = File::open(&location.path)?;
    let mut start = Vec::new();
    (&file).take(SNIFFED_BYTES).read_to_end(&mut start)?;
    file.rewind()?;

    let name = location.name.as_deref();
    let entry = if start.is_empty() {
        return Err(Problem::Empty);
    } else if start.starts_with(npy::MAGIC) || npy::MAGIC.starts_with(&start) {
        if let Some(name) = name {
            return Err(Problem::NameInNpy(name.to_owned()));
        }
        npy::read_entry(&file, file_len)?
    } else {
        check_may_be_safetensors(&start, &location.path)?;
        safetensors::Contents::read(&file, file_len)?.entry(name)?
    };
    Ok((file, entry))
}

/// The extension has the last word, so that a damaged file is called damaged.
fn check_may_be_safetensors(start: &[u8], path: &Path) -> Result<(), Problem> {
    let named_so = Format::of(path) == Some(Format::Safetensors);
    let too_short_to_tell = start.len() <= safetensors::LENGTH_BYTES;
    match foreign::describe(start) {
        _ if safetensors::starts_like_one(start) || (named_so && too_short_to_tell) => Ok(()),
        Some(description) => Err(Problem::Foreign(description)),
        None if named_so => Ok(()),
        None => Err(Problem::Foreign(
            "this is neither a .npy nor a .safetensors file",
        )),
    }
}

/// Looks before opening, since opening a pipe would wait for a writer.
pub(super) fn regular_file(path: &Path) -> Result<fs::Metadata, Problem> {
    match fs::metadata(path)? {
        metadata if metadata.is_file() => Ok(metadata),
        metadata if metadata.is_dir() => Err(Problem::Folder),
        _ => Err(Problem::NotRegular),
    }
}
