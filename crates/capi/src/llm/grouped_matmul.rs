//! `ascend_aot_grouped_matmul_*`

use std::ffi::c_void;

use ascend_aot::engine::Workspace;
use ascend_aot::{Float, Queue};
use ascend_aot_llm::{GroupedMatmul, GroupedMatmulInt8};

use super::views::{Views, quotient};
use crate::failure::{Failure, Result};
use crate::op::ascend_aot_op;
use crate::ops::handle::{self, OpArgs};
use crate::pointer::Growable;
use crate::status::ascend_aot_status;
use crate::tensor::{ASCEND_AOT_DTYPE_I8, Operand, ascend_aot_dtype, ascend_aot_tensor};

/// Rows `offsets[e]..offsets[e + 1]` of `x` times `weights[e]^T`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ascend_aot_grouped_matmul_args {
    /// The sizeof of this struct.
    pub struct_size: usize,
    /// R rows of C, in the type of `out` or in i8.
    pub x: ascend_aot_tensor,
    /// E * N rows of C, in the type of `x`.
    pub weights: ascend_aot_tensor,
    /// One row of E + 1, in i32.
    pub offsets: ascend_aot_tensor,
    /// Optional, and not for i8: one row of R in i32, the row of `x` that each row is.
    pub sources: ascend_aot_tensor,
    /// For i8: one row of R, in f32.
    pub x_scales: ascend_aot_tensor,
    /// For i8: E rows of N, in f32.
    pub weight_scales: ascend_aot_tensor,
    /// R rows of N.
    pub out: ascend_aot_tensor,
    /// Optional: one i32, which a bad index or count raises to 1.
    pub flag: ascend_aot_tensor,
}

// SAFETY: it starts with its size, and holds only numbers and pointers.
unsafe impl Growable for ascend_aot_grouped_matmul_args {
    const RELEASED_SIZES: &[usize] = &[328];
}

impl OpArgs for ascend_aot_grouped_matmul_args {
    const TYPED: &str = "out";

    fn tensors(&mut self) -> impl IntoIterator<Item = &mut ascend_aot_tensor> {
        [
            &mut self.x,
            &mut self.weights,
            &mut self.offsets,
            &mut self.sources,
            &mut self.x_scales,
            &mut self.weight_scales,
            &mut self.out,
            &mut self.flag,
        ]
    }

    fn dtype(&self) -> ascend_aot_dtype {
        self.out.dtype
    }

    #[inline]
    unsafe fn enqueue<T: Float>(&self, queue: &impl Queue) -> Result<()> {
        // SAFETY: the caller vouches for the memory.
        let views = unsafe { Views::new() };
        let offsets = views.input(Operand::vector("offsets", self.offsets))?;
        let sources = views.optional_input(Operand::vector("sources", self.sources))?;
        let x_scales = views.optional_input(Operand::vector("x_scales", self.x_scales))?;
        let weight_scales =
            views.optional_input(Operand::matrix("weight_scales", self.weight_scales))?;
        let mut out = views.output::<T>(Operand::matrix("out", self.out))?;
        let mut flag = views.optional_output(Operand::vector("flag", self.flag))?;
        let (x, weights) = (
            Operand::matrix("x", self.x),
            Operand::matrix("weights", self.weights),
        );
        let experts = offsets.len().saturating_sub(1);
        let shape = [
            experts,
            quotient(self.weights.rows, "offsets.columns - 1", experts)?,
            self.weights.columns,
        ];
        Ok(match (
            self.x.dtype == ASCEND_AOT_DTYPE_I8,
            &x_scales,
            &weight_scales,
            &sources,
        ) {
            (true, Some(x_scales), Some(weight_scales), None) => {
                let (x, weights) = (views.input(x)?, views.input(weights)?);
                let mut op = GroupedMatmulInt8::new();
                if let Some(flag) = &mut flag {
                    op = op.flag(flag);
                }
                op.run_into(
                    queue,
                    &x,
                    x_scales,
                    &weights.reshaped(&shape)?,
                    weight_scales,
                    &offsets,
                    &mut out,
                )
            }
            (false, None, None, _) => {
                let (x, weights) = (views.input(x)?, views.input(weights)?);
                let mut op = GroupedMatmul::new();
                if let Some(sources) = &sources {
                    op = op.sources(sources);
                }
                if let Some(flag) = &mut flag {
                    op = op.flag(flag);
                }
                op.run_into(queue, &x, &*weights.reshaped(&shape)?, &offsets, &mut out)
            }
            _ => {
                let expected = "i8 with both scales and no `sources`, or a float with no scales";
                return Err(Failure::invalid("x", expected, "neither"));
            }
        }?)
    }
}

/// Adds this op to `op`.
///
/// # Safety
///
/// No other thread is using `op`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_grouped_matmul_prepare(
    op: *mut ascend_aot_op,
    args: *const ascend_aot_grouped_matmul_args,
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
pub unsafe extern "C" fn ascend_aot_grouped_matmul_enqueue(
    op: *const ascend_aot_op,
    args: *const ascend_aot_grouped_matmul_args,
    workspace: *mut c_void,
    workspace_bytes: usize,
    stream: *mut c_void,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::enqueue(op, args, Workspace::new(workspace, workspace_bytes), stream) }
}
