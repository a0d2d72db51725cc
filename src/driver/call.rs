//! Turning a status into a `Result`.

use std::ffi::c_void;

use ascend_aot_sys::{Acl, Status, aclError};

use crate::error::AclError;

/// Something of ACL's that we only pass back to it: a context, stream, event, binary or graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Handle(pub(crate) *mut c_void);

// SAFETY: ACL's handles are valid on any thread, and we never dereference them.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl AclError {
    /// Also takes the thread's error text, which would otherwise pile up.
    #[cold]
    pub(crate) fn take(acl: &Acl, call: &'static str, status: aclError) -> Self {
        Self::new(call, Status(status), acl.take_error_message())
    }
}

/// `call!(acl, function(arguments))` gives a `Result<(), AclError>`. It needs an `unsafe` block.
macro_rules! call {
    ($acl:expr, $function:ident($($argument:expr),* $(,)?)) => {{
        let acl: &ascend_aot_sys::Acl = $acl;
        match acl.$function($($argument),*) {
            ascend_aot_sys::ACL_SUCCESS => Ok(()),
            status => Err($crate::error::AclError::take(acl, stringify!($function), status)),
        }
    }};
}
pub(crate) use call;

/// Runs a call that writes a new handle or address through its argument.
pub(crate) fn create(
    call: impl FnOnce(*mut *mut c_void) -> Result<(), AclError>,
) -> Result<Handle, AclError> {
    let mut handle = std::ptr::null_mut();
    call(&raw mut handle)?;
    Ok(Handle(handle))
}
