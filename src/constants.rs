//! Ones and zeros in device memory, which matmul multiplies by to stay on the cube cores.

use half::{bf16, f16};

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

/// The table that a queue keeps on its device.
pub(crate) fn table() -> Vec<u8> {
    [
        f16::ONE.to_le_bytes().repeat(LEN),
        bf16::ONE.to_le_bytes().repeat(LEN),
        1_f32.to_le_bytes().repeat(LEN),
        0_f32.to_le_bytes().repeat(LEN),
    ]
    .concat()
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
