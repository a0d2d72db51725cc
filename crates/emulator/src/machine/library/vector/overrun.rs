//! What the library writes beside a call's results, because the hardware works in larger units.

use std::ops::Range;

use super::alignment::{has_gaps, round_up};
use crate::machine::fault::FaultKind;
use crate::machine::library::layout::is_packed;
use crate::machine::library::on_chip::check_view;
use crate::machine::view::View;

/// Runs of bits of UB that a call leaves with values that mean nothing.
#[derive(Default)]
pub struct Overrun {
    bits: Vec<Range<usize>>,
    /// The elements that were walked to find them. Strides can make that far more than an operand.
    pub elements: u64,
}

impl Overrun {
    pub fn bits(&self) -> &[Range<usize>] {
        &self.bits
    }

    /// Sets every bit, as in fresh memory.
    #[inline]
    pub fn poison(&self, ub: &mut [u8]) {
        for bits in &self.bits {
            set_bits(ub, bits);
        }
    }
}

/// Sets a non-empty run of bits, counted from the lowest of the first byte.
pub fn set_bits(bytes: &mut [u8], bits: &Range<usize>) {
    let (first, last) = (bits.start / 8, (bits.end - 1) / 8);
    let (head, tail) = (0xff << (bits.start % 8), 0xff >> (7 - (bits.end - 1) % 8));
    if first == last {
        bytes[first] |= head & tail;
    } else {
        bytes[first] |= head;
        bytes[first + 1..last].fill(0xff);
        bytes[last] |= tail;
    }
}

/// What the library writes, where that is more than a result. Usually it is empty.
#[derive(Default)]
pub struct Footprint(Vec<View>);

impl Footprint {
    /// The library writes these axes from the first element of `view`.
    pub fn cover(&mut self, view: &View, axes: &[(i64, i64)]) {
        let covered = view.with_axes(axes);
        if covered.len() > view.len() || !is_packed(view) {
            self.0.push(covered);
        }
    }

    /// The library writes `len` contiguous elements from the first of `view`.
    pub fn run(&mut self, view: &View, len: i64) {
        self.cover(view, &[(len, 1)]);
    }

    /// The library writes `len` contiguous elements from the start of each row of `view`. The
    /// rows' own elements do not count, so `view` can be an input.
    #[inline]
    pub fn rows(&mut self, view: &View, len: i64) {
        if len > view.inner_axis().0 {
            let columns = if has_gaps(view) {
                0
            } else {
                view.inner_axis().0
            };
            let mut rest = view.shifted(columns);
            rest.set_axis(view.rank() - 1, len - columns, 1);
            self.0.push(rest);
        }
    }

    /// The library writes the rows of `view` in units of `bits`, counted from the start of UB.
    #[inline]
    pub fn whole_units(&mut self, view: &View, bits: u32) {
        if view.element.bits() < bits {
            let per_unit = i64::from(bits / view.element.bits());
            let lead = view.offset & (per_unit - 1);
            self.rows(view, round_up(lead + view.inner_axis().0, per_unit) - lead);
        }
    }

    /// The part of this footprint that lies outside `results`. Leaving UB is a fault.
    #[inline]
    pub fn without<'a>(
        self,
        results: impl Iterator<Item = &'a View>,
    ) -> Result<Overrun, FaultKind> {
        if self.0.is_empty() {
            return Ok(Overrun::default());
        }
        let elements = self.0.iter().map(check_view).sum::<Result<_, _>>()?;
        let (kept, mut spoilt) = (runs_of_bits(results), Vec::new());
        for Range { mut start, end } in runs_of_bits(self.0.iter()) {
            let later = &kept[kept.partition_point(|run| run.end <= start)..];
            for run in later.iter().take_while(|run| run.start < end) {
                spoilt.push(start..run.start);
                start = run.end;
            }
            spoilt.push(start..end);
        }
        spoilt.retain(|run| !run.is_empty());
        Ok(Overrun {
            bits: spoilt,
            elements,
        })
    }
}

/// The bits of checked views, as disjoint runs in order.
fn runs_of_bits<'a>(views: impl Iterator<Item = &'a View>) -> Vec<Range<usize>> {
    let mut runs = Vec::new();
    for view in views {
        let (width, (columns, step)) = (i64::from(view.element.bits()), view.inner_axis());
        let (len, count) = if step == 1 {
            (columns, 1)
        } else {
            (1, columns)
        };
        view.for_each_row(|row| {
            runs.extend((0..count).map(|index| {
                let position = row + index * step;
                let within_byte = position.wrapping_mul(width) & 7;
                let start = 8 * view.address_of(position) as usize + within_byte as usize;
                start..start + (len * width) as usize
            }));
        });
    }
    runs.sort_unstable_by_key(|run| run.start);
    runs.dedup_by(|next, run| {
        let touches = next.start <= run.end;
        if touches {
            run.end = run.end.max(next.end);
        }
        touches
    });
    runs
}
