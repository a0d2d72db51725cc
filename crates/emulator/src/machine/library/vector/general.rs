//! The definition of every operation, for any element type, layout and overlap.
//!
//! Each one copies its inputs into lanes of 64 bits, works on those, and only then writes its
//! results. So operands can share memory in any way, and no loop is compiled once per type.

use super::alignment::{has_aligned_rows, starts_aligned};
use super::arithmetic::{Binary, Comparison, to_f32, to_integer};
use super::call::{Call, Input};
use super::convert::{Rounding, convert};
use super::grid::{Grid, LAST, RANK, SIZES_DISAGREE};
use super::operation::{Operation, Search};
use crate::machine::buffer::Buffer;
use crate::machine::fault::FaultKind;
use crate::machine::library::vector_call::VectorMemory;
use crate::machine::types::Element;

type Outcome = Result<(), FaultKind>;

pub fn run(call: &Call<'_>, memory: &mut VectorMemory<'_>) -> Outcome {
    let element = call.element;
    let mut run = Run {
        call,
        ub: memory.ub,
        scratch: memory.scratch,
    };
    match call.operation {
        Operation::Unary(op) => run.element_wise(|[a]| op.apply(element, a)),
        Operation::Binary(Binary::Power) => run.power(),
        Operation::Binary(op) => run.element_wise(|[a, b]| op.apply(element, a, b)),
        Operation::WideMultiply => run.wide_multiply(),
        Operation::Compare(op) => run.element_wise(|[a, b]| op.apply(element, a, b).into()),
        Operation::Select { .. } => run.select(),
        Operation::Cast { to } => {
            let rounding = call.rounding()?;
            run.element_wise(|[a]| convert(element, to, rounding, a))
        }
        Operation::Wrap { .. } | Operation::Copy => run.element_wise(|[a]| a),
        Operation::ExpandMask { to } => run.expand_mask(to),
        Operation::Arange { rank } => run.arange(rank),
        Operation::Transpose(first, second) => run.pick(&|all, _| Ok(all.swap_axes(first, second))),
        Operation::Flip => run.pick(&|all, _| Ok(all.reversed())),
        Operation::Interleave => run.interleave(),
        Operation::Deinterleave(channel) => run.pick(&|all, count| match channel {
            Some(channel) => all.every(channel, 2, count),
            None => all.every(0, all.shape[LAST].div_ceil(count), count),
        }),
        Operation::Gather => run.gather(),
        Operation::Compress => run.compress(),
        Operation::Reduce { op, axis } => run.reduce(op, axis),
        Operation::FindExtreme(search) => run.find_extreme(search),
        Operation::Scan { op, axis, reverse } => run.scan(op, axis, reverse),
        Operation::Sort { with_index } => run.sort(with_index),
    }
}

/// `N` arrays of `len` lanes, which hold whatever an earlier call left.
fn lanes<const N: usize>(scratch: &mut Buffer, len: usize) -> [&mut [u64]; N] {
    let mut rest = scratch.slice(N * len);
    std::array::from_fn(|_| rest.split_off_mut(..len).unwrap_or_default())
}

/// Combines a non-empty row pairwise, as the hardware does, which keeps a long sum accurate.
fn fold(op: Binary, element: Element, row: &mut [u64]) -> u64 {
    let mut len = row.len();
    while len > 1 {
        let (kept, folded) = row[..len].split_at_mut(len.div_ceil(2));
        for (a, &b) in kept.iter_mut().zip(&*folded) {
            *a = op.apply(element, *a, b);
        }
        len = kept.len();
    }
    row[0]
}

struct Run<'a> {
    call: &'a Call<'a>,
    ub: &'a mut [u8],
    scratch: &'a mut Buffer,
}

