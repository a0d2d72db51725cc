//! The handle that owns what an engine has prepared.

use std::ffi::c_char;
use std::ptr;

use ascend_aot::engine::Prepared;

use crate::context::ascend_aot_context;
use crate::failure::Failure;
use crate::kernel::{ascend_aot_bundle, ascend_aot_kernel};
use crate::pointer::{borrow, borrow_mut, destroy, produce, produce_handle};
use crate::status::{ascend_aot_status, guard};

/// Built-in ops and kernels of your own, in any mix, prepared for one ACL context. It owns their
/// code and constant buffers, and serves the `_enqueue` function of each op that it holds.
pub struct ascend_aot_op {
    pub(crate) prepared: Prepared,
    #[expect(clippy::vec_box, reason = "the caller holds their addresses")]
    kernels: Vec<Box<ascend_aot_kernel>>,
}

impl ascend_aot_op {
    pub(crate) fn new(prepared: Prepared) -> Self {
        Self {
            prepared,
            kernels: Vec::new(),
        }
    }

    fn release(&mut self) -> ascend_aot::Result<()> {
        self.prepared.release()?;
        (self.kernels.iter_mut()).try_for_each(|kernel| kernel.prepared.release())
    }
}

/// Makes a handle that holds nothing yet.
///
/// # Safety
///
/// `context` is a live handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_op_create(
    context: *const ascend_aot_context,
    op: *mut *mut ascend_aot_op,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    guard(|| unsafe {
        produce_handle("op", op, || {
            Ok(ascend_aot_op::new(
                borrow("context", context)?.0.prepare([])?,
            ))
        })
    })
}

/// Moves all that `other` holds into `op`, and frees `other`. If it fails, both are unchanged.
///
/// # Safety
///
/// Both are live handles that no other thread is using.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_op_merge(
    op: *mut ascend_aot_op,
    other: *mut ascend_aot_op,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same, and the handles differ.
    guard(|| unsafe {
        borrow("other", other)?;
        if op == other {
            return Err(Failure::invalid("other", "another handle", "`op` itself"));
        }
        let op = borrow_mut("op", op)?;
        destroy(other, |other| {
            op.prepared.merge(&mut other.prepared)?;
            op.kernels.append(&mut other.kernels);
            Ok(())
        })
    })
}

/// Loads a kernel as ascend_aot_kernel_prepare does, but `op` owns it: it is destroyed with `op`,
/// or with the handle that `op` is merged into.
///
/// # Safety
///
/// `op` and `bundle` are live handles, no other thread is using `op`, and the texts are C strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_op_add_kernel(
    op: *mut ascend_aot_op,
    bundle: *const ascend_aot_bundle,
    function: *const c_char,
    select: *const c_char,
    kernel: *mut *const ascend_aot_kernel,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    guard(|| unsafe {
        produce("kernel", kernel, ptr::null(), || {
            let op = borrow_mut("op", op)?;
            let loaded = ascend_aot_kernel::load(op.prepared.context(), bundle, function, select)?;
            op.kernels.push(Box::new(loaded));
            Ok(op
                .kernels
                .last()
                .map_or(ptr::null(), |last| &raw const **last))
        })
    })
}

/// Unloads the handle's kernels and frees its constants, under the context that prepared it. If
/// that fails, the handle is not freed, and the call may be repeated.
///
/// # Safety
///
/// `op` is null, or a live handle that no other thread is using. All work enqueued with it has
/// finished, and no graph that captured it will be replayed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_op_destroy(op: *mut ascend_aot_op) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    guard(|| unsafe { destroy(op, ascend_aot_op::release) })
}
