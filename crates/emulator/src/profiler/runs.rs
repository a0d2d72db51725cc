//! The bytes of a view in global memory, as contiguous runs.

use std::ops::Range;

use crate::machine::View;

/// The layout of a view, apart from where it starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Runs {
    run_bytes: u64,
    /// How often, and how many bytes apart, the run repeats along each further axis.
    axes: Vec<(u64, u64)>,
}

impl Runs {
    pub const fn single(run_bytes: u64) -> Self {
        Self {
            run_bytes,
            axes: Vec::new(),
        }
    }

    /// The lowest address of a non-empty view, and the longest runs that make it up.
    pub fn of(view: &View) -> (u64, Self) {
        let mut run_bytes = view.element.bytes() as u64;
        let mut lowest = view.offset;
        let mut axes = Vec::new();
        for (&size, &stride) in view.sizes().iter().zip(view.strides()) {
            if size > 1 {
                lowest += (size - 1) * stride.min(0);
                axes.push((size as u64, stride.unsigned_abs() * run_bytes));
            }
        }
        axes.sort_by_key(|&(_, step)| step);
        axes.retain(|&(count, step)| {
            let continues_run = step == run_bytes;
            if continues_run {
                run_bytes *= count;
            }
            !continues_run
        });
        (view.address_of(lowest), Self { run_bytes, axes })
    }

    pub fn bytes(&self) -> u64 {
        self.axes
            .iter()
            .fold(self.run_bytes, |bytes, (count, _)| bytes * count)
    }

    pub fn for_each(&self, start: u64, mut visit: impl FnMut(Range<u64>)) {
        fn walk(axes: &[(u64, u64)], start: u64, visit: &mut impl FnMut(u64)) {
            match axes.split_last() {
                None => visit(start),
                Some((&(count, step), inner)) => {
                    (0..count).for_each(|index| walk(inner, start + index * step, visit));
                }
            }
        }
        walk(&self.axes, start, &mut |run| {
            visit(run..run + self.run_bytes)
        });
    }
}

/// Cuts a range at the multiples of `page`. Yields each page's number and the part within it.
pub fn by_page(range: Range<u64>, page: u64) -> impl Iterator<Item = (u64, Range<usize>)> {
    (range.start / page..range.end.div_ceil(page)).map(move |number| {
        let first = number * page;
        (
            number,
            range.start.saturating_sub(first) as usize..(range.end - first).min(page) as usize,
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::{Element, Space};

    fn runs(axes: &[(i64, i64)]) -> Vec<(u64, u64)> {
        let (start, runs) = Runs::of(&View::new(Space::Gm, Element::F16, 1000).with_axes(axes));
        let mut found = Vec::new();
        runs.for_each(start, |run| found.push((run.start, run.end)));
        assert_eq!(
            runs.bytes(),
            found.iter().map(|(start, end)| end - start).sum::<u64>()
        );
        found
    }

    #[test]
    fn axes_merge_in_any_order_and_direction() {
        assert_eq!(runs(&[]), [(1000, 1002)]);
        assert_eq!(runs(&[(3, 4), (4, 1)]), [(1000, 1024)]);
        assert_eq!(runs(&[(4, -1)]), [(994, 1002)]);
        // Column blocks first, as the cube loads them.
        assert_eq!(
            runs(&[(2, 16), (2, 100), (16, 1)]),
            [(1000, 1064), (1200, 1264)]
        );
    }

    #[test]
    fn a_broadcast_repeats_its_run() {
        assert_eq!(runs(&[(2, 0), (4, 1)]), [(1000, 1008), (1000, 1008)]);
    }
}
