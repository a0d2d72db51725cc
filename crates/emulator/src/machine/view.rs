//! Strided views of memory: the run-time value of a `memref`.

use std::ops::Range;

use super::types::{Element, Space};

/// The most axes that a view can have.
pub const MAX_RANK: usize = 12;

/// A strided view. Element `[i, j]` is `offset + i * strides[0] + j * strides[1]` elements after
/// the byte address `base`; for [`Element::I1`] an element is a bit.
///
/// A program may describe any view, but those that reach a library call or an observer have passed
/// [`View::extent`] and lie inside their memory.
#[derive(Clone, Copy, Debug)]
pub struct View {
    /// A device address in global memory, or an offset into an on-chip buffer.
    pub base: u64,
    pub offset: i64,
    pub element: Element,
    pub space: Space,
    /// The index among the kernel's parameters of the pointer that this view was made from.
    pub parameter: Option<u16>,
    rank: u8,
    sizes: [i64; MAX_RANK],
    strides: [i64; MAX_RANK],
}

impl View {
    /// A view of the single element at `base`.
    pub const fn new(space: Space, element: Element, base: u64) -> Self {
        let (sizes, strides) = ([0; MAX_RANK], [0; MAX_RANK]);
        Self {
            base,
            offset: 0,
            element,
            space,
            parameter: None,
            rank: 0,
            sizes,
            strides,
        }
    }

    /// The same first element, with other `(size, stride)` axes: at most [`MAX_RANK`].
    #[must_use]
    pub fn with_axes(&self, axes: &[(i64, i64)]) -> Self {
        let mut view = *self;
        view.clear_axes();
        for &(size, stride) in axes {
            view.push_axis(size, stride);
        }
        view
    }

    /// The same axes, starting `elements` later.
    #[must_use]
    pub fn shifted(&self, elements: i64) -> Self {
        Self {
            offset: self.offset.wrapping_add(elements),
            ..*self
        }
    }

    pub(super) fn clear_axes(&mut self) {
        self.rank = 0;
    }

    /// Adds an innermost axis.
    pub(super) fn push_axis(&mut self, size: i64, stride: i64) {
        self.set_axis(self.rank(), size, stride);
        self.rank += 1;
    }

    pub(super) fn set_axis(&mut self, axis: usize, size: i64, stride: i64) {
        self.sizes[axis] = size;
        self.strides[axis] = stride;
    }

    pub fn rank(&self) -> usize {
        usize::from(self.rank)
    }

    pub fn sizes(&self) -> &[i64] {
        &self.sizes[..self.rank()]
    }

    /// In elements. They can be zero or negative.
    pub fn strides(&self) -> &[i64] {
        &self.strides[..self.rank()]
    }

    /// The size and stride of the innermost axis; `(1, 1)` if there is none.
    pub fn inner_axis(&self) -> (i64, i64) {
        self.rank()
            .checked_sub(1)
            .map_or((1, 1), |axis| (self.sizes[axis], self.strides[axis]))
    }

    /// The number of elements, saturating. A negative size counts as zero.
    pub fn len(&self) -> u64 {
        self.sizes()
            .iter()
            .fold(1, |len: u64, &size| len.saturating_mul(size.max(0) as u64))
    }

    pub fn is_empty(&self) -> bool {
        self.sizes().iter().any(|&size| size <= 0)
    }

    /// The address of the byte that holds the first element.
    pub fn address(&self) -> u64 {
        self.address_of(self.offset)
    }

    /// The address of the byte that holds the element `position` elements after `base`.
    pub fn address_of(&self, position: i64) -> u64 {
        self.base.wrapping_add_signed(match self.element {
            Element::I1 => position >> 3,
            element => position.wrapping_mul(element.bytes() as i64),
        })
    }

    /// The addresses from the lowest byte of a non-empty view to past its highest, or `None` if
    /// computing them overflows.
    pub fn extent(&self) -> Option<Range<i64>> {
        let (mut low, mut high) = (self.offset, self.offset);
        for (&size, &stride) in self.sizes().iter().zip(self.strides()) {
            let reach = size.checked_sub(1)?.checked_mul(stride)?;
            let end = if reach < 0 { &mut low } else { &mut high };
            *end = end.checked_add(reach)?;
        }
        let bytes = self.element.bytes() as i64;
        let address = |position: i64| match self.element {
            Element::I1 => (self.base as i64).checked_add(position >> 3),
            _ => (self.base as i64).checked_add(position.checked_mul(bytes)?),
        };
        Some(address(low)?..address(high)?.checked_add(bytes)?)
    }

    /// Calls `visit` with the position (in elements after `base`) at which each innermost row
    /// starts, in order.
    #[inline]
    pub fn for_each_row(&self, mut visit: impl FnMut(i64)) {
        self.for_each_row_with(self, |position, _| visit(position));
    }

    /// Like [`View::for_each_row`], with the same row of `other`, which has at least this rank.
    #[inline]
    pub fn for_each_row_with(&self, other: &Self, mut visit: impl FnMut(i64, i64)) {
        if self.is_empty() {
            return;
        }
        let mut index = [0; MAX_RANK];
        let (mut here, mut there) = (self.offset, other.offset);
        'rows: loop {
            visit(here, there);
            for axis in (0..self.rank().saturating_sub(1)).rev() {
                if index[axis] + 1 < self.sizes[axis] {
                    index[axis] += 1;
                    here += self.strides[axis];
                    there += other.strides[axis];
                    continue 'rows;
                }
                here -= index[axis] * self.strides[axis];
                there -= index[axis] * other.strides[axis];
                index[axis] = 0;
            }
            return;
        }
    }
}

/// A matrix in the cube's fractal layout: columns are cut into blocks of `block_columns`, and each
/// block stores its rows one after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    pub space: Space,
    pub element: Element,
    /// The offset in its buffer, in bytes, of row 0 and column 0.
    pub address: usize,
    pub rows: usize,
    pub columns: usize,
    /// 32 bytes of elements in L1, and 16 elements in L0C.
    pub block_columns: usize,
    /// The distance between blocks, in rows.
    pub block_rows: usize,
}

impl Tile {
    /// The offset of an element in the tile's buffer, in bytes.
    pub fn address_of(&self, row: usize, column: usize) -> usize {
        let (block, within) = (column / self.block_columns, column % self.block_columns);
        let position = (block * self.block_rows + row) * self.block_columns + within;
        self.address + position * self.element.bytes()
    }

    /// The whole blocks and then the partial last one, each as `[blocks, rows, columns]`. Either
    /// can be empty.
    pub fn views(&self) -> [View; 2] {
        let first = View::new(self.space, self.element, self.address as u64);
        let (width, block_stride) = (self.block_columns, self.block_rows * self.block_columns);
        self.split(&first, block_stride as i64, width as i64)
    }

    /// Cuts a matrix of this tile's shape that starts at `first` as [`Tile::views`] cuts the tile.
    pub(super) fn split(&self, first: &View, block_stride: i64, row_stride: i64) -> [View; 2] {
        let (rows, width) = ((self.rows as i64, row_stride), self.block_columns as i64);
        let (blocks, rest) = (self.columns as i64 / width, self.columns as i64 % width);
        [
            first.with_axes(&[(blocks, block_stride), rows, (width, 1)]),
            first
                .shifted(blocks * block_stride)
                .with_axes(&[(1, block_stride), rows, (rest, 1)]),
        ]
    }
}
