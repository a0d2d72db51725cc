//! `ascend_aot_rms_norm_*`

use std::ffi::c_void;

use ascend_aot::engine::Workspace;
use ascend_aot::{Float, Queue};
use ascend_aot_llm::RmsNorm;

use super::views::{Views, or_one};
use crate::failure::{Failure, Result};
use crate::op::ascend_aot_op;
use crate::ops::handle::{self, OpArgs};
use crate::pointer::Growable;
use crate::status::ascend_aot_status;
use crate::tensor::{Operand, ascend_aot_dtype, ascend_aot_tensor};

/// `out = out_scale * h / sqrt(mean(h^2) + eps) * weight`, where `h = x_scale * x + residual`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ascend_aot_rms_norm_args {
    /// The sizeof of this struct.
    pub struct_size: usize,
    /// Added to the mean of the squares, such as 1e-6.
    pub eps: f32,
    /// 0 stands for 1.
    pub x_scale: f32,
    /// 0 stands for 1.
    pub out_scale: f32,
    /// If not 0, each head of this size is normalised, in place: `out` and the residuals are absent.
    pub head_size: usize,
    /// T rows of N.
    pub x: ascend_aot_tensor,
    /// One row of N, or of `head_size`.
    pub weight: ascend_aot_tensor,
    /// Optional: as `x`.
    pub residual: ascend_aot_tensor,
    /// As `x`, and may be `x` itself.
    pub out: ascend_aot_tensor,
    /// Optional: receives `h`, and may be `residual` itself.
    pub residual_out: ascend_aot_tensor,
}

// SAFETY: it starts with its size, and holds only numbers and pointers.
unsafe impl Growable for ascend_aot_rms_norm_args {
    const RELEASED_SIZES: &[usize] = &[232];
}

impl OpArgs for ascend_aot_rms_norm_args {
    fn tensors(&mut self) -> impl IntoIterator<Item = &mut ascend_aot_tensor> {
        [
            &mut self.x,
            &mut self.weight,
            &mut self.residual,
            &mut self.out,
            &mut self.residual_out,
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
        let weight = views.input(Operand::vector("weight", self.weight))?;
        let residual = views.optional_input(Operand::matrix("residual", self.residual))?;
        let mut out = views.optional_output(Operand::matrix("out", self.out))?;
        let mut residual_out =
            views.optional_output(Operand::matrix("residual_out", self.residual_out))?;
        let mut op = RmsNorm::new(&weight)
            .eps(self.eps)
            .x_scale(or_one(self.x_scale))
            .out_scale(or_one(self.out_scale));
        if let Some(residual) = &residual {
            op = op.residual(residual);
        }
        if let Some(residual_out) = &mut residual_out {
            op = op.residual_out(residual_out);
        }
        Ok(match (self.head_size, &mut out) {
            (0, Some(out)) => op.run_into(queue, &x, out),
            (0, None) => return Err(Failure::invalid("out", "given", "absent")),
            (_, Some(_)) => {
                return Err(Failure::invalid(
                    "out",
                    "absent with a `head_size`",
                    "given",
                ));
            }
            (size, None) => op.run_on_heads(
                queue,
                &mut views
                    .output(Operand::matrix("x", self.x))?
                    .heads_mut(size)?,
            ),
        }?)
    }
}

/// Adds this op to `op`.
///
/// # Safety
///
/// No other thread is using `op`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_rms_norm_prepare(
    op: *mut ascend_aot_op,
    args: *const ascend_aot_rms_norm_args,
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
pub unsafe extern "C" fn ascend_aot_rms_norm_enqueue(
    op: *const ascend_aot_op,
    args: *const ascend_aot_rms_norm_args,
    workspace: *mut c_void,
    workspace_bytes: usize,
    stream: *mut c_void,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::enqueue(op, args, Workspace::new(workspace, workspace_bytes), stream) }
}
