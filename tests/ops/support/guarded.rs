//! Device memory with NaN around and between its rows.
//!
//! A stray read then spoils the result, a stray write shows when the memory is read back, and so
//! does an element of an output that was never written.

use ascend_aot::{Element, Stream, Tensor, TensorView, TensorViewMut};
use std::ops::Range;

use super::same_bits;

/// Borrows the matrix inside a [`Guarded`] as `$name`.
macro_rules! borrow {
    ($name:ident = &mut $guarded:expr) => {
        let columns = $guarded.columns;
        let mut rows = $guarded.padded_rows_mut();
        let $name = &mut *rows.slice_columns_mut(..columns).unwrap();
    };
    ($name:ident = &$guarded:expr) => {
        let rows = $guarded.padded_rows();
        let $name = &*rows.slice_columns(..$guarded.columns).unwrap();
    };
}

/// More than the widest vector access.
const GUARD_ELEMENTS: usize = 256;

/// A NaN in every float type, and one that no computation gives.
fn guard<T: Element>() -> T {
    bytemuck::pod_read_unaligned(
        &[0xfe, 0xff, 0xfe, 0xff, 0xfe, 0xff, 0xfe, 0xff][..size_of::<T>()],
    )
}

pub struct Guarded<T> {
    storage: Tensor<T>,
    rows: Range<usize>,
    pub columns: usize,
}

impl<T: Element> Guarded<T> {
    /// An input with `gap` elements after each row. With no gap it has no guards either: the
    /// allocation then ends with the data, and the emulator's checker sees any read past it.
    pub fn input(stream: &Stream, values: &[T], shape: [usize; 2], gap: usize) -> Self {
        Self::new(
            stream,
            values,
            shape,
            gap,
            if gap == 0 { 0 } else { GUARD_ELEMENTS },
        )
    }

    pub fn output(stream: &Stream, shape: [usize; 2], gap: usize) -> Self {
        Self::new(stream, &[], shape, gap, GUARD_ELEMENTS)
    }

    fn new(
        stream: &Stream,
        values: &[T],
        [rows, columns]: [usize; 2],
        gap: usize,
        margin: usize,
    ) -> Self {
        let stride = columns + gap;
        let first = margin.div_ceil(stride.max(1));
        let mut storage = [guard()].repeat((rows + 2 * first) * stride);
        for (row, values) in values.chunks(columns.max(1)).enumerate() {
            storage[(first + row) * stride..][..columns].copy_from_slice(values);
        }
        Self {
            storage: stream
                .upload_slice(&storage, &[rows + 2 * first, stride])
                .unwrap(),
            rows: first..first + rows,
            columns,
        }
    }

    pub fn padded_rows(&self) -> TensorView<'_, T> {
        self.storage.slice_rows(self.rows.clone()).unwrap()
    }

    pub fn padded_rows_mut(&mut self) -> TensorViewMut<'_, T> {
        self.storage.slice_rows_mut(self.rows.clone()).unwrap()
    }

    /// The matrix, after checking that everything around it is intact.
    #[track_caller]
    pub fn read(&self, stream: &Stream) -> Vec<T> {
        let storage = stream
            .download_vec(&self.storage)
            .unwrap_or_else(|error| panic!("{error}"));
        let guards = [guard()].repeat(self.storage.columns());
        let mut values = Vec::new();
        for (row, stored) in storage.chunks(guards.len().max(1)).enumerate() {
            let (inside, outside) = stored.split_at(if self.rows.contains(&row) {
                self.columns
            } else {
                0
            });
            assert!(
                same_bits(outside, &guards[inside.len()..]),
                "stray write in stored row {row}"
            );
            values.extend_from_slice(inside);
        }
        values
    }
}
