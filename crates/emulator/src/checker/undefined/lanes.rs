//! One mark for each element of a view.

use std::ops::Range;

use crate::checker::intervals::Intervals;
use crate::machine::{Element, MAX_RANK, Space, View};

/// A dense array of marks, each 0 or 1. Unless said otherwise, 1 stands for "undefined".
pub struct Lanes {
    /// The array's shape, with row-major strides into `marks`.
    pub layout: View,
    pub marks: Vec<u8>,
}

impl Lanes {
    pub fn filled(sizes: &[i64], mark: bool) -> Self {
        let (mut axes, mut len) = ([(0, 0); MAX_RANK], 1);
        for (axis, &size) in axes.iter_mut().zip(sizes).rev() {
            *axis = (size, len);
            len *= size.max(0);
        }
        let layout = View::new(Space::Ub, Element::I8, 0).with_axes(&axes[..sizes.len()]);
        Self {
            layout,
            marks: vec![mark.into(); len as usize],
        }
    }

    /// Marks the elements of a view into `bytes` that have a bit set.
    pub fn gather(bytes: &[u8], view: &View) -> Self {
        Self::by_row(view, |row, stride, marks| {
            let (start, width) = (view.address_of(row) as usize, view.element.bytes());
            match (view.element, width, stride) {
                (Element::I1, ..) => {
                    for (position, mark) in positions(row, stride).zip(marks) {
                        *mark = bytes[view.address_of(position) as usize] >> (position & 7) & 1;
                    }
                }
                (_, 2, 1) => mark_non_zero::<2>(&bytes[start..], marks),
                (_, 4, 1) => mark_non_zero::<4>(&bytes[start..], marks),
                _ => {
                    for (position, mark) in positions(row, stride).zip(marks) {
                        let element = &bytes[view.address_of(position) as usize..][..width];
                        *mark = element.iter().any(|&byte| byte != 0).into();
                    }
                }
            }
        })
    }

    /// Sets every bit of the marked elements of a view of this shape, and clears the others.
    pub fn scatter(&self, bytes: &mut [u8], view: &View) {
        let ((len, stride), width) = (view.inner_axis(), view.element.bytes());
        view.for_each_row_with(&self.layout, |row, first| {
            let (marks, start) = (
                &self.marks[first as usize..][..len as usize],
                view.address_of(row) as usize,
            );
            match (view.element, width, stride) {
                (Element::I1, ..) => {
                    for (position, mark) in positions(row, stride).zip(marks) {
                        let byte = &mut bytes[view.address_of(position) as usize];
                        *byte = *byte & !(1 << (position & 7)) | mark << (position & 7);
                    }
                }
                (_, 2, 1) => widen::<2>(marks, &mut bytes[start..]),
                (_, 4, 1) => widen::<4>(marks, &mut bytes[start..]),
                _ => {
                    for (position, mark) in positions(row, stride).zip(marks) {
                        bytes[view.address_of(position) as usize..][..width]
                            .fill(mark.wrapping_neg());
                    }
                }
            }
        });
    }

    /// Marks the elements of a view of global memory that meet `ranges`.
    pub fn meeting(ranges: &Intervals<()>, view: &View) -> Self {
        let width = view.element.bytes() as u64;
        Self::by_row(view, |row, stride, marks| {
            if stride == 1 && view.element != Element::I1 {
                let start = view.address_of(row);
                for (range, ()) in ranges.within(start..start + marks.len() as u64 * width) {
                    let (first, end) = (
                        (range.start - start) / width,
                        (range.end - start).div_ceil(width),
                    );
                    marks[first as usize..end as usize].fill(1);
                }
            } else {
                for (position, mark) in positions(row, stride).zip(marks) {
                    let address = view.address_of(position);
                    *mark = ranges.meets(address..address + width).into();
                }
            }
        })
    }

