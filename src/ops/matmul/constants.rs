//! The ones and zeros that matmul multiplies by to stay on the cube cores.

use half::{bf16, f16};

use crate::extend::Constant;
use crate::tensor::Region;
use crate::{DType, Float, Queue, Result, TensorView};

/// The elements of each vector: more than the 16 rows or columns of any tile.
const LEN: usize = 8192;

static F16: Constant<u8> = Constant::new("matmul", ones_then_zeros::<f16>);
static BF16: Constant<u8> = Constant::new("matmul", ones_then_zeros::<bf16>);
static F32: Constant<u8> = Constant::new("matmul", ones_then_zeros::<f32>);

fn ones_then_zeros<T: Float>() -> Vec<u8> {
    let vector = |value| bytemuck::bytes_of(&T::from_f32(value)).repeat(LEN);
    [vector(1.0), vector(0.0)].concat()
}

/// Calls `launch` with the ones and the zeros.
#[inline]
pub(super) fn with_constants<T: Float>(
    queue: &impl Queue,
    launch: impl FnOnce(&TensorView<'_, T>, &TensorView<'_, T>) -> Result<()>,
) -> Result<()> {
    let table = match T::DTYPE {
        DType::F16 => &F16,
        DType::Bf16 => &BF16,
        _ => &F32,
    };
    let bytes = table.on(queue)?;
    // Views that are built in place cost the host less than slices.
    let half = |index: usize| {
        let mut region = Region::dense(&[LEN], size_of::<T>())?.at(bytes.region());
        region.address += (index * LEN * size_of::<T>()) as u64;
        Ok::<_, crate::Error>(TensorView::new(region))
    };
    launch(&half(0)?, &half(1)?)
}
