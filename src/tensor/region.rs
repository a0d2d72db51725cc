//! Where a tensor's elements lie, whatever their type.

use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

use smallvec::SmallVec;

use crate::error::{Error, Result};
use crate::memory::Block;

/// Rows of adjacent elements, a fixed distance apart. All axes but the last count as rows.
///
/// Its size and its span in bytes fit an `isize`, and its end fits an address.
#[derive(Clone, Debug)]
pub(crate) struct Region {
    pub(crate) address: u64,
    pub(crate) shape: SmallVec<[usize; 4]>,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    /// In elements. It equals `columns` if there are fewer than two rows.
    pub(crate) row_stride: usize,
    pub(crate) element_size: usize,
    /// Absent for an engine's memory, and possibly when there are no elements.
    pub(crate) block: Option<Arc<Block>>,
}

/// Addresses that include all of a region. The default includes none.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    start: u64,
    end: u64,
}

impl Span {
    #[inline]
    pub(crate) fn meets(self, other: Self) -> bool {
        (self.start < other.end) & (other.start < self.end)
    }
}

impl Region {
    /// Dense rows, with no address yet.
    #[inline]
    pub(crate) fn dense(shape: &[usize], element_size: usize) -> Result<Self> {
        let [rows, columns] = as_matrix(shape, element_size)?;
        Ok(Self::unowned(
            0,
            shape,
            [rows, columns, columns],
            element_size,
        ))
    }

    #[inline(always)]
    fn unowned(
        address: u64,
        shape: &[usize],
        [rows, columns, row_stride]: [usize; 3],
        element_size: usize,
    ) -> Self {
        let shape = match *shape {
            [a] => SmallVec::from_buf_and_len([a, 0, 0, 0], 1),
            [a, b] => SmallVec::from_buf_and_len([a, b, 0, 0], 2),
            // The general way calls `memcpy`, which an engine's calls would notice.
            _ => SmallVec::from_slice(shape),
        };
        Self {
            address,
            shape,
            rows,
            columns,
            row_stride,
            element_size,
            block: None,
        }
    }

    /// No elements, at the null address.
    #[inline]
    pub(crate) fn absent(element_size: usize) -> Self {
        Self::unowned(0, &[0], [1, 0, 0], element_size)
    }

    /// An engine's memory. Inlining builds the result in place, sparing each call its copies.
    #[inline(always)]
    pub(crate) fn raw(
        address: u64,
        shape: &[usize],
        row_stride: usize,
        element_size: usize,
    ) -> Result<Self> {
        let [rows, columns] = as_matrix(shape, element_size)?;
        let is_empty = rows == 0 || columns == 0;
        let address = if is_empty { 0 } else { address };
        let row_stride = if is_empty || rows == 1 {
            columns
        } else {
            row_stride
        };
        if !is_empty && (address == 0 || !address.is_multiple_of(element_size as u64)) {
            return Err(misplaced(address, element_size));
        }
        let span = (row_stride.checked_mul(rows))
            .and_then(|elements| elements.checked_mul(element_size))
            .filter(|&bytes| bytes <= isize::MAX as usize);
        if row_stride < columns
            || span.is_none_or(|bytes| address.checked_add(bytes as u64).is_none())
        {
            return Err(bad_stride(row_stride, columns));
        }
        Ok(Self::unowned(
            address,
            shape,
            [rows, columns, row_stride],
            element_size,
        ))
    }

    /// The same layout, at the start of `block`.
    pub(crate) fn within(self, block: Arc<Block>) -> Self {
        Self {
            address: block.address(),
            block: Some(block),
            ..self
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.rows * self.columns
    }

    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        self.len() * self.element_size
    }

    #[inline]
    pub(crate) fn is_contiguous(&self) -> bool {
        self.row_stride == self.columns || self.len() == 0
    }

    #[inline]
    fn row_bytes(&self) -> u64 {
        (self.columns * self.element_size) as u64
    }

    #[inline]
    fn stride_bytes(&self) -> u64 {
        (self.row_stride * self.element_size) as u64
    }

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

