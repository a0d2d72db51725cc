//! Slices and other shapes of a region.

use std::ops::{Bound, Range, RangeBounds};

use super::region::{Region, copy_of};
use crate::error::{Error, Result};

impl Region {
    pub(crate) fn reshaped(&self, shape: &[usize]) -> Result<Self> {
        let mut region = Self::dense(shape, self.element_size)?;
        let found = format_args!("{shape:?}");
        if region.len() != self.len() {
            let expected = format_args!("of {} elements, as {:?} is", self.len(), self.shape);
            return Err(Error::invalid("shape", expected, found));
        }
        if !self.is_contiguous() {
            if region.columns != self.columns {
                let expected =
                    format_args!("of {} columns, since the rows have gaps", self.columns);
                return Err(Error::invalid("shape", expected, found));
            }
            region.row_stride = self.row_stride;
        }
        region.address = self.address;
        region.block.clone_from(&self.block);
        Ok(region)
    }

    pub(crate) fn slice_rows(&self, rows: impl RangeBounds<usize>) -> Result<Self> {
        let rows = resolve("rows", &rows, self.rows)?;
        Ok(self.part(
            &[rows.len(), self.columns],
            rows.len(),
            rows.start * self.row_stride,
        ))
    }

    pub(crate) fn slice_columns(&self, columns: impl RangeBounds<usize>) -> Result<Self> {
        let columns = resolve("columns", &columns, self.columns)?;
        let mut shape = self.shape.clone();
        shape.pop();
        shape.push(columns.len());
        Ok(self.part(&shape, self.rows, columns.start))
    }

    pub(crate) fn split_columns(&self, mid: usize) -> Result<[Self; 2]> {
        check_mid(mid, self.columns)?;
        Ok([self.slice_columns(..mid)?, self.slice_columns(mid..)?])
    }

    pub(crate) fn index(&self, index: usize) -> Result<Self> {
        let len = self.leading_len()?;
        if index >= len {
            let expected = format_args!("below the {len} of the leading axis");
            return Err(Error::invalid("index", expected, index));
        }
        Ok(self.leading_part(index, &self.shape[1..]))
    }

    pub(crate) fn split_leading(&self, mid: usize) -> Result<[Self; 2]> {
        let len = self.leading_len()?;
        check_mid(mid, len)?;
        Ok([0..mid, mid..len].map(|range| {
            let mut shape = self.shape.clone();
            shape[0] = range.len();
            self.leading_part(range.start, &shape)
        }))
    }

    fn leading_len(&self) -> Result<usize> {
        let len = self.shape.first().copied();
        len.ok_or_else(|| Error::invalid("self", "of at least one axis", "of shape []"))
    }

    /// The part that has `shape` and begins at index `start` of the leading axis.
    fn leading_part(&self, start: usize, shape: &[usize]) -> Self {
        let rows_of = |shape: &[usize]| shape.iter().rev().skip(1).product::<usize>();
        let step = match &self.shape[1..] {
            [] => 1,
            inner => rows_of(inner) * self.row_stride,
        };
        self.part(shape, rows_of(shape), start * step)
    }

    /// The same bytes as elements of another size, which is a power of two.
    #[inline]
    pub(crate) fn retyped(&self, element_size: usize) -> Result<Self> {
        let (row, stride) = (self.row_bytes() as usize, self.stride_bytes() as usize);
        if !(row | stride | self.address as usize).is_multiple_of(element_size) {
            let expected =
                format_args!("of rows that start and end at multiples of {element_size} bytes");
            let found = format_args!(
                "of rows of {row} bytes, {stride} apart, at {:#x}",
                self.address
            );
            return Err(Error::invalid("self", expected, found));
        }
        let columns = row / element_size;
        let shape = match *self.shape {
            [] | [_] => copy_of(&[columns]),
            [rows, _] => copy_of(&[rows, columns]),
            [ref leading @ .., _] => leading.iter().copied().chain([columns]).collect(),
        };
        Ok(Self {
            shape,
            columns,
            row_stride: stride / element_size,
            element_size,
            block: self.block.clone(),
            ..*self
        })
    }

    fn part(&self, shape: &[usize], rows: usize, offset: usize) -> Self {
        let columns = shape.last().copied().unwrap_or(1);
        // A part of an empty tensor stays null, or it would pass for an engine's pointer.
        let offset = if self.address == 0 { 0 } else { offset };
        Self {
            address: self.address + (offset * self.element_size) as u64,
            shape: copy_of(shape),
            rows,
            columns,
            row_stride: if rows > 1 { self.row_stride } else { columns },
            element_size: self.element_size,
            block: self.block.clone(),
        }
    }
}

fn check_mid(mid: usize, len: usize) -> Result<()> {
    if mid > len {
        return Err(Error::invalid("mid", format_args!("at most {len}"), mid));
    }
    Ok(())
}

fn resolve(name: &str, range: &impl RangeBounds<usize>, len: usize) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    if start > end || end > len {
        let expected = format_args!("a range within 0..{len}");
        return Err(Error::invalid(
            name,
            expected,
            format_args!("{start}..{end}"),
        ));
    }
    Ok(start..end)
}
