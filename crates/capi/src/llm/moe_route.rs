//! `ascend_aot_moe_route_*`

use std::ffi::c_void;

use ascend_aot::engine::Workspace;
use ascend_aot::{Float, Queue};
use ascend_aot_llm::{MoeRoute, Scoring};

use super::views::{Views, or_one};
use crate::failure::Result;
use crate::op::ascend_aot_op;
use crate::ops::handle::{self, OpArgs};
use crate::pointer::Growable;
use crate::status::ascend_aot_status;
use crate::tensor::{Operand, ascend_aot_dtype, ascend_aot_tensor};

/// Picks each token's K best experts, and weighs them.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ascend_aot_moe_route_args {
    /// The sizeof of this struct.
    pub struct_size: usize,
    /// If not 0, the groups of adjacent experts.
    pub groups: usize,
    /// With `groups`: how many of the best are open.
    pub top_groups: usize,
    /// Non-zero to score by a sigmoid, rather than a softmax.
    pub sigmoid: u32,
    /// Non-zero if a token's weights need not sum to 1.
    pub no_renormalize: u32,
    /// Multiplies the weights. 0 stands for 1.
    pub scale: f32,
    /// T rows of E.
    pub logits: ascend_aot_tensor,
    /// Optional: one row of E in f32, for ranking only.
    pub bias: ascend_aot_tensor,
    /// T rows of K, in f32.
    pub weights: ascend_aot_tensor,
    /// T rows of K, in i32.
    pub experts: ascend_aot_tensor,
}

// SAFETY: it starts with its size, and holds only numbers and pointers.
unsafe impl Growable for ascend_aot_moe_route_args {
    const RELEASED_SIZES: &[usize] = &[200];
}

impl OpArgs for ascend_aot_moe_route_args {
    const TYPED: &str = "logits";

    fn tensors(&mut self) -> impl IntoIterator<Item = &mut ascend_aot_tensor> {
        [
            &mut self.logits,
            &mut self.bias,
            &mut self.weights,
            &mut self.experts,
        ]
    }

    fn dtype(&self) -> ascend_aot_dtype {
        self.logits.dtype
    }

    #[inline]
    unsafe fn enqueue<T: Float>(&self, queue: &impl Queue) -> Result<()> {
        // SAFETY: the caller vouches for the memory.
        let views = unsafe { Views::new() };
        let logits = views.input::<T>(Operand::matrix("logits", self.logits))?;
        let bias = views.optional_input(Operand::vector("bias", self.bias))?;
        let mut weights = views.output(Operand::matrix("weights", self.weights))?;
        let mut experts = views.output(Operand::matrix("experts", self.experts))?;
        let scoring = if self.sigmoid == 0 {
            Scoring::Softmax
        } else {
            Scoring::Sigmoid
        };
        let mut op = MoeRoute::new()
            .scoring(scoring)
            .renormalize(self.no_renormalize == 0)
            .scale(or_one(self.scale));
        if let Some(bias) = &bias {
            op = op.bias(bias);
        }
        if self.groups != 0 || self.top_groups != 0 {
            op = op.groups(self.groups, self.top_groups);
        }
        Ok(op.run_into(queue, &logits, &mut weights, &mut experts)?)
    }
}

/// Adds this op to `op`.
///
/// # Safety
///
/// No other thread is using `op`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_moe_route_prepare(
    op: *mut ascend_aot_op,
    args: *const ascend_aot_moe_route_args,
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
pub unsafe extern "C" fn ascend_aot_moe_route_enqueue(
    op: *const ascend_aot_op,
    args: *const ascend_aot_moe_route_args,
    workspace: *mut c_void,
    workspace_bytes: usize,
    stream: *mut c_void,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::enqueue(op, args, Workspace::new(workspace, workspace_bytes), stream) }
}
