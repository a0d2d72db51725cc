//! Why a build failed.

use std::fmt::{self, Display};
use std::path::Path;
use std::{fs, io};

/// The longest source line that an error quotes.
const QUOTED_LINE_BYTES: usize = 200;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// `kernels.toml` is wrong, or does not match the Python function.
    Manifest,
    /// A kernel does not compile, or would compile wrongly.
    Kernel,
    /// A variant needs more on-chip memory than a core has.
    Overflow,
    /// The toolchain is needed, and is absent or could not be installed.
    Toolchain,
    /// CANN's compiler failed, or made something that is not the kernel's binary.
    Cann,
    /// A bundle cannot be read, is stale, or would pass a limit.
    Bundle,
    /// An environment variable or option has a wrong value.
    Setting,
    /// A file could not be read or written, or a program could not be started.
    Io,
}

/// Why a build failed: what happened, where, and how to fix it.
///
/// `Debug` prints the same text as `Display`, since that is what a failing `main` shows.
#[derive(thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
        }
    }

    /// An error at a line of a file, which it quotes.
    pub(crate) fn at(kind: ErrorKind, file: &Path, line: u32, message: impl Display) -> Self {
        let text = fs::read(file).unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        let quote = (text.trim_start_matches('\u{feff}').lines())
            .nth(line.saturating_sub(1) as usize)
            .filter(|quote| quote.len() <= QUOTED_LINE_BYTES && !quote.trim().is_empty())
            .map(|quote| format!("\n{line:>5} | {}", quote.replace(char::is_control, " ")))
            .unwrap_or_default();
        Self::new(
            kind,
            format_args!("{}:{line}: {message}{quote}", file.display()),
        )
    }

    /// For `map_err`: the system refused to `verb` the `path`.
    pub(crate) fn io(verb: &str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| {
            Self::new(
                ErrorKind::Io,
                format_args!("cannot {verb} {}: {cause}", path.display()),
            )
        }
    }

    /// Adds a line to the message.
    pub(crate) fn note(self, note: impl Display) -> Self {
        Self::new(self.kind, format_args!("{}\n{note}", self.message))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// For `map_err`. A `From` impl would make the bundle crate's error part of our interface.
pub(crate) fn bundle_error(cause: ascend_aot_bundle::Error) -> Error {
    Error::new(ErrorKind::Bundle, cause)
}
