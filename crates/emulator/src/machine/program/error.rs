//! Why a program was refused.

use crate::machine::source::Location;

/// The longest program text, in bytes. Real ones have 10 KB to 2 MB.
pub const MAX_PROGRAM_BYTES: usize = 16 << 20;
/// The most operations, operands, results and attributes that a program can have in all.
pub const MAX_PROGRAM_ITEMS: usize = 1 << 19;
/// How deep regions (the module, functions, loops and branches) can nest.
pub const MAX_NESTING: usize = 64;

/// A program that the emulator cannot run. Lines are those of the program's text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LoadError {
    #[error("the program has more than {limit} {what}")]
    TooLarge { what: &'static str, limit: usize },
    #[error("the program is not MLIR in generic form: unexpected `{found}` on line {line}")]
    Syntax { line: usize, found: String },
    #[error(
        "{}the emulator does not implement {what} (program line {line})",
        prefix(location)
    )]
    Unsupported {
        what: String,
        line: usize,
        location: Option<Location>,
    },
    #[error("malformed `{operation}` on program line {line}: expected {expected}")]
    Malformed {
        operation: String,
        line: usize,
        expected: &'static str,
    },
    #[error("the program has no kernel")]
    NoKernel,
}

fn prefix(location: &Option<Location>) -> String {
    location
        .as_ref()
        .map(|location| format!("{location}: "))
        .unwrap_or_default()
}

/// The start of a piece of program text, short enough for a message.
pub(super) fn excerpt(text: &str) -> String {
    text.chars().take_while(|&c| c != '\n').take(100).collect()
}

/// What is wrong with the operation being decoded.
pub(super) enum Problem {
    Unsupported(String),
    Expected(&'static str),
    /// An operation nested in it was refused.
    Nested(LoadError),
}

impl Problem {
    pub(super) fn unsupported(kind: &str, name: &str) -> Self {
        Self::Unsupported(format!("the {kind} `{}`", excerpt(name)))
    }
}

pub(super) fn require(condition: bool, expected: &'static str) -> Result<(), Problem> {
    if condition {
        Ok(())
    } else {
        Err(Problem::Expected(expected))
    }
}
