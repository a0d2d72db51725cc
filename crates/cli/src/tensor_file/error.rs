//! Why a tensor could not be read or written.

use std::io;
use std::path::{Path, PathBuf};

/// A problem with the file that was given for an argument.
#[derive(Debug, thiserror::Error)]
#[error("{argument} '{}': {problem}", path.display())]
pub struct FileError {
    argument: String,
    path: PathBuf,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("{0}")]
    Io(io::Error),
    #[error("no such file")]
    NotFound,
    #[error("this is a folder; name a file")]
    Folder,
    #[error("this is a pipe or a device; name a regular file")]
    NotRegular,
    #[error("{0}")]
    Reading(String),
    #[error(
        "the file is cut off (truncated) inside its header, after {found} bytes; copy or save it again"
    )]
    CutOffInHeader { found: u64 },
    #[error("the file is damaged: it is {0} bytes longer than its header describes")]
    TrailingBytes(u64),
    #[error("the file holds several arrays, one after another; save each in a file of its own")]
    SeveralArrays,
    #[error(
        "the header claims {length} bytes, over the limit of {limit}; the file is probably damaged"
    )]
    HeaderTooLong { length: u64, limit: u64 },
    #[error("the header is damaged: {0}")]
    Header(String),
    #[error(
        "the array holds pickled Python objects, which are never loaded; save numbers instead: np.save(path, array.astype(np.float32))"
    )]
    PickledObjects,
    #[error(
        "the tensor holds {0}, which no kernel takes; save it as floats or integers of up to 64 bits"
    )]
    UnsupportedType(String),
    #[error("the file holds no tensors")]
    NoTensors,
    #[error(
        "the file holds {count} tensors; name one, as in FILE.safetensors:NAME. Its names: {names}"
    )]
    SeveralTensors { count: usize, names: String },
    #[error("a .npy file holds one array with no name; leave out \":{0}\"")]
    NameInNpy(String),
    #[error("expected integers, but the tensor holds booleans")]
    Booleans,
    #[error("not enough memory for its {0} elements")]
    OutOfMemory(usize),
    #[error("the extension chooses the format, and must be .npy or .safetensors")]
    UnknownExtension,
    #[error("this option writes JSON, but the name is that of a tensor file; end it in .json")]
    TensorExtension,
    #[error("{0:?} cannot name a tensor")]
    ReservedName(String),
    #[error("{0} is written there too; use another file, or another NAME in one .safetensors file")]
    SharedOutput(String),
    #[error("the folder does not exist")]
    NoFolder,
    #[error("the file is read-only")]
    ReadOnly,
    #[error(
        "writing replaces the whole file, which would lose its other tensors ({0}); name a new file, or remove this one first"
    )]
    WouldLoseTensors(String),
}

impl Problem {
    /// Attributes the problem to an argument and its file.
    pub fn at(self, argument: &str, path: &Path) -> FileError {
        FileError {
            argument: argument.to_owned(),
            path: path.to_owned(),
            problem: self,
        }
    }

    /// Whether the command line is wrong, whatever is on the disk.
    pub fn is_bad_usage(&self) -> bool {
        matches!(
            self,
            Self::UnknownExtension
                | Self::TensorExtension
                | Self::ReservedName(_)
                | Self::SharedOutput(_)
        )
    }
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::NotFound,
            _ => Self::Io(error),
        }
    }
}

impl From<ascend_aot::Error> for Problem {
    fn from(error: ascend_aot::Error) -> Self {
        Self::Reading(match error {
            ascend_aot::Error::File { problem, .. } => problem,
            other => other.to_string(),
        })
    }
}

/// The start of a text from a file, made safe to print on one line.
pub fn excerpt(text: &str) -> String {
    const SHOWN: usize = 200;
    let mut shown: String = text
        .chars()
        .take(SHOWN)
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect();
    if text.chars().nth(SHOWN).is_some() {
        shown.push_str("...");
    }
    shown
}
