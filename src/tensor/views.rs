//! Views of a tensor's parts, and of its bytes as other shapes and types.

use std::ops::RangeBounds;

use super::borrowed::{TensorRef, TensorView, TensorViewMut};
use crate::element::Element;
use crate::error::Result;

impl<T> TensorRef<T> {
    /// A view of the whole.
    pub fn view(&self) -> TensorView<'_, T> {
        TensorView::new(self.region().clone())
    }

    /// A writable view of the whole.
    pub fn view_mut(&mut self) -> TensorViewMut<'_, T> {
        TensorViewMut::new(self.region().clone())
    }

    /// The same elements under another shape.
    ///
    /// # Errors
    ///
    /// If the number of elements differs, or the rows have gaps and the last axis changes.
    pub fn reshaped(&self, shape: &[usize]) -> Result<TensorView<'_, T>> {
        self.region().reshaped(shape).map(TensorView::new)
    }

    /// The writable form of [`reshaped`](Self::reshaped).
    ///
    /// # Errors
    ///
    /// The same.
    pub fn reshaped_mut(&mut self, shape: &[usize]) -> Result<TensorViewMut<'_, T>> {
        self.region().reshaped(shape).map(TensorViewMut::new)
    }

    /// Some of the [`rows`](Self::rows), as a matrix.
    ///
    /// # Errors
    ///
    /// If the range runs backwards or past the end.
    pub fn slice_rows(&self, rows: impl RangeBounds<usize>) -> Result<TensorView<'_, T>> {
        self.region().slice_rows(rows).map(TensorView::new)
    }

    /// The writable form of [`slice_rows`](Self::slice_rows).
    ///
    /// # Errors
    ///
    /// The same.
    pub fn slice_rows_mut(
        &mut self,
        rows: impl RangeBounds<usize>,
    ) -> Result<TensorViewMut<'_, T>> {
        self.region().slice_rows(rows).map(TensorViewMut::new)
    }

    /// A part of the last axis. The other axes and the row stride stay.
    ///
    /// # Errors
    ///
    /// If the range runs backwards or past the end.
    pub fn slice_columns(&self, columns: impl RangeBounds<usize>) -> Result<TensorView<'_, T>> {
        self.region().slice_columns(columns).map(TensorView::new)
    }

    /// The writable form of [`slice_columns`](Self::slice_columns).
    ///
    /// # Errors
    ///
    /// The same.
    pub fn slice_columns_mut(
        &mut self,
        columns: impl RangeBounds<usize>,
    ) -> Result<TensorViewMut<'_, T>> {
        self.region().slice_columns(columns).map(TensorViewMut::new)
    }

    /// The same bits as another type. A type of another size does not compile.
    pub fn reinterpret<U: Element>(&self) -> TensorView<'_, U> {
        const { assert!(size_of::<T>() == size_of::<U>(), "the types differ in size") };
        TensorView::new(self.region().clone())
    }

    /// The writable form of [`reinterpret`](Self::reinterpret).
    pub fn reinterpret_mut<U: Element>(&mut self) -> TensorViewMut<'_, U> {
        const { assert!(size_of::<T>() == size_of::<U>(), "the types differ in size") };
        TensorViewMut::new(self.region().clone())
    }

    /// The same bytes as a type of any size. The last axis grows or shrinks to fit.
    ///
    /// # Errors
    ///
    /// If the address, a row or the row stride is not a whole number of the new elements.
    #[inline]
    pub fn view_as<U: Element>(&self) -> Result<TensorView<'_, U>> {
        self.region().retyped(size_of::<U>()).map(TensorView::new)
    }

    /// The writable form of [`view_as`](Self::view_as).
    ///
    /// # Errors
    ///
    /// The same.
    #[inline]
    pub fn view_as_mut<U: Element>(&mut self) -> Result<TensorViewMut<'_, U>> {
        (self.region().retyped(size_of::<U>())).map(TensorViewMut::new)
    }

    /// One index of the leading axis, which the result lacks.
    ///
    /// ```
    /// # let stream = ascend_aot::Device::auto()?.stream()?;
    /// let layers = stream.upload_slice(&[1, 2, 3, 4, 5, 6, 7, 8], &[2, 2, 2])?;
    /// assert_eq!(stream.download(&layers.at(1)?)?.shape(), [2, 2]);
    /// assert_eq!(stream.download_vec(&layers.at(1)?.at(0)?)?, [5, 6]);
    /// # Ok::<(), ascend_aot::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the index is past the end, or there is no axis.
    pub fn at(&self, index: usize) -> Result<TensorView<'_, T>> {
        self.region().index(index).map(TensorView::new)
    }

    /// The writable form of [`at`](Self::at).
    ///
    /// # Errors
    ///
    /// The same.
    pub fn at_mut(&mut self, index: usize) -> Result<TensorViewMut<'_, T>> {
        self.region().index(index).map(TensorViewMut::new)
    }

    /// The indices of the leading axis before `mid`, and the rest, both writable at once.
    ///
    /// # Errors
    ///
    /// If `mid` is past the end, or there is no axis.
    pub fn split_at_mut(
        &mut self,
        mid: usize,
    ) -> Result<(TensorViewMut<'_, T>, TensorViewMut<'_, T>)> {
        let [before, after] = self.region().split_leading(mid)?.map(TensorViewMut::new);
        Ok((before, after))
    }

    /// The columns before `mid`, and the rest, both writable at once.
    ///
    /// # Errors
    ///
    /// If `mid` is past the end.
    pub fn split_columns_mut(
        &mut self,
        mid: usize,
    ) -> Result<(TensorViewMut<'_, T>, TensorViewMut<'_, T>)> {
        let [before, after] = self.region().split_columns(mid)?.map(TensorViewMut::new);
        Ok((before, after))
    }

    /// A view that does not borrow, for an op to give a kernel one tensor as input and output.
    ///
    /// # Safety
    ///
    /// A launch that is given both the view and, as an output, the tensor must be right when it
    /// works in place. The view is not used after the tensor is dropped.
    #[inline]
    pub unsafe fn alias<'any>(&self) -> TensorView<'any, T> {
        TensorView::new(self.region().clone())
    }
}
