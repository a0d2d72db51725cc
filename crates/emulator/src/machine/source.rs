//! What a program remembers of its Python source: lines and parameters.

use std::fmt;
use std::sync::Arc;

use super::types::Type;

/// A line of a kernel's Python source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: Arc<str>,
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// A parameter of a compiled kernel. It displays as, for instance, ``argument 1 (`Y`)``.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub purpose: Purpose,
    /// The Python name, if the program carries it.
    pub name: Option<Arc<str>>,
    pub ty: Type,
    /// Where the value starts in the argument block, in bytes.
    pub offset: usize,
}

/// Why a compiled kernel has a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The address through which cores signal each other.
    SyncAddress,
    Lock,
    Workspace,
    /// One of the Python function's run-time arguments, or of the three grid sizes after them.
    /// They count from 0.
    Argument(usize),
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.purpose, &self.name) {
            (Purpose::SyncAddress, _) => f.write_str("the sync address"),
            (Purpose::Lock, _) => f.write_str("the lock buffer"),
            (Purpose::Workspace, _) => f.write_str("the workspace"),
            (Purpose::Argument(position), None) => write!(f, "argument {position}"),
            (Purpose::Argument(position), Some(name)) => {
                write!(f, "argument {position} (`{name}`)")
            }
        }
    }
}
