//! References to tensors, and the types of views.

use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::{ptr, slice};

use super::region::Region;
use crate::element::Element;
use crate::error::Result;

/// Elements in device memory. It is to a [`Tensor`](crate::Tensor) what `[T]` is to a `Vec<T>`.
///
/// Every kind of tensor dereferences to this, so functions take `&TensorRef<T>` for what they
/// read and `&mut TensorRef<T>` for what they write, and callers pass `&x` and `&mut y`.
///
/// A tensor of any rank is also a matrix: the last axis gives the columns, and the others
/// together the rows. The elements of a row are adjacent; rows may have gaps between them.
///
/// ```
/// # let stream = ascend_aot::Device::auto()?.stream()?;
/// // Two tokens, each with a query, a key and a value of two elements.
/// let qkv = stream.upload_slice(&[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], &[2, 6])?;
/// let keys = qkv.slice_columns(2..4)?;
/// assert_eq!((keys.shape(), keys.row_stride()), (&[2, 2][..], 6));
/// assert_eq!(stream.download_vec(&keys)?, [3, 4, 9, 10]);
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[repr(transparent)]
pub struct TensorRef<T> {
    element: PhantomData<T>,
    /// Always one. Being unsized, it cannot be swapped out of a view through `&mut`.
    region: [Region],
}

impl<T> TensorRef<T> {
    #[inline]
    pub(crate) fn new(region: &Region) -> &Self {
        // SAFETY: `Self` is a transparent wrapper of `[Region]`.
        unsafe { &*(ptr::from_ref(slice::from_ref(region)) as *const Self) }
    }

    #[inline]
    pub(super) fn new_mut(region: &mut Region) -> &mut Self {
        // SAFETY: `Self` is a transparent wrapper of `[Region]`.
        unsafe { &mut *(ptr::from_mut(slice::from_mut(region)) as *mut Self) }
    }

    #[inline]
    pub(crate) fn region(&self) -> &Region {
        &self.region[0]
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.region().shape
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.region().len()
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The product of all axes but the last.
    #[inline]
    pub fn rows(&self) -> usize {
        self.region().rows
    }

    /// The length of the last axis, or 1 if there is none.
    #[inline]
    pub fn columns(&self) -> usize {
        self.region().columns
    }

    /// The elements from the start of one row to the start of the next.
    #[inline]
    pub fn row_stride(&self) -> usize {
        self.region().row_stride
    }

    /// Whether the rows have no gaps between them.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.region().is_contiguous()
    }

    /// The device address of the first element. The host cannot dereference it.
    #[inline]
    pub fn as_ptr(&self) -> *mut c_void {
        self.region().address as *mut c_void
    }
}

impl<T: Element> fmt::Debug for TensorRef<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?} at {:p}", T::DTYPE, self.shape(), self.as_ptr())?;
        if !self.is_contiguous() {
            write!(f, " with row stride {}", self.row_stride())?;
        }
        Ok(())
    }
}

/// Gives a struct with a `region` field the methods of [`TensorRef`].
macro_rules! deref_to_tensor_ref {
    ($type:ty) => {
        impl<T> Deref for $type {
            type Target = TensorRef<T>;

            #[inline]
            fn deref(&self) -> &TensorRef<T> {
                TensorRef::new(&self.region)
            }
        }

        impl<T: Element> fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                (**self).fmt(f)
            }
        }
    };
    (mut $type:ty) => {
        deref_to_tensor_ref!($type);

        impl<T> DerefMut for $type {
            #[inline]
            fn deref_mut(&mut self) -> &mut TensorRef<T> {
                TensorRef::new_mut(&mut self.region)
            }
        }
    };
}
pub(super) use deref_to_tensor_ref;

/// A part of a tensor, or an engine's memory, to read. It dereferences to [`TensorRef`].
#[derive(Clone)]
pub struct TensorView<'a, T> {
    region: Region,
    borrow: PhantomData<(&'a (), T)>,
}

/// A part of a tensor, or an engine's memory, to write. It dereferences to [`TensorRef`].
pub struct TensorViewMut<'a, T> {
    region: Region,
    borrow: PhantomData<(&'a mut (), T)>,
}

deref_to_tensor_ref!(TensorView<'_, T>);
deref_to_tensor_ref!(mut TensorViewMut<'_, T>);

macro_rules! view_constructors {
    ($view:ident, $pointer:ty) => {
        impl<T> $view<'_, T> {
            #[inline]
            pub(crate) fn new(region: Region) -> Self {
                Self {
                    region,
                    borrow: PhantomData,
                }
            }
        }

        impl<T: Element> $view<'_, T> {
            /// An empty tensor, which a kernel receives as a null pointer. It stands for an
            /// optional argument that the kernel will not touch.
            #[inline]
            pub fn absent() -> Self {
                Self::new(Region::absent(size_of::<T>()))
            }

            /// Describes an engine's device memory, for the [`engine`](crate::engine) layer.
            /// `row_stride` counts elements, and is ignored if there are fewer than two rows.
            ///
            /// # Errors
            ///
            /// If there are elements and `pointer` is null or not aligned for `T`, if the rows
            /// overlap, or if the sizes overflow.
            ///
            /// # Safety
            ///
            /// Every element lies in device memory that stays allocated until all work that is
            /// given this view has finished, and until no graph with such work will be replayed.
            #[inline]
            pub unsafe fn from_raw(
                pointer: $pointer,
                shape: &[usize],
                row_stride: usize,
            ) -> Result<Self> {
                Region::raw(pointer as u64, shape, row_stride, size_of::<T>()).map(Self::new)
            }
        }
    };
}

view_constructors!(TensorView, *const c_void);
view_constructors!(TensorViewMut, *mut c_void);
