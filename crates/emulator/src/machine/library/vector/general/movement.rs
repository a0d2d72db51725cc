//! Operations that number, rearrange or pick elements.

use super::super::call::Input;
use super::super::convert::{Rounding, convert};
use super::super::grid::{Grid, LAST, RANK};
use super::{Outcome, Run, lanes};
use crate::machine::fault::FaultKind;
use crate::machine::types::Element;

impl Run<'_> {
    /// Copies the elements that `choose` picks, given the source and the target's row length.
    pub(super) fn pick(
        &mut self,
        choose: &dyn Fn(Grid, usize) -> Result<Grid, FaultKind>,
    ) -> Outcome {
        let (source, target) = (self.call.grid(0), self.call.grid(1));
        let chosen = |_| {
            choose(source, target.shape[LAST])?
                .exactly(target.shape)
                .map(Input::Grid)
        };
        self.map(target, chosen, |[a]| a)
    }

    /// The library copies an element at a time, so in place it mirrors the second half of a row.
    pub(super) fn flip(&mut self) -> Outcome {
        let (source, target) = (self.call.grid(0), self.call.grid(1));
        if target.is_empty() {
            return Ok(());
        }
        let backwards = source.exactly(target.shape)?.reversed();
        let [values] = lanes(self.scratch, target.len());
        for column in 0..target.shape[LAST] {
            backwards.every(column, 1, 1)?.read(self.ub, values);
            target.every(column, 1, 1)?.write(self.ub, values);
        }
        Ok(())
    }

    pub(super) fn arange(&mut self, rank: usize) -> Outcome {
        let (element, target) = (self.call.element, self.call.grid(0));
        let mut settings = self.call.settings(1 + rank);
        let mut first = settings.next().unwrap_or_default();
        if rank == 1 && target.len() > 1 {
            // The library scales the first value by the stride.
            first = first.wrapping_mul(target.strides[LAST] as i64);
        }
        let mut steps = [0; RANK];
        steps[RANK - rank..]
            .iter_mut()
            .zip(settings)
            .for_each(|(step, value)| *step = value);
        let [_, rows, columns] = target.shape;
        let [values] = lanes(self.scratch, target.len());
        for (lane, value) in values.iter_mut().enumerate() {
            let index = [lane / columns / rows, lane / columns % rows, lane % columns];
            let terms = index
                .iter()
                .zip(steps)
                .map(|(&at, step)| step.wrapping_mul(at as i64));
            *value = terms.fold(first, i64::wrapping_add) as u64;
            if element.is_float() {
                *value = convert(Element::I64, element, Rounding::NearestEven, *value);
            }
        }
        target.write(self.ub, values);
        Ok(())
    }

    pub(super) fn interleave(&mut self) -> Outcome {
        let [even, odd, target] = [0, 1, 2].map(|position| self.call.grid(position));
        if target.is_empty() {
            return Ok(());
        }
        let [planes, rows, columns] = even.shape;
        target.exactly([planes, rows, columns.saturating_mul(2)])?;
        let [evens, odds] = lanes(self.scratch, even.len());
        even.read(self.ub, evens);
        odd.exactly(even.shape)?.read(self.ub, odds);
        target.every(0, 2, columns)?.write(self.ub, evens);
        target.every(1, 2, columns)?.write(self.ub, odds);
        Ok(())
    }

    pub(super) fn gather(&mut self) -> Outcome {
        let [source, indices, target] = [0, 1, 2].map(|position| self.call.grid(position));
        let [table, picks] = lanes(self.scratch, source.len().max(target.len()));
        source.read(self.ub, table);
        indices.exactly(target.shape)?.read(self.ub, picks);
        let last = source.len() as i64 - 1;
        for pick in &mut picks[..target.len()] {
            // The library does not look at the indices into a single element.
            let index = if last == 0 { 0 } else { (*pick as i32).into() };
            *pick = table[FaultKind::limit("an index of a gather", index, 0, last)?];
        }
        target.write(self.ub, picks);
        Ok(())
    }

    pub(super) fn compress(&mut self) -> Outcome {
        let [source, mask, target, total] = [0, 1, 2, 3].map(|position| self.call.grid(position));
        if source.is_empty() {
            // The library does not even write the count.
            return Ok(());
        }
        let [values, keep] = lanes(self.scratch, source.len());
        source.read(self.ub, values);
        mask.exactly(source.shape)?.read(self.ub, keep);
        let mut count = 0;
        for lane in (0..source.len()).filter(|&lane| keep[lane] != 0) {
            values[count] = values[lane];
            count += 1;
        }
        let total = total.every(0, 1, 1)?;
        target.every(0, 1, count)?.write(self.ub, values);
        total.write(self.ub, &[count as u64]);
        Ok(())
    }
}
