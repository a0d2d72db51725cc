//! `ascend_aot_matmul_int8_*`

use std::ffi::c_void;

use ascend_aot::engine::Workspace;
use ascend_aot::{Float, Queue};
use ascend_aot_llm::MatmulInt8;

use super::views::Views;
use crate::failure::Result;
use crate::op::ascend_aot_op;
use crate::ops::handle::{self, OpArgs};
use crate::pointer::Growable;
use crate::status::ascend_aot_status;
use crate::tensor::{Operand, ascend_aot_dtype, ascend_aot_tensor};

/// `x @ y^T`, summed in i32, times both scales, plus the bias.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ascend_aot_matmul_int8_args {
    /// The sizeof of this struct.
    pub struct_size: usize,
    /// M rows of C, in i8.
    pub x: ascend_aot_tensor,
    /// One row of M, in f32.
    pub x_scales: ascend_aot_tensor,
    /// N rows of C, in i8.
    pub y: ascend_aot_tensor,
    /// One row of N, in f32.
    pub y_scales: ascend_aot_tensor,
    /// Optional: one row of N, in the type of `out`.
    pub bias: ascend_aot_tensor,
    /// M rows of N.
    pub out: ascend_aot_tensor,
}

// SAFETY: it starts with its size, and holds only numbers and pointers.
unsafe impl Growable for ascend_aot_matmul_int8_args {
    const RELEASED_SIZES: &[usize] = &[248];
}

impl OpArgs for ascend_aot_matmul_int8_args {
    const TYPED: &str = "out";

    fn tensors(&mut self) -> impl IntoIterator<Item = &mut ascend_aot_tensor> {
        [
            &mut self.x,
            &mut self.x_scales,
            &mut self.y,
            &mut self.y_scales,
            &mut self.bias,
            &mut self.out,
        ]
    }

    fn dtype(&self) -> ascend_aot_dtype {
        self.out.dtype
    }

    #[inline]
    unsafe fn enqueue<T: Float>(&self, queue: &impl Queue) -> Result<()> {
        // SAFETY: the caller vouches for the memory.
        let views = unsafe { Views::new() };
        let x = views.input(Operand::matrix("x", self.x))?;
        let x_scales = views.input(Operand::vector("x_scales", self.x_scales))?;
        let y = views.input(Operand::matrix("y", self.y))?;
        let y_scales = views.input(Operand::vector("y_scales", self.y_scales))?;
        let bias = views.optional_input(Operand::vector("bias", self.bias))?;
        let mut out = views.output::<T>(Operand::matrix("out", self.out))?;
        let mut op = MatmulInt8::new(&x_scales, &y_scales);
        if let Some(bias) = &bias {
            op = op.bias(bias);
        }
        Ok(op.run_into(queue, &x, &y, &mut out)?)
    }
}

/// Adds this op to `op`.
///
/// # Safety
///
/// No other thread is using `op`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_matmul_int8_prepare(
    op: *mut ascend_aot_op,
    args: *const ascend_aot_matmul_int8_args,
    workspace_bytes: *mut usize,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { super::prepare(op, args, workspace_bytes) }
}

/// Enqueues this op on `stream`, an aclrtStream.
///
/// # Safety
///
/// The tensors and the workspace stay allocated until the work has finished.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_matmul_int8_enqueue(
    op: *const ascend_aot_op,
    args: *const ascend_aot_matmul_int8_args,
    workspace: *mut c_void,
    workspace_bytes: usize,
    stream: *mut c_void,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::enqueue(op, args, Workspace::new(workspace, workspace_bytes), stream) }
}