impl Run<'_> {
    /// Writes `op` of the first `N` operands to the one that follows them.
    fn element_wise<const N: usize>(&mut self, op: impl Fn([u64; N]) -> u64) -> Outcome {
        let (call, target) = (self.call, self.call.grid(N));
        self.map(target, |position| call.input(position, target.shape), op)
    }

    fn map<const N: usize>(
        &mut self,
        target: Grid,
        input: impl Fn(usize) -> Result<Input, FaultKind>,
        op: impl Fn([u64; N]) -> u64,
    ) -> Outcome {
        if target.is_empty() {
            return Ok(());
        }
        let mut inputs = lanes::<N>(self.scratch, target.len());
        for (position, lanes) in inputs.iter_mut().enumerate() {
            match input(position)? {
                Input::Grid(grid) => grid.read(self.ub, lanes),
                Input::Scalar(bits) => lanes.fill(bits),
            }
        }
        #[expect(clippy::needless_range_loop, reason = "it indexes each of the inputs")]
        for lane in 0..target.len() {
            inputs[0][lane] = op(std::array::from_fn(|position| inputs[position][lane]));
        }
        target.write(self.ub, inputs[0]);
        Ok(())
    }

    /// Copies the elements that `choose` picks, given the source and the target's row length.
    fn pick(&mut self, choose: &dyn Fn(Grid, usize) -> Result<Grid, FaultKind>) -> Outcome {
        let (source, target) = (self.call.grid(0), self.call.grid(1));
        let chosen = |_| {
            choose(source, target.shape[LAST])?
                .exactly(target.shape)
                .map(Input::Grid)
        };
        self.map(target, chosen, |[a]| a)
    }

    fn select(&mut self) -> Outcome {
        let (call, mask, target) = (self.call, self.call.grid(0), self.call.grid(3));
        let packed = mask.bits == 8 && target.bits != 64;
        let input = |position| match position {
            0 if packed => mask
                .unpack_bits(target.shape[LAST])?
                .broadcast(target.shape)
                .map(Input::Grid),
            _ => call.input(position, target.shape),
        };
        self.map(
            target,
            input,
            |[mask, set, clear]| if mask != 0 { set } else { clear },
        )
    }

    fn expand_mask(&mut self, to: Element) -> Outcome {
        let (mask, target) = (self.call.grid(0), self.call.grid(1));
        let one = convert(Element::U8, to, Rounding::NearestEven, 1);
        let input = |_| {
            let bits = if mask.bits == 8 {
                mask.unpack_bits(target.shape[LAST])?
            } else {
                mask
            };
            bits.broadcast(target.shape).map(Input::Grid)
        };
        self.map(target, input, |[bit]| bit * one)
    }

    /// On aligned operands the library squares the bases and halves the exponents in place.
    fn power(&mut self) -> Outcome {
        let (call, element, target) = (self.call, self.call.element, self.call.grid(2));
        self.element_wise(|[a, b]| Binary::Power.apply(element, a, b))?;
        let is_aligned_row = |position| {
            matches!(call.input(position, target.shape), Ok(Input::Grid(_)))
                && call.grid(position).shape == target.shape
                && has_aligned_rows(call.operands.view(position))
        };
        if target.is_empty() || !(0..3).all(is_aligned_row) {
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

    fn wide_multiply(&mut self) -> Outcome {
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

    fn arange(&mut self, rank: usize) -> Outcome {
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

    fn interleave(&mut self) -> Outcome {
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

    fn gather(&mut self) -> Outcome {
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

    fn compress(&mut self) -> Outcome {
        let [source, mask, target, total] = [0, 1, 2, 3].map(|position| self.call.grid(position));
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

    /// The source with `axis` last, and the target at `position`, which has an element a row.
    fn reduction(&self, axis: usize, position: usize) -> Result<(Grid, Grid), FaultKind> {
        let source = self.call.grid(0).swap_axes(axis, LAST);
        let target = self.call.grid(position).swap_axes(axis, LAST);
        Ok((
            source,
            target.exactly([source.shape[0], source.shape[1], 1])?,
        ))
    }

    fn reduce(&mut self, op: Binary, axis: usize) -> Outcome {
        let (source, target) = self.reduction(axis, 1)?;
        let [values, results] = lanes(self.scratch, source.len().max(target.len()));
        source.read(self.ub, values);
        let len = source.shape[LAST];
        for (row, result) in results[..target.len()].iter_mut().enumerate() {
            *result = match &mut values[row * len..][..len] {
                [] => self.call.setting() as u64,
                row => fold(op, self.call.element, row),
            };
        }
        target.write(self.ub, results);
        Ok(())
    }

    fn find_extreme(&mut self, search: Search) -> Outcome {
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
        let view = |position| self.call.operands.view(position);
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

    fn scan(&mut self, op: Binary, axis: usize, reverse: bool) -> Outcome {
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
    fn sort(&mut self, with_index: bool) -> Outcome {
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
