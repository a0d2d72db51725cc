//! Views of tokens' attention heads.

use std::fmt;
use std::ops::Deref;

use super::borrowed::{TensorRef, TensorView, TensorViewMut};
use crate::element::Element;
use crate::error::{Error, Result};

/// `[T, H, D]`: the heads of each token are adjacent, and tokens may have gaps between them.
///
/// A [`TensorRef`] has one stride, between the rows of its last axis, so it cannot describe the
/// heads of a column slice. This can.
///
/// ```
/// # let stream = ascend_aot::Device::auto()?.stream()?;
/// // Three tokens, each with 4 query heads and then 2 key heads, of 64 elements.
/// let mut qk = stream.zeros::<f32>(&[3, 6 * 64])?;
/// let (mut q, k) = qk.split_columns_mut(4 * 64)?;
/// let (q, k) = (q.heads_mut(64)?, k.heads(64)?);
/// assert_eq!((q.shape(), k.shape()), ([3, 4, 64], [3, 2, 64]));
/// assert_eq!(k.matrix().row_stride(), 6 * 64);
/// # Ok::<(), ascend_aot::Error>(())
/// ```
pub struct Heads<'a, T> {
    matrix: TensorView<'a, T>,
    shape: [usize; 3],
}

/// The writable form of [`Heads`], to which it dereferences.
pub struct HeadsMut<'a, T> {
    heads: Heads<'a, T>,
    matrix: TensorViewMut<'a, T>,
}

impl<T> TensorRef<T> {
    /// `[T, H * size]`, or a contiguous `[T, H, size]`, as heads.
    ///
    /// # Errors
    ///
    /// If the tensor is neither.
    #[inline(always)]
    pub fn heads(&self, size: usize) -> Result<Heads<'_, T>> {
        let (region, shape) = match *self.shape() {
            [tokens, columns] if size > 0 && columns.is_multiple_of(size) => {
                (self.region().clone(), [tokens, columns / size, size])
            }
            [tokens, heads, last] if size > 0 && last == size => (
                self.region().reshaped(&[tokens, heads * size])?,
                [tokens, heads, size],
            ),
            _ => return Err(not_heads(self.shape(), size)),
        };
        let matrix = TensorView::new(region);
        Ok(Heads { matrix, shape })
    }

    /// The writable form of [`heads`](Self::heads).
    ///
    /// # Errors
    ///
    /// The same.
    #[inline(always)]
    pub fn heads_mut(&mut self, size: usize) -> Result<HeadsMut<'_, T>> {
        let heads = self.heads(size)?;
        let matrix = TensorViewMut::new(heads.matrix.region().clone());
        Ok(HeadsMut { heads, matrix })
    }
}

#[cold]
fn not_heads(shape: &[usize], size: usize) -> Error {
    let expected =
        format_args!("that of the heads in a tensor [T, H * size] or [T, H, size], here {shape:?}");
    Error::invalid("size", expected, size)
}

impl<T> Heads<'_, T> {
    /// The tokens, the heads of each, and the elements of a head.
    #[inline]
    pub fn shape(&self) -> [usize; 3] {
        self.shape
    }

    /// The same elements as `[T, H * D]`, whose row stride is that between tokens.
    #[inline]
    pub fn matrix(&self) -> &TensorRef<T> {
        &self.matrix
    }
}

impl<T> HeadsMut<'_, T> {
    /// The writable form of [`Heads::matrix`].
    #[inline]
    pub fn matrix_mut(&mut self) -> &mut TensorRef<T> {
        &mut self.matrix
    }
}

impl<'a, T> Deref for HeadsMut<'a, T> {
    type Target = Heads<'a, T>;

    #[inline]
    fn deref(&self) -> &Heads<'a, T> {
        &self.heads
    }
}

impl<T: Element> fmt::Debug for Heads<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "heads {:?} of {:?}", self.shape, self.matrix)
    }
}

impl<T: Element> fmt::Debug for HeadsMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.heads.fmt(f)
    }
}
