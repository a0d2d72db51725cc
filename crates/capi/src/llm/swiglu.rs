//! `ascend_aot_swiglu_*`

use std::ffi::c_void;

use ascend_aot::engine::Workspace;
use ascend_aot::{Float, Queue};
use ascend_aot_llm::SwiGlu;

use super::views::Views;
use crate::failure::Result;
use crate::op::ascend_aot_op;
use crate::ops::handle::{self, OpArgs};
use crate::pointer::Growable;
use crate::status::ascend_aot_status;
use crate::tensor::{Operand, ascend_aot_dtype, ascend_aot_tensor};

/// `out = silu(x[:, :I]) * x[:, I:]`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ascend_aot_swiglu_args {
    /// The sizeof of this struct.
    pub struct_size: usize,
    /// T rows of 2I.
    pub x: ascend_aot_tensor,
    /// Optional: one i32, the count of leading rows that are live.
    pub live_rows: ascend_aot_tensor,
    /// T rows of I.
    pub out: ascend_aot_tensor,
    /// Optional: one i32, which a bad index or count raises to 1.
    pub flag: ascend_aot_tensor,
}

// SAFETY: it starts with its size, and holds only numbers and pointers.
unsafe impl Growable for ascend_aot_swiglu_args {
    const RELEASED_SIZES: &[usize] = &[168];
}

impl OpArgs for ascend_aot_swiglu_args {
    fn tensors(&mut self) -> impl IntoIterator<Item = &mut ascend_aot_tensor> {
        [
            &mut self.x,
            &mut self.live_rows,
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
        let live_rows = views.optional_input(Operand::vector("live_rows", self.live_rows))?;
        let mut out = views.output(Operand::matrix("out", self.out))?;
        let mut flag = views.optional_output(Operand::vector("flag", self.flag))?;
        let mut op = SwiGlu::new();
        if let Some(live_rows) = &live_rows {
            op = op.live_rows(live_rows);
        }
        if let Some(flag) = &mut flag {
            op = op.flag(flag);
        }
        Ok(op.run_into(queue, &x, &mut out)?)
    }
}

/// Adds this op to `op`.
///
/// # Safety
///
/// No other thread is using `op`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_swiglu_prepare(
    op: *mut ascend_aot_op,
    args: *const ascend_aot_swiglu_args,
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
pub unsafe extern "C" fn ascend_aot_swiglu_enqueue(
    op: *const ascend_aot_op,
    args: *const ascend_aot_swiglu_args,
    workspace: *mut c_void,
    workspace_bytes: usize,
    stream: *mut c_void,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::enqueue(op, args, Workspace::new(workspace, workspace_bytes), stream) }
}
