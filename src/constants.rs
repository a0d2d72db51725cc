//! Ones and zeros in device memory, which matmul multiplies by to stay on the cube cores.

use std::ffi::c_void;

use ascend_aot_sys::{ACL_MEMCPY_HOST_TO_DEVICE, Acl};
use half::{bf16, f16};

use crate::driver::call;
use crate::element::{DType, Float};
use crate::error::Result;
use crate::kernel::Queue;
use crate::tensor::{Region, TensorView};

/// The elements of each vector.
const LEN: usize = 8192;

const F16_ONES: usize = 0;
const BF16_ONES: usize = F16_ONES + 2 * LEN;
const F32_ONES: usize = BF16_ONES + 2 * LEN;
const ZEROS: usize = F32_ONES + 4 * LEN;

/// The size of the table that a queue keeps on its device.
pub(crate) const BYTES: usize = ZEROS + 4 * LEN;

/// Writes the table with a blocking copy, which a capture forbids.
///
/// # Safety
///
/// `to` is [`BYTES`] of idle memory, on the device of the thread's context.
pub(crate) unsafe fn upload(acl: &Acl, to: *mut c_void) -> Result<()> {
    let table = [
        f16::ONE.to_le_bytes().repeat(LEN),
        bf16::ONE.to_le_bytes().repeat(LEN),
        1_f32.to_le_bytes().repeat(LEN),
        0_f32.to_le_bytes().repeat(LEN),
    ]
    .concat();
    let (from, kind) = (table.as_ptr().cast(), ACL_MEMCPY_HOST_TO_DEVICE);
    // SAFETY: the source is `table`, and the caller vouches for `to`.
    Ok(unsafe { call!(acl, aclrtMemcpy(to, BYTES, from, table.len(), kind)) }?)
}

#[inline]
pub(crate) fn ones<T: Float>(queue: &impl Queue) -> Result<TensorView<'_, T>> {
    let offset = match T::DTYPE {
        DType::F16 => F16_ONES,
        DType::Bf16 => BF16_ONES,
        _ => F32_ONES,
    };
    vector(queue, offset)
}

#[inline]
pub(crate) fn zeros<T: Float>(queue: &impl Queue) -> Result<TensorView<'_, T>> {
    vector(queue, ZEROS)
}

#[inline]
fn vector<T: Float>(queue: &impl Queue, offset: usize) -> Result<TensorView<'_, T>> {
    let table = queue.constants()?.region();
    let mut region = Region::dense(&[LEN], size_of::<T>())?;
    region.address = table.address + offset as u64;
    region.block.clone_from(&table.block);
    Ok(TensorView::new(region))
}
