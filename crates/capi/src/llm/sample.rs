//! `ascend_aot_sample_*`

use std::ffi::c_void;

use ascend_aot::engine::Workspace;
use ascend_aot::{Float, Queue};
use ascend_aot_llm::Sample;

use super::views::Views;
use crate::failure::{Failure, Result};
use crate::op::ascend_aot_op;
use crate::ops::handle::{self, OpArgs};
use crate::pointer::Growable;
use crate::status::ascend_aot_status;
use crate::tensor::{Operand, ascend_aot_dtype, ascend_aot_tensor};

/// Picks a token from each row of logits: the first largest, or a draw.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ascend_aot_sample_args {
    /// The sizeof of this struct.
    pub struct_size: usize,
    /// B rows of V.
    pub logits: ascend_aot_tensor,
    /// Optional: one row of B in f32, where 0 takes the first largest.
    pub temperature: ascend_aot_tensor,
    /// With `temperature`: one row of B in f32, from 0 to 1.
    pub uniform: ascend_aot_tensor,
    /// Optional: one row of B in i32, where 0 is off.
    pub top_k: ascend_aot_tensor,
    /// Optional: one row of B in f32, where 1 is off.
    pub top_p: ascend_aot_tensor,
    /// One row of B, in i32.
    pub out: ascend_aot_tensor,
}

// SAFETY: it starts with its size, and holds only numbers and pointers.
unsafe impl Growable for ascend_aot_sample_args {
    const RELEASED_SIZES: &[usize] = &[248];
}

impl OpArgs for ascend_aot_sample_args {
    const TYPED: &str = "logits";

    fn tensors(&mut self) -> impl IntoIterator<Item = &mut ascend_aot_tensor> {
        [
            &mut self.logits,
            &mut self.temperature,
            &mut self.uniform,
            &mut self.top_k,
            &mut self.top_p,
            &mut self.out,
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
        let temperature = views.optional_input(Operand::vector("temperature", self.temperature))?;
        let uniform = views.optional_input(Operand::vector("uniform", self.uniform))?;
        let top_k = views.optional_input(Operand::vector("top_k", self.top_k))?;
        let top_p = views.optional_input(Operand::vector("top_p", self.top_p))?;
        let mut out = views.output(Operand::vector("out", self.out))?;
        let mut op = Sample::new();
        if let Some(top_k) = &top_k {
            op = op.top_k(top_k);
        }
        if let Some(top_p) = &top_p {
            op = op.top_p(top_p);
        }
        if let Some(temperature) = &temperature {
            let missing = || Failure::invalid("uniform", "given with a temperature", "absent");
            op = op.temperature(temperature, uniform.as_deref().ok_or_else(missing)?);
        }
        Ok(op.run_into(queue, &logits, &mut out)?)
    }
}

/// Adds this op to `op`.
///
/// # Safety
///
/// No other thread is using `op`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_sample_prepare(
    op: *mut ascend_aot_op,
    args: *const ascend_aot_sample_args,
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
pub unsafe extern "C" fn ascend_aot_sample_enqueue(
    op: *const ascend_aot_op,
    args: *const ascend_aot_sample_args,
    workspace: *mut c_void,
    workspace_bytes: usize,
    stream: *mut c_void,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::enqueue(op, args, Workspace::new(workspace, workspace_bytes), stream) }
}
