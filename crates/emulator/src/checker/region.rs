//! The bytes that a view touches, without regard to their order.

use std::ops::Range;

use crate::machine::{Element, MAX_RANK, View};

/// Equal runs of bytes on a grid of up to two axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Region {
    pub start: u64,
    pub end: u64,
    run: u64,
    /// The count and the stride in bytes, inner axis first.
    axes: [(u64, u64); 2],
}

impl Region {
    /// Calls `visit` with regions that together are the view's bytes: nearly always just one.
    pub fn for_each(view: &View, mut visit: impl FnMut(Self)) {
        if view.is_empty() {
            return;
        }
        // Positions count elements, which for `i1` are bits.
        let (mut first, mut axes, mut rank) = (view.offset, [(1, 1); MAX_RANK], 0);
        for (&size, &stride) in view.sizes().iter().zip(view.strides()) {
            if size > 1 && stride != 0 {
                first += (size - 1) * stride.min(0);
                axes[rank] = (size as u64, stride.unsigned_abs());
                rank += 1;
            }
        }
        axes[..rank].sort_unstable_by_key(|&(_, stride)| stride);
        let (mut axes, mut run) = (&axes[..rank], 1);
        while let [(count, stride), rest @ ..] = axes
            && *stride <= run
        {
            run += (*count - 1) * *stride;
            axes = rest;
        }
        Self::split(view, first, run, axes, &mut visit);
    }

    fn split(view: &View, first: i64, run: u64, axes: &[(u64, u64)], visit: &mut impl FnMut(Self)) {
        let bits = if view.element == Element::I1 {
            1
        } else {
            8 * view.element.bytes() as u64
        };
        let whole_bytes = axes
            .iter()
            .all(|(_, stride)| (stride * bits).is_multiple_of(8));
        if let [inner @ .., (count, stride)] = axes
            && (inner.len() >= 2 || !whole_bytes)
        {
            for index in 0..*count {
                Self::split(view, first + (index * stride) as i64, run, inner, visit);
            }
            return;
        }
        let start = view.address_of(first);
        let run = view.address_of(first + run as i64 - 1) - start + bits.div_ceil(8);
        let axis = |index| {
            axes.get(index)
                .map_or((1, 1), |&(count, stride)| (count, stride * bits / 8))
        };
        let axes: [(u64, u64); 2] = [axis(0), axis(1)];
        let reach: u64 = axes
            .iter()
            .map(|(count, stride)| (count - 1) * stride)
            .sum();
        visit(Self {
            start,
            end: start + reach + run,
            run,
            axes,
        });
    }

    pub fn extent(&self) -> Range<u64> {
        self.start..self.end
    }

    pub fn runs(&self) -> impl Iterator<Item = Range<u64>> + use<> {
        let Self {
            start,
            run,
            axes: [(count, stride), (planes, plane_stride)],
            ..
        } = *self;
        (0..planes).flat_map(move |plane| {
            let start = start + plane * plane_stride;
            (0..count)
                .map(move |index| start + index * stride)
                .map(move |start| start..start + run)
        })
    }

    /// A byte that both regions hold.
    #[inline]
    pub fn common_byte(&self, other: &Self) -> Option<u64> {
        if self.end <= other.start || other.end <= self.start {
            return None;
        }
        self.runs().find_map(|run| other.byte_in(&run))
    }

    fn byte_in(&self, range: &Range<u64>) -> Option<u64> {
        let [(count, stride), (planes, plane_stride)] = self.axes;
        (0..planes).find_map(|plane| {
            let start = self.start + plane * plane_stride;
            // The first run that ends after the range starts.
            let index = (range.start + 1)
                .saturating_sub(start + self.run)
                .div_ceil(stride);
            let run_start = start + index * stride;
            (index < count && run_start < range.end).then(|| run_start.max(range.start))
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;
    use crate::machine::Space;

    fn views() -> impl Strategy<Value = View> {
        let element = prop::sample::select(vec![Element::I1, Element::I8, Element::F32]);
        (
            element,
            0..40i64,
            prop::collection::vec((1..4i64, -9..17i64), 0..5),
        )
            .prop_map(|(element, shift, axes)| {
                View::new(Space::Ub, element, 1000)
                    .shifted(shift)
                    .with_axes(&axes)
            })
    }

    fn bytes_by_element(view: &View) -> BTreeSet<u64> {
        let (mut bytes, (size, stride)) = (BTreeSet::new(), view.inner_axis());
        view.for_each_row(|row| {
            for address in (0..size).map(|index| view.address_of(row + index * stride)) {
                bytes.extend(address..address + view.element.bytes() as u64);
            }
        });
        bytes
    }

    fn regions(view: &View) -> Vec<Region> {
        let mut regions = Vec::new();
        Region::for_each(view, |region| regions.push(region));
        regions
    }

    proptest! {
        #[test]
        fn regions_hold_exactly_the_bytes_of_a_view(view in views()) {
            let bytes: BTreeSet<_> = regions(&view).iter().flat_map(Region::runs).flatten().collect();
            prop_assert_eq!(bytes, bytes_by_element(&view));
        }

        #[test]
        fn a_common_byte_is_found_if_there_is_one(a in views(), b in views()) {
            let common = &bytes_by_element(&a) & &bytes_by_element(&b);
            let others = regions(&b);
            let found = regions(&a).iter().find_map(|a| others.iter().find_map(|b| a.common_byte(b)));
            prop_assert!(found.map_or(common.is_empty(), |byte| common.contains(&byte)));
        }
    }
}
