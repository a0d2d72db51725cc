//! The engine's ACL context, as this library sees it.

use ascend_aot::engine::Context;

use crate::pointer::{destroy, produce_handle};
use crate::status::{ascend_aot_status, guard};

/// What the library knows about one of the engine's ACL contexts: its chip and core counts.
pub struct ascend_aot_context(pub(crate) Context);

/// Adopts this thread's current ACL context.
///
/// # Safety
///
/// The ACL context must outlive `*context` and every handle prepared from it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_context_create(
    context: *mut *mut ascend_aot_context,
) -> ascend_aot_status {
    let adopt = || Ok(ascend_aot_context(Context::current()?));
    // SAFETY: `context` is the caller's variable.
    guard(|| unsafe { produce_handle("context", context, adopt) })
}

/// Frees the handle. The ACL context, and handles prepared from this one, stay usable.
///
/// # Safety
///
/// `context` is null, or a live handle that no other thread is using.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_context_destroy(context: *mut ascend_aot_context) {
    // SAFETY: the caller's duty is the same.
    guard(|| unsafe { destroy(context, |_| Ok(())) });
}
