//! `ascend_aot_moe_dispatch_*`

use std::ffi::c_void;

use ascend_aot::engine::Workspace;
use ascend_aot::{Float, Queue};
use ascend_aot_llm::MoeDispatch;

use super::views::Views;
use crate::failure::Result;
use crate::op::ascend_aot_op;
use crate::ops::handle::{self, OpArgs};
use crate::pointer::Growable;
use crate::status::ascend_aot_status;
use crate::tensor::{Operand, ascend_aot_dtype, ascend_aot_tensor};

/// Sorts the (token, choice) pairs by expert, stably. Every tensor is of i32.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ascend_aot_moe_dispatch_args {
    /// The sizeof of this struct.
    pub struct_size: usize,
    /// E.
    pub num_experts: usize,
    /// The first of this card's L experts.
    pub first_expert: usize,
    /// T rows of K.
    pub experts: ascend_aot_tensor,
    /// One row of L + 1: where each local expert's rows start.
    pub offsets: ascend_aot_tensor,
    /// One row of T * K: each row's token, or -1.
    pub sources: ascend_aot_tensor,
    /// T rows of K: each pair's row, or -1.
    pub positions: ascend_aot_tensor,
    /// Optional: one i32, which a bad index or count raises to 1.
    pub flag: ascend_aot_tensor,
}

// SAFETY: it starts with its size, and holds only numbers and pointers.
unsafe impl Growable for ascend_aot_moe_dispatch_args {
    const RELEASED_SIZES: &[usize] = &[224];
}

impl OpArgs for ascend_aot_moe_dispatch_args {
    fn tensors(&mut self) -> impl IntoIterator<Item = &mut ascend_aot_tensor> {
        [
            &mut self.experts,
            &mut self.offsets,
            &mut self.sources,
            &mut self.positions,
            &mut self.flag,
        ]
    }

    fn dtype(&self) -> ascend_aot_dtype {
        // It has no float tensor, so any type will do.
        crate::tensor::ASCEND_AOT_DTYPE_BF16
    }

    #[inline]
    unsafe fn enqueue<T: Float>(&self, queue: &impl Queue) -> Result<()> {
        // SAFETY: the caller vouches for the memory.
        let views = unsafe { Views::new() };
        let experts = views.input(Operand::matrix("experts", self.experts))?;
        let mut offsets = views.output(Operand::vector("offsets", self.offsets))?;
        let mut sources = views.output(Operand::vector("sources", self.sources))?;
        let mut positions = views.output(Operand::matrix("positions", self.positions))?;
        let mut flag = views.optional_output(Operand::vector("flag", self.flag))?;
        let mut op = MoeDispatch::new(self.num_experts).first_expert(self.first_expert);
        if let Some(flag) = &mut flag {
            op = op.flag(flag);
        }
        Ok(op.run_into(queue, &experts, &mut offsets, &mut sources, &mut positions)?)
    }
}

/// Adds this op to `op`.
///
/// # Safety
///
/// No other thread is using `op`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_moe_dispatch_prepare(
    op: *mut ascend_aot_op,
    args: *const ascend_aot_moe_dispatch_args,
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
pub unsafe extern "C" fn ascend_aot_moe_dispatch_enqueue(
    op: *const ascend_aot_op,
    args: *const ascend_aot_moe_dispatch_args,
    workspace: *mut c_void,
    workspace_bytes: usize,
    stream: *mut c_void,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::enqueue(op, args, Workspace::new(workspace, workspace_bytes), stream) }
}
