//! A call as it runs: an operation and the values of its operands.

use super::convert::Rounding;
use super::grid::{Grid, Shape};
use super::operation::Operation;
use crate::machine::buffer::Buffer;
use crate::machine::fault::FaultKind;
use crate::machine::library::operands::Operands;
use crate::machine::observer::Role;
use crate::machine::types::{Element, Type};
use crate::machine::view::View;

/// The memory that a call works on.
pub struct VectorMemory<'a> {
    /// The whole unified buffer, aligned to 64 bytes.
    pub ub: &'a mut [u8],
    /// Host memory for the call's own use, kept between calls.
    pub scratch: &'a mut Buffer,
}

/// `types` have passed the operation's [`Signature`](super::operation::Signature).
pub struct Call<'a> {
    pub operation: Operation,
    /// The type of the values that the call reads.
    pub element: Element,
    pub types: &'a [Type],
    /// How many operands come before the first result.
    pub inputs: usize,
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
    pub fn view(&self, position: usize) -> &View {
        self.operands.view(position)
    }

    /// The inputs that are views.
    #[inline(always)]
    pub fn sources(&self) -> impl Iterator<Item = &View> {
        self.views(self.inputs)
    }

    /// The first result.
    #[inline(always)]
    pub fn target(&self) -> &View {
        self.view(self.inputs)
    }

    /// Every result, given the role of each view.
    #[inline(always)]
    pub fn results(&self, roles: &[Role]) -> impl Iterator<Item = &View> {
        let views = self.views(self.types.len()).zip(roles);
        views.filter_map(|(view, &role)| (role == Role::Written).then_some(view))
    }

    /// The views among the first `count` operands.
    #[inline(always)]
    fn views(&self, count: usize) -> impl Iterator<Item = &View> {
        (0..count)
            .filter(|&position| matches!(self.types[position], Type::View { .. }))
            .map(|position| self.view(position))
    }

    #[inline]
    pub fn has_packed_mask(&self) -> bool {
        self.operation.has_packed_mask(self.element)
    }

    #[inline(always)]
    pub fn grid(&self, position: usize) -> Grid {
        Grid::new(self.view(position))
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
