//! LayerNorm.

use std::ffi::c_void;

use ascend_aot::engine::{Context, Prepared, Workspace};
use ascend_aot::ops::LayerNorm;
use ascend_aot::{Float, Queue};

use super::handle::{self, OpArgs, Preparable};
use crate::context::ascend_aot_context;
use crate::failure::Result;
use crate::op::ascend_aot_op;
use crate::pointer::Growable;
use crate::status::ascend_aot_status;
use crate::tensor::{Operand, ascend_aot_dtype, ascend_aot_tensor};

/// out = (x - mean) * rstd * weight + bias for each row, where rstd = 1 / sqrt(variance + eps).
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ascend_aot_layer_norm_args {
    /// The sizeof of this struct. Start from all zeros, since later releases may append fields.
    pub struct_size: usize,
    /// Added to the variance. PyTorch's default is 1e-5.
    pub eps: f32,
    /// M rows of N, in f16, bf16 or f32.
    pub x: ascend_aot_tensor,
    /// Optional: one row of N, in the type of `x`.
    pub weight: ascend_aot_tensor,
    /// Optional: one row of N, in the type of `x`.
    pub bias: ascend_aot_tensor,
    /// The shape and type of `x`. It may be `x` itself, but may overlap nothing else.
    pub out: ascend_aot_tensor,
    /// Optional output: one row of M, in f32.
    pub mean: ascend_aot_tensor,
    /// Optional output: one row of M, in f32.
    pub rstd: ascend_aot_tensor,
}

impl ascend_aot_layer_norm_args {
    #[inline]
    fn operands(&self) -> ([Operand; 2], [Option<Operand>; 2], [Option<Operand>; 2]) {
        let optional = |name, tensor| Operand::vector(name, tensor).optional();
        (
            [
                Operand::matrix("x", self.x),
                Operand::matrix("out", self.out),
            ],
            [optional("weight", self.weight), optional("bias", self.bias)],
            [optional("mean", self.mean), optional("rstd", self.rstd)],
        )
    }
}

// SAFETY: it starts with its size, and holds only numbers and pointers.
unsafe impl Growable for ascend_aot_layer_norm_args {
    const RELEASED_SIZES: &[usize] = &[256];
}

impl Preparable for ascend_aot_layer_norm_args {
    fn prepare<T: Float>(context: &Context) -> ascend_aot::Result<Prepared> {
        LayerNorm::<T>::prepare(context)
    }
}

impl OpArgs for ascend_aot_layer_norm_args {
    fn tensors(&mut self) -> impl IntoIterator<Item = &mut ascend_aot_tensor> {
        [
            &mut self.x,
            &mut self.weight,
            &mut self.bias,
            &mut self.out,
            &mut self.mean,
            &mut self.rstd,
        ]
    }

    fn dtype(&self) -> ascend_aot_dtype {
        self.x.dtype
    }

    #[inline]
    unsafe fn enqueue<T: Float>(&self, queue: &impl Queue) -> Result<()> {
        let ([x, out], [weight, bias], [mean, rstd]) = self.operands();
        // SAFETY: the caller vouches for the memory.
        let (x, mut out, weight, bias, mut mean, mut rstd) = unsafe {
            (
                x.input::<T>()?,
                out.output()?,
                weight.map(|weight| weight.input()).transpose()?,
                bias.map(|bias| bias.input()).transpose()?,
                mean.map(|mean| mean.output()).transpose()?,
                rstd.map(|rstd| rstd.output()).transpose()?,
            )
        };
        let mut op = LayerNorm::new().eps(self.eps);
        if let Some(weight) = &weight {
            op = op.weight(weight);
        }
        if let Some(bias) = &bias {
            op = op.bias(bias);
        }
        if let Some(mean) = &mut mean {
            op = op.mean(mean);
        }
        if let Some(rstd) = &mut rstd {
            op = op.rstd(rstd);
        }
        Ok(op.run_into(queue, &x, &mut out)?)
    }
}

/// Returns ASCEND_AOT_OK if a LayerNorm with these arguments can run. It makes the checks of an
/// enqueue, except on the tensors' `data`, which may be null. It loads nothing.
///
/// # Safety
///
/// `context` is a live handle, and `args` has `struct_size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_layer_norm_supported(
    context: *const ascend_aot_context,
    args: *const ascend_aot_layer_norm_args,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::supported(context, args) }
}

/// Gives the bytes of device workspace that a LayerNorm of these types and sizes needs, often 0.
///
/// # Safety
///
/// As for ascend_aot_layer_norm_supported.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_layer_norm_workspace_size(
    context: *const ascend_aot_context,
    args: *const ascend_aot_layer_norm_args,
    bytes: *mut usize,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::workspace_size(context, args, bytes) }
}

/// Loads the kernels for every LayerNorm whose `x` has this type. Call it outside any capture.
///
/// # Safety
///
/// `context` is a live handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_layer_norm_prepare(
    context: *const ascend_aot_context,
    dtype: ascend_aot_dtype,
    op: *mut *mut ascend_aot_op,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::prepare::<ascend_aot_layer_norm_args>(context, dtype, op) }
}

/// Enqueues a LayerNorm on `stream`, an aclrtStream.
///
/// # Safety
///
/// `op` is a live handle, and `args` has `struct_size` bytes. The tensors and the workspace stay
/// allocated until the work has finished, and no other stream uses the workspace meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_layer_norm_enqueue(
    op: *const ascend_aot_op,
    args: *const ascend_aot_layer_norm_args,
    workspace: *mut c_void,
    workspace_bytes: usize,
    stream: *mut c_void,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::enqueue(op, args, Workspace::new(workspace, workspace_bytes), stream) }
}
