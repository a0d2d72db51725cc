//! A call as it runs: an operation and the values of its operands.

use super::convert::Rounding;
use super::grid::{Grid, Shape};
use super::operation::Operation;
use crate::machine::fault::FaultKind;
use crate::machine::library::operands::Operands;
use crate::machine::types::{Element, Type};

/// `types` have passed the operation's [`Signature`](super::operation::Signature).
pub struct Call<'a> {
    pub operation: Operation,
    /// The type of the values that the call reads.
    pub element: Element,
    pub types: &'a [Type],
    pub operands: &'a Operands<'a>,
}

/// An operand that gives a value for each element of a result.
#[derive(Clone, Copy)]
pub enum Input {
    Grid(Grid),
    Scalar(u64),
}

impl Call<'_> {
    #[inline(always)]
    pub fn grid(&self, position: usize) -> Grid {
        Grid::new(self.operands.view(position))
    }

    /// The view or scalar at `position`, broadcast to `shape`.
    #[inline(always)]
    pub fn input(&self, position: usize, shape: Shape) -> Result<Input, FaultKind> {
        Ok(match self.types[position] {
            Type::Scalar(_) => Input::Scalar(self.operands.bits(position)),
            Type::View { .. } => Input::Grid(self.grid(position).broadcast(shape)?),
        })
    }

    /// The last `count` operands, which are scalars.
    pub fn settings(&self, count: usize) -> impl Iterator<Item = i64> {
        (self.types.len() - count..self.types.len()).map(|position| self.operands.int(position))
    }

    /// The last operand, which is a scalar.
    pub fn setting(&self) -> i64 {
        self.operands.int(self.types.len() - 1)
    }

    pub fn rounding(&self) -> Result<Rounding, FaultKind> {
        Rounding::from_mode(self.setting()).ok_or(FaultKind::InvalidOperands(
            "a cast's rounding mode is not 0 to 6",
        ))
    }
}
