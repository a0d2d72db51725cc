//! Token reorder, with indices on the device.

use std::ffi::c_void;

use ascend_aot::engine::{Context, Prepared, Workspace};
use ascend_aot::ops::{IndexElement, Reorder};
use ascend_aot::{Float, Queue};

use super::handle::{self, OpArgs, Preparable};
use crate::context::ascend_aot_context;
use crate::failure::Result;
use crate::op::ascend_aot_op;
use crate::pointer::Growable;
use crate::status::ascend_aot_status;
use crate::tensor::{
    ASCEND_AOT_DTYPE_I32, ASCEND_AOT_DTYPE_I64, ASCEND_AOT_DTYPE_U32, Operand, ascend_aot_dtype,
    ascend_aot_tensor, wrong_dtype,
};

/// Row j of `out` = row indices[j] of `x`, bit for bit. An index that names no row gives a row of
/// zeros, and nothing outside `x` is read.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ascend_aot_reorder_args {
    /// The sizeof of this struct. Start from all zeros, since later releases may append fields.
    pub struct_size: usize,
    /// The source rows, in f16, bf16 or f32.
    pub x: ascend_aot_tensor,
    /// One row of i32, u32 or i64. They may repeat; -1 (all bits set) is padding.
    pub indices: ascend_aot_tensor,
    /// One row for each index, with the columns and type of `x`. It may overlap no input.
    pub out: ascend_aot_tensor,
    /// Optional: one i32, which a bad index other than -1 raises to 1. The caller clears it.
    pub flag: ascend_aot_tensor,
}

impl ascend_aot_reorder_args {
    #[inline]
    fn operands(&self) -> ([Operand; 3], Option<Operand>) {
        (
            [
                Operand::matrix("x", self.x),
                Operand::vector("indices", self.indices),
                Operand::matrix("out", self.out),
            ],
            Operand::vector("flag", self.flag).optional(),
        )
    }

    /// # Safety
    ///
    /// As for [`OpArgs::enqueue`].
    #[inline]
    unsafe fn enqueue_by<T: Float, I: IndexElement>(&self, queue: &impl Queue) -> Result<()> {
        let ([x, indices, out], flag) = self.operands();
        // SAFETY: the caller vouches for the memory.
        let (x, indices, mut out, mut flag) = unsafe {
            (
                x.input::<T>()?,
                indices.input::<I>()?,
                out.output()?,
                flag.map(|flag| flag.output()).transpose()?,
            )
        };
        let mut op = Reorder::on_device(&indices);
        if let Some(flag) = &mut flag {
            op = op.flag(flag);
        }
        Ok(op.run_into(queue, &x, &mut out)?)
    }
}

// SAFETY: it starts with its size, and holds only numbers and pointers.
unsafe impl Growable for ascend_aot_reorder_args {
    const RELEASED_SIZES: &[usize] = &[168];
}

impl Preparable for ascend_aot_reorder_args {
    fn prepare<T: Float>(context: &Context) -> ascend_aot::Result<Prepared> {
        Reorder::prepare(context)
    }
}

impl OpArgs for ascend_aot_reorder_args {
    fn tensors(&mut self) -> impl IntoIterator<Item = &mut ascend_aot_tensor> {
        [
            &mut self.x,
            &mut self.indices,
            &mut self.out,
            &mut self.flag,
        ]
    }

    fn dtype(&self) -> ascend_aot_dtype {
        self.x.dtype
    }

    #[inline]
    unsafe fn enqueue<T: Float>(&self, queue: &impl Queue) -> Result<()> {
        // SAFETY: the caller's duty is the same.
        unsafe {
            match self.indices.dtype {
                ASCEND_AOT_DTYPE_I32 => self.enqueue_by::<T, i32>(queue),
                ASCEND_AOT_DTYPE_U32 => self.enqueue_by::<T, u32>(queue),
                ASCEND_AOT_DTYPE_I64 => self.enqueue_by::<T, i64>(queue),
                other => Err(wrong_dtype("indices", "i32, u32 or i64", other)),
            }
        }
    }
}

/// Returns ASCEND_AOT_OK if a reorder with these arguments can run. It makes the checks of an
/// enqueue, except on the tensors' `data`, which may be null. It loads nothing.
///
/// # Safety
///
/// `context` is a live handle, and `args` has `struct_size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_reorder_supported(
    context: *const ascend_aot_context,
    args: *const ascend_aot_reorder_args,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::supported(context, args) }
}

/// Gives the bytes of device workspace that a reorder of these types and sizes needs, often 0.
///
/// # Safety
///
/// As for ascend_aot_reorder_supported.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_reorder_workspace_size(
    context: *const ascend_aot_context,
    args: *const ascend_aot_reorder_args,
    bytes: *mut usize,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::workspace_size(context, args, bytes) }
}

/// Loads the kernels for every reorder whose `x` has this type. Call it outside any capture.
///
/// # Safety
///
/// `context` is a live handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_reorder_prepare(
    context: *const ascend_aot_context,
    dtype: ascend_aot_dtype,
    op: *mut *mut ascend_aot_op,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::prepare::<ascend_aot_reorder_args>(context, dtype, op) }
}

/// Enqueues a reorder on `stream`, an aclrtStream.
///
/// # Safety
///
/// `op` is a live handle, and `args` has `struct_size` bytes. The tensors and the workspace stay
/// allocated until the work has finished, and no other stream uses the workspace meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_reorder_enqueue(
    op: *const ascend_aot_op,
    args: *const ascend_aot_reorder_args,
    workspace: *mut c_void,
    workspace_bytes: usize,
    stream: *mut c_void,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::enqueue(op, args, Workspace::new(workspace, workspace_bytes), stream) }
}
