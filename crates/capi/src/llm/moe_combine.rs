//! `ascend_aot_moe_combine_*`

use std::ffi::c_void;

use ascend_aot::engine::Workspace;
use ascend_aot::{Float, Queue};
use ascend_aot_llm::MoeCombine;

use super::views::Views;
use crate::failure::Result;
use crate::op::ascend_aot_op;
use crate::ops::handle::{self, OpArgs};
use crate::pointer::Growable;
use crate::status::ascend_aot_status;
use crate::tensor::{Operand, ascend_aot_dtype, ascend_aot_tensor};

/// `out[t] = residual[t] +` the weighted sum of token t's rows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ascend_aot_moe_combine_args {
    /// The sizeof of this struct.
    pub struct_size: usize,
    /// R rows of H.
    pub x: ascend_aot_tensor,
    /// T rows of K, in i32. -1 adds nothing.
    pub positions: ascend_aot_tensor,
    /// T rows of K, in f32.
    pub weights: ascend_aot_tensor,
    /// Optional: T rows of H.
    pub residual: ascend_aot_tensor,
    /// T rows of H. It may be `residual` itself.
    pub out: ascend_aot_tensor,
    /// Optional: one i32, which a bad index or count raises to 1.
    pub flag: ascend_aot_tensor,
}

// SAFETY: it starts with its size, and holds only numbers and pointers.
unsafe impl Growable for ascend_aot_moe_combine_args {
    const RELEASED_SIZES: &[usize] = &[248];
}

impl OpArgs for ascend_aot_moe_combine_args {
    fn tensors(&mut self) -> impl IntoIterator<Item = &mut ascend_aot_tensor> {
        [
            &mut self.x,
            &mut self.positions,
            &mut self.weights,
            &mut self.residual,
            &mut self.out,
            &mut self.flag,
        ]
    }

    fn dtype(&self) -> ascend_aot_dtype {
        self.x.dtype
    }

    #[inline]
    unsafe fn enqueue<T: Float>(&self, queue: &impl Queue) -> Result<()> {
        // SAFETY: the caller vouches for the memory.
        let views = unsafe { Views::new() };
        let x = views.input::<T>(Operand::matrix("x", self.x))?;
        let positions = views.input(Operand::matrix("positions", self.positions))?;
        let weights = views.input(Operand::matrix("weights", self.weights))?;
        let residual = views.optional_input(Operand::matrix("residual", self.residual))?;
        let mut out = views.output(Operand::matrix("out", self.out))?;
        let mut flag = views.optional_output(Operand::vector("flag", self.flag))?;
        let mut op = MoeCombine::new();
        if let Some(residual) = &residual {
            op = op.residual(residual);
        }
        if let Some(flag) = &mut flag {
            op = op.flag(flag);
        }
        Ok(op.run_into(queue, &x, &positions, &weights, &mut out)?)
    }
}

/// Adds this op to `op`.
///
/// # Safety
///
/// No other thread is using `op`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_moe_combine_prepare(
    op: *mut ascend_aot_op,
    args: *const ascend_aot_moe_combine_args,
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
pub unsafe extern "C" fn ascend_aot_moe_combine_enqueue(
    op: *const ascend_aot_op,
    args: *const ascend_aot_moe_combine_args,
    workspace: *mut c_void,
    workspace_bytes: usize,
    stream: *mut c_void,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::enqueue(op, args, Workspace::new(workspace, workspace_bytes), stream) }
}
