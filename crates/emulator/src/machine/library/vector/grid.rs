//! Views of UB with exactly three axes, so that one loop nest serves every rank.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use crate::machine::fault::FaultKind;
use crate::machine::types::Element;
use crate::machine::view::View;

/// The highest rank of a vector call. Views of lower rank get leading axes of size 1.
pub const RANK: usize = 3;
/// The innermost axis.
pub const LAST: usize = RANK - 1;

pub type Shape = [usize; RANK];

pub const SIZES_DISAGREE: FaultKind =
    FaultKind::InvalidOperands("the sizes of a vector call's operands do not agree");

/// Elements of UB. Each method gives a subset of the same bytes, so a grid stays in bounds.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// The width of an element.
    pub bits: u32,
    /// The first element, counted in elements from the start of UB.
    pub origin: isize,
    pub shape: Shape,
    /// In elements. An axis of size 1 has stride 0, so that it can stand for any size.
    pub strides: [isize; RANK],
}

impl Grid {
    /// From a view that is in bounds or empty, of at most [`RANK`] axes.
    #[inline(always)]
    pub fn new(view: &View) -> Self {
        let bits = view.element.bits();
        let padded = |axes: &[i64], padding| match *axes {
            [planes, rows, columns] => [planes, rows, columns],
            [rows, columns] => [padding, rows, columns],
            [columns] => [padding, padding, columns],
            _ => [padding; RANK],
        };
        let (sizes, strides) = (padded(view.sizes(), 1), padded(view.strides(), 0));
        let shape = [sizes[0] as usize, sizes[1] as usize, sizes[2] as usize];
        let mut grid = Self {
            bits,
            origin: 0,
            shape,
            strides: [0; RANK],
        };
        if !grid.is_empty() {
            let stride = |axis: usize| {
                if sizes[axis] > 1 {
                    strides[axis] as isize
                } else {
                    0
                }
            };
            grid.strides = [stride(0), stride(1), stride(2)];
            let bit = if view.element == Element::I1 {
                view.offset & 7
            } else {
                0
            };
            grid.origin = ((view.address() << 3 >> bits.trailing_zeros()) as i64 + bit) as isize;
        }
        grid
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        let [planes, rows, columns] = self.shape;
        planes == 0 || rows == 0 || columns == 0
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        if self.is_empty() {
            0
        } else {
            self.shape.iter().product()
        }
    }

    /// Repeats axes of size 1 to reach `shape`.
    #[inline(always)]
    pub fn broadcast(&self, shape: Shape) -> Result<Self, FaultKind> {
        let fits = self
            .shape
            .iter()
            .zip(shape)
            .all(|(&size, wanted)| size == wanted || size == 1);
        if fits {
            Ok(Self { shape, ..*self })
        } else {
            Err(SIZES_DISAGREE)
        }
    }

    /// This grid, if it has exactly `shape`.
    pub fn exactly(self, shape: Shape) -> Result<Self, FaultKind> {
        if self.shape == shape {
            Ok(self)
        } else {
            Err(SIZES_DISAGREE)
        }
    }

    pub fn swap_axes(mut self, first: usize, second: usize) -> Self {
        self.shape.swap(first, second);
        self.strides.swap(first, second);
        self
    }

    /// Each row backwards.
    pub fn reversed(mut self) -> Self {
        self.origin += (self.shape[LAST] as isize - 1) * self.strides[LAST];
        self.strides[LAST] = -self.strides[LAST];
        self
    }

    /// Of each row, `count` elements that start at `first` and lie `step` apart.
    pub fn every(mut self, first: usize, step: usize, count: usize) -> Result<Self, FaultKind> {
        if self.is_empty() || first + count.saturating_sub(1) * step >= self.shape[LAST] {
            return Err(SIZES_DISAGREE);
        }
        self.origin += first as isize * self.strides[LAST];
        self.strides[LAST] *= step as isize;
        self.shape[LAST] = count;
        Ok(self)
    }

