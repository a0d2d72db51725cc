//! Matmul with a bias.

use std::ffi::c_void;

use ascend_aot::engine::{Context, Prepared, Workspace};
use ascend_aot::ops::Matmul;
use ascend_aot::{Float, Queue};

use super::handle::{self, OpArgs, Preparable};
use crate::context::ascend_aot_context;
use crate::failure::Result;
use crate::op::ascend_aot_op;
use crate::pointer::Growable;
use crate::status::ascend_aot_status;
use crate::tensor::{ASCEND_AOT_DTYPE_F32, Operand, ascend_aot_dtype, ascend_aot_tensor};

/// out = x y + bias, accumulated in f32.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ascend_aot_matmul_args {
    /// The sizeof of this struct. Start from all zeros, since later releases may append fields.
    pub struct_size: usize,
    /// Non-zero if `y` is stored as N rows of K, as a linear layer's weights are.
    pub transpose_y: u32,
    /// M rows of K, in f16, bf16 or f32.
    pub x: ascend_aot_tensor,
    /// K rows of N, in the type of `x`.
    pub y: ascend_aot_tensor,
    /// Optional: one row of N, or M rows of N, in the type of `x`. Only the latter needs workspace.
    pub bias: ascend_aot_tensor,
    /// M rows of N, in the type of `x` or in f32. It may overlap no input, but may be `bias` itself.
    pub out: ascend_aot_tensor,
}

impl ascend_aot_matmul_args {
    #[inline]
    fn operands(&self) -> ([Operand; 3], Option<Operand>) {
        let matrices = [("x", self.x), ("y", self.y), ("out", self.out)];
        (
            matrices.map(|(name, tensor)| Operand::matrix(name, tensor)),
            Operand::vector("bias", self.bias).optional(),
        )
    }
}

// SAFETY: it starts with its size, and holds only numbers and pointers.
unsafe impl Growable for ascend_aot_matmul_args {
    const RELEASED_SIZES: &[usize] = &[176];
}

impl Preparable for ascend_aot_matmul_args {
    fn prepare<T: Float>(context: &Context) -> ascend_aot::Result<Prepared> {
        Matmul::<T>::prepare(context)
    }
}

impl OpArgs for ascend_aot_matmul_args {
    fn tensors(&mut self) -> impl IntoIterator<Item = &mut ascend_aot_tensor> {
        [&mut self.x, &mut self.y, &mut self.bias, &mut self.out]
    }

    fn dtype(&self) -> ascend_aot_dtype {
        self.x.dtype
    }

    #[inline]
    unsafe fn enqueue<T: Float>(&self, queue: &impl Queue) -> Result<()> {
        let ([x, y, out], bias) = self.operands();
        // SAFETY: the caller vouches for the memory.
        let (x, y, bias) = unsafe {
            (
                x.input::<T>()?,
                y.input()?,
                bias.map(|bias| bias.input()).transpose()?,
            )
        };
        let mut op = Matmul::new().transpose_y(self.transpose_y != 0);
        if let Some(bias) = &bias {
            op = op.bias(bias);
        }
        // SAFETY: as above.
        Ok(unsafe {
            if self.out.dtype == ASCEND_AOT_DTYPE_F32 {
                op.run_into_f32(queue, &x, &y, &mut out.output::<f32>()?)
            } else {
                op.run_into(queue, &x, &y, &mut *out.output()?)
            }
        }?)
    }
}

/// Returns ASCEND_AOT_OK if a matmul with these arguments can run. It makes the checks of an
/// enqueue, except on the tensors' `data`, which may be null. It loads nothing.
///
/// # Safety
///
/// `context` is a live handle, and `args` has `struct_size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_matmul_supported(
    context: *const ascend_aot_context,
    args: *const ascend_aot_matmul_args,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::supported(context, args) }
}

/// Gives the bytes of device workspace that a matmul of these types and sizes needs, often 0.
///
/// # Safety
///
/// As for ascend_aot_matmul_supported.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_matmul_workspace_size(
    context: *const ascend_aot_context,
    args: *const ascend_aot_matmul_args,
    bytes: *mut usize,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::workspace_size(context, args, bytes) }
}

/// Loads the kernels for every matmul whose `x` has this type. Call it outside any capture.
///
/// # Safety
///
/// `context` is a live handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_matmul_prepare(
    context: *const ascend_aot_context,
    dtype: ascend_aot_dtype,
    op: *mut *mut ascend_aot_op,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::prepare::<ascend_aot_matmul_args>(context, dtype, op) }
}

/// Enqueues a matmul on `stream`, an aclrtStream.
///
/// # Safety
///
/// `op` is a live handle, and `args` has `struct_size` bytes. The tensors and the workspace stay
/// allocated until the work has finished, and no other stream uses the workspace meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_matmul_enqueue(
    op: *const ascend_aot_op,
    args: *const ascend_aot_matmul_args,
    workspace: *mut c_void,
    workspace_bytes: usize,
    stream: *mut c_void,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::enqueue(op, args, Workspace::new(workspace, workspace_bytes), stream) }
}