    /// Whether a byte may lie in both. It is exact unless both have several rows and their
    /// strides differ; then their spans decide.
    #[inline]
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.span().meets(other.span()) && self.overlaps_nearby(other)
    }

    #[inline]
    pub(crate) fn span(&self) -> Span {
        Span {
            start: self.address,
            end: self
                .address
                .saturating_add(self.rows as u64 * self.stride_bytes()),
        }
    }

    #[cold]
    fn overlaps_nearby(&self, other: &Self) -> bool {
        if self.len() == 0 || other.len() == 0 {
            return false;
        }
        let (low, high) = if self.address <= other.address {
            (self, other)
        } else {
            (other, self)
        };
        let (distance, stride) = (high.address - low.address, low.stride_bytes());
        if distance >= (low.rows as u64 - 1) * stride + low.row_bytes() {
            return false;
        }
        if high.rows > 1 && high.stride_bytes() != stride {
            return true;
        }
        // `high` starts within the span of `low`: either in a row, or in the gap before the next.
        let column = distance % stride;
        column < low.row_bytes() || column + high.row_bytes() > stride
    }

    /// The transfers that copy this to `to`, which has the same rows and columns: the source, the
    /// destination and the size of each.
    pub(crate) fn runs_to(&self, to: &Self) -> impl Iterator<Item = (u64, u64, usize)> {
        let (count, bytes) = match self.len() {
            0 => (0, 0),
            _ if self.is_contiguous() && to.is_contiguous() => (1, self.bytes()),
            _ => (self.rows as u64, self.row_bytes() as usize),
        };
        let at = |region: &Self, run| region.address + run * region.stride_bytes();
        (0..count).map(move |run| (at(self, run), at(to, run), bytes))
    }

    /// The same rows and columns, dense, in host memory at `start`.
    pub(crate) fn on_host<T>(&self, start: *const T) -> Self {
        Self {
            address: start.expose_provenance() as u64,
            row_stride: self.columns,
            block: None,
            shape: self.shape.clone(),
            ..*self
        }
    }
}

/// The rows and columns of `shape`.
#[inline(always)]
fn as_matrix(shape: &[usize], element_size: usize) -> Result<[usize; 2]> {
    let (&columns, leading) = shape.split_last().unwrap_or((&1, &[]));
    // Empty axes are left out of the bytes, so that the product of any of the others fits too.
    let (mut rows, mut bytes) = (1_usize, element_size.saturating_mul(columns.max(1)));
    for &axis in leading {
        rows = rows.wrapping_mul(axis);
        bytes = bytes.saturating_mul(axis.max(1));
    }
    if bytes > isize::MAX as usize {
        return Err(too_large(shape));
    }
    Ok([rows, columns])
}

#[cold]
fn too_large(shape: &[usize]) -> Error {
    Error::invalid("shape", "small enough to address", format!("{shape:?}"))
}

#[cold]
fn misplaced(address: u64, element_size: usize) -> Error {
    let expected = format!("a device address that is a multiple of {element_size}");
    Error::invalid("pointer", expected, format!("{address:#x}"))
}

#[cold]
fn bad_stride(row_stride: usize, columns: usize) -> Error {
    if row_stride < columns {
        let expected = format!("at least the {columns} elements of a row");
        return Error::invalid("row_stride", expected, row_stride);
    }
    Error::invalid("row_stride", "small enough to address", row_stride)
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

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::Region;

    fn small_regions() -> Vec<Region> {
        let mut regions = Vec::new();
        for address in 1..10 {
            for (rows, columns) in
                (0..4).flat_map(|rows| (0..4).map(move |columns| (rows, columns)))
            {
                for stride in columns..columns + 3 {
                    regions.push(Region::raw(address, &[rows, columns], stride, 1).unwrap());
                }
            }
        }
        regions
    }

    fn bytes(region: &Region) -> HashSet<u64> {
        let runs = region.runs_to(region);
        runs.flat_map(|(start, _, size)| start..start + size as u64)
            .collect()
    }

    #[test]
    fn overlap_is_never_missed_and_is_exact_for_equal_strides() {
        let regions: Vec<_> = small_regions()
            .into_iter()
            .map(|r| (bytes(&r), r))
            .collect();
        for (in_a, a) in &regions {
            for (in_b, b) in &regions {
                let truly = !in_a.is_disjoint(in_b);
                if truly || a.row_stride == b.row_stride {
                    assert_eq!(a.overlaps(b), truly, "{a:?} and {b:?}");
                }
            }
        }
    }

    #[test]
    fn raw_memory_that_cannot_be_right_is_refused() {
        for (address, shape, stride, culprit) in [
            (0, [2, 4], 4, "`pointer`"),
            (66, [2, 4], 4, "`pointer`"),
            (64, [2, 4], 3, "`row_stride`"),
            (64, [2, 4], usize::MAX / 4, "`row_stride`"),
            (u64::MAX - 3, [2, 4], 4, "`row_stride`"),
            (64, [usize::MAX, 4], 4, "`shape`"),
            (64, [usize::MAX, 0], 4, "`shape`"),
        ] {
            let message = Region::raw(address, &shape, stride, 4)
                .unwrap_err()
                .to_string();
            assert!(message.starts_with(culprit), "{message}");
        }
        assert_eq!(Region::raw(0, &[0, 4], 0, 4).unwrap().len(), 0);
    }
}
