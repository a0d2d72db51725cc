//! Element types and the description of a tensor.

use std::ffi::c_void;

use ascend_aot::{DType, Element, TensorView, TensorViewMut};

use crate::failure::{Failure, Result};

/// An element type. The values are not those of aclDataType.
pub type ascend_aot_dtype = u32;

/// Marks an optional tensor as absent.
pub const ASCEND_AOT_DTYPE_NONE: ascend_aot_dtype = 0;
/// IEEE half precision.
pub const ASCEND_AOT_DTYPE_F16: ascend_aot_dtype = 1;
/// bfloat16.
pub const ASCEND_AOT_DTYPE_BF16: ascend_aot_dtype = 2;
/// float.
pub const ASCEND_AOT_DTYPE_F32: ascend_aot_dtype = 3;
/// double.
pub const ASCEND_AOT_DTYPE_F64: ascend_aot_dtype = 4;
/// int8_t.
pub const ASCEND_AOT_DTYPE_I8: ascend_aot_dtype = 5;
/// int16_t.
pub const ASCEND_AOT_DTYPE_I16: ascend_aot_dtype = 6;
/// int32_t.
pub const ASCEND_AOT_DTYPE_I32: ascend_aot_dtype = 7;
/// int64_t.
pub const ASCEND_AOT_DTYPE_I64: ascend_aot_dtype = 8;
/// uint8_t, and Triton's i1.
pub const ASCEND_AOT_DTYPE_U8: ascend_aot_dtype = 9;
/// uint16_t.
pub const ASCEND_AOT_DTYPE_U16: ascend_aot_dtype = 10;
/// uint32_t.
pub const ASCEND_AOT_DTYPE_U32: ascend_aot_dtype = 11;
/// uint64_t.
pub const ASCEND_AOT_DTYPE_U64: ascend_aot_dtype = 12;

/// A matrix in device memory, with adjacent elements in each row. A vector has one row; a tensor of
/// higher rank has the product of its leading axes as `rows`. All zeros means "absent".
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ascend_aot_tensor {
    /// The first element. It may be null if there are none.
    pub data: *mut c_void,
    /// The type of the elements.
    pub dtype: ascend_aot_dtype,
    /// The number of rows.
    pub rows: usize,
    /// The elements in each row.
    pub columns: usize,
    /// The elements from the start of one row to the start of the next, or 0 for `columns`.
    pub row_stride: usize,
}

impl ascend_aot_tensor {
    /// Points `data` at an address that is never followed, unless the tensor has no type.
    pub(crate) fn place_at(&mut self, address: usize) {
        if self.dtype != ASCEND_AOT_DTYPE_NONE {
            self.data = std::ptr::without_provenance_mut(address);
        }
    }
}

#[inline]
pub(crate) fn dtype_of(code: ascend_aot_dtype) -> Option<DType> {
    Some(match code {
        ASCEND_AOT_DTYPE_F16 => DType::F16,
        ASCEND_AOT_DTYPE_BF16 => DType::Bf16,
        ASCEND_AOT_DTYPE_F32 => DType::F32,
        ASCEND_AOT_DTYPE_F64 => DType::F64,
        ASCEND_AOT_DTYPE_I8 => DType::I8,
        ASCEND_AOT_DTYPE_I16 => DType::I16,
        ASCEND_AOT_DTYPE_I32 => DType::I32,
        ASCEND_AOT_DTYPE_I64 => DType::I64,
        ASCEND_AOT_DTYPE_U8 => DType::U8,
        ASCEND_AOT_DTYPE_U16 => DType::U16,
        ASCEND_AOT_DTYPE_U32 => DType::U32,
        ASCEND_AOT_DTYPE_U64 => DType::U64,
        _ => return None,
    })
}

#[cold]
pub(crate) fn wrong_dtype(
    name: &str,
    expected: impl std::fmt::Display,
    code: ascend_aot_dtype,
) -> Failure {
    match dtype_of(code) {
        Some(found) => Failure::invalid(name, expected, found),
        None if code == ASCEND_AOT_DTYPE_NONE => Failure::invalid(name, expected, "of no dtype"),
        None => Failure::invalid(name, expected, format_args!("of the unknown dtype {code}")),
    }
}

/// One tensor of a call, under the name that messages give it.
#[derive(Clone, Copy)]
pub(crate) struct Operand {
    name: &'static str,
    tensor: ascend_aot_tensor,
    /// 1 if a single row stands for a vector, and otherwise 0.
    first_axis: usize,
}

impl Operand {
    #[inline]
    pub(crate) fn matrix(name: &'static str, tensor: ascend_aot_tensor) -> Self {
        Self {
            name,
            tensor,
            first_axis: 0,
        }
    }

    /// Anything but a single row stays a matrix, for the op to take or refuse.
    #[inline]
    pub(crate) fn vector(name: &'static str, tensor: ascend_aot_tensor) -> Self {
        Self {
            name,
            tensor,
            first_axis: usize::from(tensor.rows == 1),
        }
    }

    /// A tensor with data but no dtype counts as present, so that it is refused, not ignored.
    #[inline]
    pub(crate) fn optional(self) -> Option<Self> {
        let absent = self.tensor.dtype == ASCEND_AOT_DTYPE_NONE && self.tensor.data.is_null();
        (!absent).then_some(self)
    }

    #[inline]
    fn check_dtype<T: Element>(self) -> Result<()> {
        match dtype_of(self.tensor.dtype) {
            Some(dtype) if dtype == T::DTYPE => Ok(()),
            _ => Err(wrong_dtype(self.name, T::DTYPE, self.tensor.dtype)),
        }
    }

    #[inline]
    fn row_stride(self) -> usize {
        match self.tensor.row_stride {
            0 => self.tensor.columns,
            stride => stride,
        }
    }

    /// # Safety
    ///
    /// As for [`TensorView::from_raw`].
    #[inline]
    pub(crate) unsafe fn input<'a, T: Element>(self) -> Result<TensorView<'a, T>> {
        // SAFETY: the caller's duty is the same.
        self.view::<T, _>(|data, shape, stride| unsafe {
            TensorView::from_raw(data, shape, stride)
        })
    }

    /// # Safety
    ///
    /// As for [`TensorViewMut::from_raw`].
    #[inline]
    pub(crate) unsafe fn output<'a, T: Element>(self) -> Result<TensorViewMut<'a, T>> {
        // SAFETY: the caller's duty is the same.
        self.view::<T, _>(|data, shape, stride| unsafe {
            TensorViewMut::from_raw(data, shape, stride)
        })
    }

    #[inline]
    fn view<T: Element, V>(
        self,
        from_raw: impl FnOnce(*mut c_void, &[usize], usize) -> ascend_aot::Result<V>,
    ) -> Result<V> {
        self.check_dtype::<T>()?;
        let shape = &[self.tensor.rows, self.tensor.columns][self.first_axis..];
        from_raw(self.tensor.data, shape, self.row_stride()).map_err(|source| Failure::Tensor {
            name: self.name,
            source,
        })
    }
}
