//! What the ops' entry points share: the steps around each op's own part.

use std::ffi::c_void;

use ascend_aot::engine::{Context, DryRun, Prepared, Workspace};
use ascend_aot::{Float, Queue, bf16, f16};

use crate::context::ascend_aot_context;
use crate::failure::{Failure, Result};
use crate::op::ascend_aot_op;
use crate::pointer::{Growable, borrow, growable, produce, produce_handle};
use crate::status::{ascend_aot_status, guard};
use crate::tensor::{
    ASCEND_AOT_DTYPE_BF16, ASCEND_AOT_DTYPE_F16, ASCEND_AOT_DTYPE_F32, ascend_aot_dtype,
    ascend_aot_tensor, wrong_dtype,
};

/// A query imagines its tensors this many bytes apart, far more than any device has.
const QUERY_SPACING: usize = usize::MAX / 16 + 1;

/// An op's argument struct.
pub(crate) trait OpArgs: Growable {
    /// The tensor that [`dtype`](Self::dtype) is of.
    const TYPED: &str = "x";

    fn tensors(&mut self) -> impl IntoIterator<Item = &mut ascend_aot_tensor>;

    /// The type that the float tensors share.
    fn dtype(&self) -> ascend_aot_dtype;

    /// # Safety
    ///
    /// The tensors describe device memory that outlives the work.
    unsafe fn enqueue<T: Float>(&self, queue: &impl Queue) -> Result<()>;
}

/// An op that can be prepared for a type alone.
pub(super) trait Preparable {
    fn prepare<T: Float>(context: &Context) -> ascend_aot::Result<Prepared>;
}

/// Evaluates `$body` with `$T` as the float type that `$dtype` names.
macro_rules! with_float {
    ($name:expr, $dtype:expr, $T:ident => $body:expr) => {
        match $dtype {
            ASCEND_AOT_DTYPE_F16 => {
                type $T = f16;
                $body
            }
            ASCEND_AOT_DTYPE_BF16 => {
                type $T = bf16;
                $body
            }
            ASCEND_AOT_DTYPE_F32 => {
                type $T = f32;
                $body
            }
            other => Err(wrong_dtype($name, "fp16, bf16 or fp32", other)),
        }
    };
}

/// The call, as it would be if its tensors had memory of their own.
///
/// # Safety
///
/// `args` is null or valid.
pub(crate) unsafe fn rehearse<A: OpArgs>(context: &Context, args: *const A) -> Result<DryRun> {
    // SAFETY: the caller's duty is the same.
    let mut args = unsafe { growable(args) }?;
    for (tensor, slot) in args.tensors().into_iter().zip(1..) {
        tensor.place_at(slot * QUERY_SPACING);
    }
    let dry_run = DryRun::new(context);
    // SAFETY: a dry run touches no memory.
    with_float!(A::TYPED, args.dtype(), T => unsafe { args.enqueue::<T>(&dry_run) })?;
    Ok(dry_run)
}

/// The workspace size, if `enqueue` would accept the call.
///
/// # Safety
///
/// Each pointer is null or valid.
unsafe fn query<A: OpArgs>(context: *const ascend_aot_context, args: *const A) -> Result<usize> {
    // SAFETY: the caller's duty is the same.
    Ok(unsafe { rehearse(&borrow("context", context)?.0, args) }?.workspace_size())
}

/// # Safety
///
/// Each pointer is null or valid.
pub(super) unsafe fn supported<A: OpArgs>(
    context: *const ascend_aot_context,
    args: *const A,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    guard(|| unsafe { query(context, args) }.map(drop))
}

/// # Safety
///
/// Each pointer is null or valid.
pub(super) unsafe fn workspace_size<A: OpArgs>(
    context: *const ascend_aot_context,
    args: *const A,
    bytes: *mut usize,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    guard(|| unsafe { produce("bytes", bytes, 0, || query(context, args)) })
}

/// # Safety
///
/// Each pointer is null or valid.
pub(super) unsafe fn prepare<A: Preparable>(
    context: *const ascend_aot_context,
    dtype: ascend_aot_dtype,
    op: *mut *mut ascend_aot_op,
) -> ascend_aot_status {
    let load = || {
        // SAFETY: the caller's duty is the same.
        let context = unsafe { borrow("context", context) }?;
        with_float!("dtype", dtype, T => A::prepare::<T>(&context.0).map_err(Failure::from))
            .map(ascend_aot_op::new)
    };
    // SAFETY: as above.
    guard(|| unsafe { produce_handle("op", op, load) })
}

/// # Safety
///
/// Each host pointer is null or valid, and the device memory outlives the work.
#[inline]
pub(crate) unsafe fn enqueue<A: OpArgs>(
    op: *const ascend_aot_op,
    args: *const A,
    workspace: Workspace,
    stream: *mut c_void,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    guard(|| unsafe {
        let call = borrow("op", op)?.prepared.on(stream, workspace);
        let args = growable(args)?;
        with_float!(A::TYPED, args.dtype(), T => args.enqueue::<T>(&call))
    })
}