    /// The first `count` bits of each row of a grid of bytes.
    pub fn unpack_bits(self, count: usize) -> Result<Self, FaultKind> {
        let [outer, middle, inner] = self.strides;
        if self.is_empty() || count.div_ceil(8) > self.shape[LAST] || (count > 8 && inner != 1) {
            return Err(FaultKind::InvalidOperands(
                "a packed mask is too short or has gaps",
            ));
        }
        let (shape, strides) = (
            [self.shape[0], self.shape[1], count],
            [outer * 8, middle * 8, 1],
        );
        Ok(Self {
            bits: 1,
            origin: self.origin * 8,
            shape,
            strides,
        })
    }

    /// The bits of UB from the lowest of a non-empty grid to past its highest.
    #[inline(always)]
    pub fn span(&self) -> Range<isize> {
        let (mut low, mut high) = (self.origin, self.origin + 1);
        for (size, stride) in self.shape.into_iter().zip(self.strides) {
            let reach = (size as isize - 1) * stride;
            low += reach.min(0);
            high += reach.max(0);
        }
        low * self.bits as isize..high * self.bits as isize
    }

    /// Whether the elements follow one another in memory.
    #[inline(always)]
    pub fn is_dense(&self) -> bool {
        let [_, rows, columns] = self.shape;
        let dense = [rows * columns, columns, 1];
        (0..RANK).all(|axis| self.shape[axis] == 1 || self.strides[axis] == dense[axis] as isize)
    }

    /// The position of the first element of a row.
    #[inline(always)]
    pub fn row_start(&self, plane: usize, row: usize) -> isize {
        self.origin + plane as isize * self.strides[0] + row as isize * self.strides[1]
    }

    /// Calls `visit` with each element's number, in row-major order, and its position.
    #[inline(always)]
    fn for_each(&self, mut visit: impl FnMut(usize, usize)) {
        if self.is_empty() {
            return;
        }
        let [planes, rows, columns] = self.shape;
        for plane in 0..planes {
            for row in 0..rows {
                let (first, start) = ((plane * rows + row) * columns, self.row_start(plane, row));
                for column in 0..columns {
                    visit(
                        first + column,
                        (start + column as isize * self.strides[LAST]) as usize,
                    );
                }
            }
        }
    }

    /// Copies the elements to the start of `lanes`, in row-major order.
    pub fn read(&self, ub: &[u8], lanes: &mut [u64]) {
        fn widen<T: Pod + Into<u64>>(grid: &Grid, ub: &[u8], lanes: &mut [u64]) {
            let elements: &[T] = cast_slice(ub);
            grid.for_each(|lane, at| lanes[lane] = elements[at].into());
        }
        match self.bits {
            1 => self.for_each(|lane, at| lanes[lane] = u64::from(ub[at / 8] >> (at % 8) & 1)),
            8 => widen::<u8>(self, ub, lanes),
            16 => widen::<u16>(self, ub, lanes),
            32 => widen::<u32>(self, ub, lanes),
            _ => widen::<u64>(self, ub, lanes),
        }
    }

    /// Sets the elements, in row-major order, to the low bits of `lanes`.
    pub fn write(&self, ub: &mut [u8], lanes: &[u64]) {
        fn narrow<T: Pod>(grid: &Grid, ub: &mut [u8], lanes: &[u64], cut: impl Fn(u64) -> T) {
            let elements: &mut [T] = cast_slice_mut(ub);
            grid.for_each(|lane, at| elements[at] = cut(lanes[lane]));
        }
        match self.bits {
            1 => self.for_each(|lane, at| {
                ub[at / 8] = ub[at / 8] & !(1 << (at % 8)) | (lanes[lane] as u8 & 1) << (at % 8);
            }),
            8 => narrow(self, ub, lanes, |bits| bits as u8),
            16 => narrow(self, ub, lanes, |bits| bits as u16),
            32 => narrow(self, ub, lanes, |bits| bits as u32),
            _ => narrow(self, ub, lanes, |bits| bits),
        }
    }
}
