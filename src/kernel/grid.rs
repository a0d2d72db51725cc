//! How many blocks a launch has.

use crate::error::{Error, Result};

/// The runtime keeps the block count in 16 bits, and silently cuts a larger one.
pub(crate) const MAX_BLOCKS: usize = u16::MAX as usize;

/// The blocks of a launch along up to three axes, which `tl.program_id` counts.
///
/// It converts from a `usize` or an array of one to three. The product is at most 65535, and a
/// grid with no blocks launches nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid([usize; 3]);

impl Grid {
    /// The sides, or `None` if there are no blocks.
    #[inline]
    pub(crate) fn checked(self) -> Result<Option<[u32; 3]>> {
        match self.0.into_iter().fold(1, usize::saturating_mul) {
            0 => Ok(None),
            1..=MAX_BLOCKS => Ok(Some(self.0.map(|side| side as u32))),
            _ => Err(Error::GridTooLarge { grid: self.0 }),
        }
    }
}

impl From<usize> for Grid {
    #[inline]
    fn from(x: usize) -> Self {
        Self([x, 1, 1])
    }
}

impl<const AXES: usize> From<[usize; AXES]> for Grid {
    #[inline]
    fn from(sides: [usize; AXES]) -> Self {
        const { assert!(matches!(AXES, 1..=3), "a grid has one to three axes") };
        Self(std::array::from_fn(|axis| {
            sides.get(axis).copied().unwrap_or(1)
        }))
    }
}
