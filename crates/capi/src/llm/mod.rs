//! The decoder's ops. cbindgen makes `include/ascend_aot_llm.h` of this folder.

mod attention;
mod grouped_matmul;
mod matmul_int8;
mod moe_combine;
mod moe_dispatch;
mod moe_route;
mod quantize;
mod rms_norm;
mod rope_cache;
mod sample;
mod swiglu;
mod views;

use crate::op::ascend_aot_op;
use crate::ops::handle::{OpArgs, rehearse};
use crate::pointer::{borrow_mut, produce};
use crate::status::{ascend_aot_status, guard};

/// # Safety
///
/// Each pointer is null or valid, and no other thread is using `op`.
unsafe fn prepare<A: OpArgs>(
    op: *mut ascend_aot_op,
    args: *const A,
    workspace_bytes: *mut usize,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    guard(|| unsafe {
        produce("workspace_bytes", workspace_bytes, 0, || {
            let prepared = &mut borrow_mut("op", op)?.prepared;
            let dry_run = rehearse(prepared.context(), args)?;
            dry_run.prepare_into(prepared)?;
            Ok(dry_run.workspace_size())
        })
    })
}
