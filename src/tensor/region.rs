//! Where a tensor's elements lie, whatever their type.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::error::{Error, Result};
use crate::memory::Block;

/// Rows of adjacent elements, a fixed distance apart. All axes but the last count as rows.
///
/// Its size and its span in bytes fit an `isize`, and its end fits an address.
#[derive(Debug)]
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

impl Clone for Region {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self {
            shape: copy_of(&self.shape),
            block: self.block.clone(),
            ..*self
        }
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
        Self {
            address,
            shape: copy_of(shape),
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

    /// The same layout, in the memory where `place` starts.
    #[inline]
    pub(crate) fn at(self, place: &Self) -> Self {
        Self {
            address: place.address,
            block: place.block.clone(),
            ..self
        }
    }

    /// A vector of bytes that no block owns.
    #[inline]
    pub(crate) fn bytes_at(address: u64, bytes: usize) -> Self {
        Self::unowned(address, &[bytes], [1, bytes, bytes], 1)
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
    pub(super) fn row_bytes(&self) -> u64 {
        (self.columns * self.element_size) as u64
    }

    #[inline]
    pub(super) fn stride_bytes(&self) -> u64 {
        (self.row_stride * self.element_size) as u64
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

#[inline(always)]
pub(super) fn copy_of(shape: &[usize]) -> SmallVec<[usize; 4]> {
    match *shape {
        [a] => SmallVec::from_buf_and_len([a, 0, 0, 0], 1),
        [a, b] => SmallVec::from_buf_and_len([a, b, 0, 0], 2),
        [a, b, c] => SmallVec::from_buf_and_len([a, b, c, 0], 3),
        [a, b, c, d] => SmallVec::from_buf([a, b, c, d]),
        // The general way calls `memcpy`, which an engine's calls would notice.
        _ => SmallVec::from_slice(shape),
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

#[cfg(test)]
mod tests {
    use super::Region;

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
