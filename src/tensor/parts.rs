//! Slices and other shapes of a region.

use std::ops::{Bound, Range, RangeBounds};

use smallvec::SmallVec;

use super::region::Region;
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

    /// The same bytes as a matrix, with each element cut into `parts`.
    #[inline]
    pub(crate) fn split_elements(&self, parts: usize) -> Self {
        let columns = self.columns * parts;
        Self {
            shape: SmallVec::from_buf_and_len([self.rows, columns, 0, 0], 2),
            columns,
            row_stride: self.row_stride * parts,
            element_size: self.element_size / parts,
            block: self.block.clone(),
            ..*self
        }
    }

    fn part(&self, shape: &[usize], rows: usize, offset: usize) -> Self {
        let columns = shape.last().copied().unwrap_or(1);
        // A part of an empty tensor stays null, or it would pass for an engine's pointer.
        let offset = if self.address == 0 { 0 } else { offset };
        Self {
            address: self.address + (offset * self.element_size) as u64,
            shape: shape.into(),
            rows,
            columns,
            row_stride: if rows > 1 { self.row_stride } else { columns },
            element_size: self.element_size,
            block: self.block.clone(),
        }
    }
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
