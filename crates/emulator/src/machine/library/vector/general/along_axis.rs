//! Reductions, searches, scans and sorts.

use super::super::alignment::{has_aligned_rows, starts_aligned};
use super::super::arithmetic::{Binary, Comparison, to_f32, to_integer};
use super::super::grid::{Grid, LAST, SIZES_DISAGREE};
use super::super::operation::Search;
use super::{Outcome, Run, lanes};
use crate::machine::fault::FaultKind;
use crate::machine::types::Element;

/// Combines the values along a non-empty `axis` in the library's order: planes one after another,
/// rows into a power of two of them and then pairwise, and the elements of a row pairwise.
fn fold(op: Binary, element: Element, axis: usize, values: &mut [u64]) -> u64 {
    let mut len = match axis {
        0 => 1,
        LAST => values.len(),
        _ => ((1 << values.len().ilog2()) / 2).max(1),
    };
    for lane in len..values.len() {
        values[lane % len] = op.apply(element, values[lane % len], values[lane]);
    }
    while len > 1 {
        let (kept, folded) = values[..len].split_at_mut(len.div_ceil(2));
        for (a, &b) in kept.iter_mut().zip(&*folded) {
            *a = op.apply(element, *a, b);
        }
        len = kept.len();
    }
    values[0]
}

impl Run<'_> {
    /// The source with `axis` last, and the target at `position`, which has an element a row.
    fn reduction(&self, axis: usize, position: usize) -> Result<(Grid, Grid), FaultKind> {
        let source = self.call.grid(0).swap_axes(axis, LAST);
        let target = self.call.grid(position).swap_axes(axis, LAST);
        Ok((
            source,
            target.exactly([source.shape[0], source.shape[1], 1])?,
        ))
    }

    pub(super) fn reduce(&mut self, op: Binary, axis: usize) -> Outcome {
        let (source, target) = self.reduction(axis, 1)?;
        let [values, results] = lanes(self.scratch, source.len().max(target.len()));
        source.read(self.ub, values);
        let len = source.shape[LAST];
        for (row, result) in results[..target.len()].iter_mut().enumerate() {
            *result = match &mut values[row * len..][..len] {
                [] => self.call.setting() as u64,
                row => fold(op, self.call.element, axis, row),
            };
        }
        target.write(self.ub, results);
        Ok(())
    }

    pub(super) fn find_extreme(&mut self, search: Search) -> Outcome {
        let (element, first_result) = (self.call.element, 1 + usize::from(search.labelled));
        let (source, target) = self.reduction(search.axis, first_result)?;
        let (_, index_target) = self.reduction(search.axis, first_result + 1)?;
        if source.is_empty() {
            return if target.is_empty() {
                Ok(())
            } else {
                Err(SIZES_DISAGREE)
            };
        }
        let len = source.shape[LAST];
        let [values, labels] = lanes(self.scratch, source.len());
        source.read(self.ub, values);
        if search.labelled {
            let given = self.call.grid(1).swap_axes(search.axis, LAST);
            given.broadcast(source.shape)?.read(self.ub, labels);
        } else {
            labels
                .iter_mut()
                .enumerate()
                .for_each(|(lane, label)| *label = (lane % len) as u64);
        }
        let is_nan = |bits| Comparison::NotEqual.apply(element, bits, bits);
        // Across aligned rows the library moves the index by comparing, which a NaN never passes.
        let view = |position| self.call.view(position);
        let stops_at_nan = search.axis != LAST
            && has_aligned_rows(view(0))
            && starts_aligned(view(first_result))
            && starts_aligned(view(first_result + 1));
        for row in 0..target.len() {
            let mut searched = row * len..(row + 1) * len;
            let nan = searched
                .clone()
                .find(|&lane| stops_at_nan && is_nan(values[lane]));
            if let Some(nan) = nan {
                searched.end = nan.max(searched.start + 1);
            }
            let better = |best: usize, next: usize| {
                let (old, new) = (values[best], values[next]);
                let wins = search.better.apply(element, new, old) || (is_nan(new) && !is_nan(old));
                if wins { next } else { best }
            };
            let best = if search.from_end {
                searched.clone().rfold(searched.end - 1, better)
            } else {
                searched.clone().fold(searched.start, better)
            };
            (values[row], labels[row]) = (values[nan.unwrap_or(best)], labels[best]);
        }
        target.write(self.ub, values);
        index_target.write(self.ub, labels);
        Ok(())
    }

    pub(super) fn scan(&mut self, op: Binary, axis: usize, reverse: bool) -> Outcome {
        let [source, target] = [0, 1].map(|position| {
            let rows = self.call.grid(position).swap_axes(axis, LAST);
            if reverse { rows.reversed() } else { rows }
        });
        let [values] = lanes(self.scratch, target.len());
        source.exactly(target.shape)?.read(self.ub, values);
        for row in values.chunks_mut(target.shape[LAST].max(1)) {
            for lane in 1..row.len() {
                row[lane] = op.apply(self.call.element, row[lane - 1], row[lane]);
            }
        }
        target.write(self.ub, values);
        Ok(())
    }

    /// Sorts each row. Equal values keep their order, and NaN counts as the largest.
    pub(super) fn sort(&mut self, with_index: bool) -> Outcome {
        let (element, target) = (self.call.element, self.call.grid(1));
        let descending = self.call.setting() != 0;
        let [values, sorted, order] = lanes(self.scratch, target.len());
        self.call
            .grid(0)
            .exactly(target.shape)?
            .read(self.ub, values);
        let ascending = |a: u64, b: u64| {
            if !element.is_float() {
                return to_integer(element, a).cmp(&to_integer(element, b));
            }
            let (a, b) = (to_f32(element, a), to_f32(element, b));
            a.partial_cmp(&b)
                .unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
        };
        let len = target.shape[LAST].max(1);
        let results = sorted.chunks_mut(len).zip(order.chunks_mut(len));
        for (row, (sorted, order)) in values.chunks(len).zip(results) {
            order
                .iter_mut()
                .zip(0..)
                .for_each(|(slot, index)| *slot = index);
            order.sort_unstable_by(|&a, &b| {
                let by_value = ascending(row[a as usize], row[b as usize]);
                if descending {
                    by_value.reverse()
                } else {
                    by_value
                }
                .then(a.cmp(&b))
            });
            sorted
                .iter_mut()
                .zip(&*order)
                .for_each(|(slot, &index)| *slot = row[index as usize]);
        }
        if with_index {
            self.call
                .grid(2)
                .exactly(target.shape)?
                .write(self.ub, order);
        }
        target.write(self.ub, sorted);
        Ok(())
    }
}