    /// Calls `visit` with the bytes of each run of marked elements of a view of this shape.
    pub fn for_each_marked(&self, view: &View, mut visit: impl FnMut(Range<u64>)) {
        let ((len, stride), width) = (view.inner_axis(), view.element.bytes() as u64);
        view.for_each_row_with(&self.layout, |row, first| {
            let marks = &self.marks[first as usize..][..len as usize];
            let mut position = row;
            for run in marks.chunk_by(|a, b| a == b && stride == 1) {
                let last = position + run.len() as i64 - 1;
                if run[0] != 0 {
                    visit(view.address_of(position)..view.address_of(last) + width);
                }
                position = last.wrapping_add(stride);
            }
        });
    }

    /// Marks each of the lanes `to` whose counterpart among the lanes `from` of `source` is
    /// marked. An axis of size 1 pairs with every index of the other side.
    pub fn merge(&mut self, to: &View, source: &Self, from: &View) {
        let rank = to.rank().max(from.rank());
        let (mut to_axes, mut from_axes) = ([(1, 0); MAX_RANK], [(1, 0); MAX_RANK]);
        for back in 1..=rank {
            let ((a, to_stride), (b, from_stride)) =
                (axis_from_end(to, back), axis_from_end(from, back));
            let size = if a == 1 || b == 1 { a * b } else { a.min(b) };
            (to_axes[rank - back], from_axes[rank - back]) =
                ((size, to_stride), (size, from_stride));
        }
        let (to, from) = (
            to.with_axes(&to_axes[..rank]),
            from.with_axes(&from_axes[..rank]),
        );
        let ((len, to_step), (_, from_step)) = (to.inner_axis(), from.inner_axis());
        let len = len as usize;
        to.for_each_row_with(&from, |to, from| {
            let (to, from) = (
                &mut self.marks[to as usize..],
                &source.marks[from as usize..],
            );
            match (to_step as usize, from_step as usize) {
                (1, 1) => to[..len]
                    .iter_mut()
                    .zip(from)
                    .for_each(|(to, from)| *to |= from),
                (1, 0) => to[..len].iter_mut().for_each(|to| *to |= from[0]),
                (0, 1) => to[0] |= from[..len].iter().fold(0, |any, mark| any | mark),
                (a, b) => (0..len).for_each(|index| to[index * a] |= from[index * b]),
            }
        });
    }

    /// Merges all of `source`, broadcasting or reducing it to this shape.
    pub fn absorb(&mut self, source: &Self) {
        let whole = self.layout;
        self.merge(&whole, source, &source.layout);
    }

    /// This array, broadcast or reduced.
    pub fn resized(&self, sizes: &[i64]) -> Self {
        let mut resized = Self::filled(sizes, false);
        resized.absorb(self);
        resized
    }

    pub fn any(&self) -> bool {
        self.marks.contains(&1)
    }

    fn by_row(view: &View, mut fill: impl FnMut(i64, i64, &mut [u8])) -> Self {
        let (mut lanes, (len, stride)) = (Self::filled(view.sizes(), false), view.inner_axis());
        let Self { layout, marks } = &mut lanes;
        view.for_each_row_with(layout, |row, first| {
            fill(row, stride, &mut marks[first as usize..][..len as usize])
        });
        lanes
    }
}

fn positions(first: i64, stride: i64) -> impl Iterator<Item = i64> {
    (0..).map(move |index: i64| first.wrapping_add(index.wrapping_mul(stride)))
}

/// The size and stride of an axis, with a stride of 0 where it has size 1 or is absent.
fn axis_from_end(view: &View, back: usize) -> (i64, i64) {
    match view.rank().checked_sub(back) {
        Some(axis) if view.sizes()[axis] != 1 => (view.sizes()[axis], view.strides()[axis]),
        _ => (1, 0),
    }
}

fn mark_non_zero<const WIDTH: usize>(bytes: &[u8], marks: &mut [u8]) {
    for (element, mark) in bytes.as_chunks::<WIDTH>().0.iter().zip(marks) {
        *mark = (*element != [0; WIDTH]).into();
    }
}

fn widen<const WIDTH: usize>(marks: &[u8], bytes: &mut [u8]) {
    for (element, mark) in bytes.as_chunks_mut::<WIDTH>().0.iter_mut().zip(marks) {
        *element = [mark.wrapping_neg(); WIDTH];
    }
}
