//! Who touched memory, and how to say so.

use std::fmt;
use std::sync::Arc;

use crate::machine::{Core, Kernel, Pipe};

/// What the checker found, in words.
#[derive(Debug)]
pub struct Finding(pub String);

/// How memory is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Read,
    Write,
    Atomic,
    /// As a library call's scratch space.
    Scratch,
}

impl Use {
    pub fn conflicts_with(self, other: Self) -> bool {
        self != other || matches!(self, Self::Write | Self::Scratch)
    }
}

impl fmt::Display for Use {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            [
                "a read",
                "a write",
                "an atomic update",
                "a use as scratch space",
            ][*self as usize],
        )
    }
}

/// One pipe of one core of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Agent {
    pub core: Core,
    pub pipe: Pipe,
}

impl Agent {
    pub const COUNT: usize = Core::ALL.len() * Pipe::ALL.len();

    pub const fn new(core: Core, pipe: Pipe) -> Self {
        Self { core, pipe }
    }

    pub const fn index(self) -> usize {
        self.core as usize * Pipe::ALL.len() + self.pipe as usize
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pipe {} of {}", self.pipe, self.core)
    }
}

/// An instruction, with the pointer argument that it moves data for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub instruction: u32,
    pub parameter: Option<u16>,
}

/// Puts the places of one launch into its Python source's terms.
pub struct Names {
    pub kernel: Arc<Kernel>,
    /// The value of each pointer parameter, by its index.
    pub pointers: Vec<(usize, u64)>,
}

impl Names {
    pub fn line(&self, instruction: u32) -> String {
        let location = self.kernel.location(instruction);
        location.map_or_else(|| format!("instruction {instruction}"), ToString::to_string)
    }

    pub fn parameter(&self, parameter: Option<u16>) -> String {
        let parameter =
            parameter.and_then(|index| self.kernel.parameters().get(usize::from(index)));
        parameter.map_or_else(|| "a computed pointer".into(), ToString::to_string)
    }

    /// A byte of global memory, counted from the pointer through which it was reached.
    pub fn place(&self, parameter: Option<u16>, address: u64) -> String {
        let name = self.parameter(parameter);
        match self
            .pointers
            .iter()
            .find(|(index, _)| Some(*index) == parameter.map(usize::from))
        {
            Some((_, pointer)) => format!(
                "{name} at byte offset {}",
                address.wrapping_sub(*pointer) as i64
            ),
            None => format!("{name} at {address:#x}"),
        }
    }
}
