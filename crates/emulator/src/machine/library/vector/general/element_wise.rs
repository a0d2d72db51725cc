//! Operations whose results each depend on the inputs at one index.

use super::super::alignment::{is_all_aligned, scalar_columns};
use super::super::arithmetic::{Binary, Unary, to_integer};
use super::super::call::{Call, Input};
use super::super::convert::{Rounding, convert};
use super::super::fallback;
use super::super::grid::{Grid, LAST};
use super::{Outcome, Run, lanes};
use crate::machine::fault::FaultKind;
use crate::machine::types::Element;
use crate::machine::view::View;

impl Run<'_> {
    pub(super) fn unary(&mut self, op: Unary) -> Outcome {
        let (element, by_scalar_code) = (self.call.element, scalar_columns(self.call));
        let mut columns = (0..self.call.target().inner_axis().0).cycle();
        self.element_wise(|[a]| match columns.next() {
            Some(column) if column < by_scalar_code => fallback::unary(op, element, a),
            _ => op.apply(element, a),
        })
    }

    pub(super) fn cast(&mut self, to: Element) -> Outcome {
        let (from, rounding) = (self.call.element, self.call.rounding()?);
        let cast = if is_all_aligned(self.call) {
            convert
        } else {
            fallback::cast
        };
        self.element_wise(|[a]| cast(from, to, rounding, a))
    }

    /// The conditions in the first operand, one for each element of `target`.
    fn conditions(call: &Call<'_>, target: Grid) -> Result<Input, FaultKind> {
        let mut mask = call.grid(0);
        if call.has_packed_mask() {
            mask = mask.unpack_bits(target.shape[LAST])?;
        }
        mask.broadcast(target.shape).map(Input::Grid)
    }

    pub(super) fn select(&mut self) -> Outcome {
        let (call, target) = (self.call, self.call.grid(3));
        let input = |position| match position {
            0 => Self::conditions(call, target),
            _ => call.input(position, target.shape),
        };
        self.map(
            target,
            input,
            |[mask, set, clear]| if mask != 0 { set } else { clear },
        )
    }

    pub(super) fn expand_mask(&mut self, to: Element) -> Outcome {
        let (call, target) = (self.call, self.call.grid(1));
        let one = convert(Element::U8, to, Rounding::NearestEven, 1);
        self.map(
            target,
            |_| Self::conditions(call, target),
            |[bit]| bit * one,
        )
    }

    /// On aligned operands the library squares the bases and halves the exponents in place.
    pub(super) fn power(&mut self) -> Outcome {
        let (call, element, target) = (self.call, self.call.element, self.call.grid(2));
        self.element_wise(|[a, b]| Binary::Power.apply(element, a, b))?;
        let is_whole = |view: &&View| view.sizes() == call.target().sizes();
        if target.is_empty() || call.sources().filter(is_whole).count() < 2 || !is_all_aligned(call)
        {
            return Ok(());
        }
        let [bases, exponents, results] = lanes(self.scratch, target.len());
        target.read(self.ub, results);
        call.grid(0).read(self.ub, bases);
        call.grid(1).read(self.ub, exponents);
        let magnitude = |&bits: &u64| to_integer(element, bits).unsigned_abs();
        let largest = exponents.iter().map(magnitude).fold(1, u128::max);
        for _ in 0..largest.ilog2() {
            bases
                .iter_mut()
                .for_each(|base| *base = base.wrapping_mul(*base));
        }
        exponents.fill(0);
        call.grid(0).write(self.ub, bases);
        call.grid(1).write(self.ub, exponents);
        target.write(self.ub, results);
        Ok(())
    }

    pub(super) fn wide_multiply(&mut self) -> Outcome {
        let (element, target) = (self.call.element, self.call.grid(2));
        let [high, low] = lanes(self.scratch, target.len());
        self.call
            .grid(0)
            .broadcast(target.shape)?
            .read(self.ub, high);
        self.call
            .grid(1)
            .broadcast(target.shape)?
            .read(self.ub, low);
        for (a, b) in high.iter_mut().zip(&mut *low) {
            let product = to_integer(element, *a) * to_integer(element, *b);
            (*a, *b) = ((product >> element.bits()) as u64, product as u64);
        }
        self.call.grid(3).exactly(target.shape)?.write(self.ub, low);
        target.write(self.ub, high);
        Ok(())
    }
}
