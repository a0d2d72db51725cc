//! Why a launch stopped.

use std::fmt;

use super::source::{Location, Parameter};
use super::types::{Core, Flag, Space};

/// A launch that stopped: what went wrong, and where. If several blocks fault, this is the first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    pub kernel: String,
    /// The block and core at fault, unless the launch never started.
    pub place: Option<(u32, Core)>,
    pub location: Option<Location>,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{location}: ")?;
        }
        write!(f, "{}; in kernel `{}`", self.kind, self.kernel)?;
        match self.place {
            Some((block, core)) => write!(f, ", block {block}, on {core}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Fault {}

/// What went wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FaultKind {
    #[error("the argument block has {given} bytes, but the kernel reads {needed}")]
    ShortArguments { given: usize, needed: usize },
    #[error(transparent)]
    OutOfBounds(Box<OutOfBounds>),
    #[error("out-of-bounds access to bytes {start}..{end} of {space}, which has {} bytes", space.capacity())]
    OnChipOutOfBounds { space: Space, start: i64, end: i64 },
    #[error("address {address:#x} in {space} is not a multiple of {alignment}")]
    Misaligned {
        space: Space,
        address: u64,
        alignment: usize,
    },
    /// A value that the hardware would cut short, or for which its behaviour is not known.
    #[error("{what} is {value}, but the hardware takes {min} to {max}")]
    Limit {
        what: &'static str,
        value: i64,
        min: i64,
        max: i64,
    },
    /// Operands that a library call is not defined for.
    #[error("invalid operands: {0}")]
    InvalidOperands(&'static str),
    /// Operands that a library call accepts, and then skips or gets wrong.
    #[error("a card would get `{symbol}` wrong: {reason}")]
    Mishandled {
        symbol: Box<str>,
        reason: &'static str,
    },
    #[error("integer division by zero")]
    DivisionByZero,
    #[error("device assertion failed: {0}")]
    Assertion(String),
    #[error("deadlock: {0}")]
    Deadlock(Awaited),
    #[error("the kernel did not end within its budget of {0} steps")]
    BudgetExhausted(u64),
}

/// What a core would wait for forever.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Awaited {
    #[error("waiting for {0}, which was not set")]
    Flag(Flag),
    #[error("waiting for cross-core flag {0}, which no core will set")]
    CoreFlag(u8),
    #[error("waiting for a lock to reach turn {turn}, but it stays at {value}")]
    Lock { turn: i64, value: i64 },
}

/// An access outside the allocation that its pointer belongs to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutOfBounds {
    pub write: bool,
    /// The pointer argument, unless the kernel made the pointer from an integer.
    pub parameter: Option<Parameter>,
    /// The pointer's value.
    pub pointer: u64,
    /// The first byte at fault, counted from the pointer.
    pub offset: i64,
    pub element_bytes: usize,
    /// How many bytes the allocation has from the pointer on, if the pointer is in one.
    pub available: Option<u64>,
}

impl fmt::Display for OutOfBounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "out-of-bounds {} ",
            if self.write { "write to" } else { "read of" }
        )?;
        match &self.parameter {
            Some(parameter) => write!(f, "{parameter}")?,
            None => f.write_str("a computed pointer")?,
        }
        let element = self.offset.div_euclid(self.element_bytes as i64);
        write!(f, " at byte offset {} (element {element}): ", self.offset)?;
        match self.available {
            Some(bytes) => write!(f, "its allocation ends at byte offset {bytes}"),
            None => write!(f, "{:#x} is in no allocation of this device", self.pointer),
        }
    }
}

impl std::error::Error for OutOfBounds {}

impl FaultKind {
    /// Passes `value` on if it is within `min..=max`.
    pub(super) fn limit(what: &'static str, value: i64, min: i64, max: i64) -> Result<usize, Self> {
        if (min..=max).contains(&value) {
            Ok(value as usize)
        } else {
            Err(Self::Limit {
                what,
                value,
                min,
                max,
            })
        }
    }
}
