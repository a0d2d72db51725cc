//! Status codes, the per-thread message, and the guard that every entry point runs in.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{self, AssertUnwindSafe};

use ascend_aot::Error;
use ascend_aot_sys::{ACL_ERROR_RT_CONTEXT_NULL, ACL_ERROR_RT_STREAM_CONTEXT};

use crate::failure::{Failure, Result};

/// What a call returns. Treat any value other than ASCEND_AOT_OK as a failure, since later
/// releases may add codes.
pub type ascend_aot_status = i32;

/// Success.
pub const ASCEND_AOT_OK: ascend_aot_status = 0;
/// An argument has the wrong shape, type or value.
pub const ASCEND_AOT_ERROR_INVALID_ARGUMENT: ascend_aot_status = 1;
/// This chip, this build or this release cannot do it.
pub const ASCEND_AOT_ERROR_UNSUPPORTED: ascend_aot_status = 2;
/// The workspace is smaller than the `_workspace_size` function asks for.
pub const ASCEND_AOT_ERROR_WORKSPACE: ascend_aot_status = 3;
/// The thread has no ACL context, or not the handle's.
pub const ASCEND_AOT_ERROR_CONTEXT: ascend_aot_status = 4;
/// The process has not loaded ACL, or its ACL is older than CANN 8.5.0.
pub const ASCEND_AOT_ERROR_NO_RUNTIME: ascend_aot_status = 5;
/// An ACL call failed. ascend_aot_last_acl_error gives its code.
pub const ASCEND_AOT_ERROR_ACL: ascend_aot_status = 6;
/// A bundle cannot be read, or has no single kernel that fits the request.
pub const ASCEND_AOT_ERROR_BUNDLE: ascend_aot_status = 7;
/// A bug in this library.
pub const ASCEND_AOT_ERROR_INTERNAL: ascend_aot_status = 8;

#[derive(Default)]
struct LastFailure {
    message: CString,
    acl_code: i32,
}

thread_local! {
    static LAST_FAILURE: RefCell<LastFailure> = RefCell::default();
}

/// Describes this thread's latest failure: the argument, what was expected and the fix, or the ACL
/// call with CANN's own text. Never null; valid until this thread's next failure or its end.
#[unsafe(no_mangle)]
pub extern "C" fn ascend_aot_last_error() -> *const c_char {
    let message = LAST_FAILURE.try_with(|last| last.borrow().message.as_ptr());
    message.unwrap_or(c"".as_ptr())
}

/// The aclError behind this thread's latest failure, or 0 if no ACL call caused it.
#[unsafe(no_mangle)]
pub extern "C" fn ascend_aot_last_acl_error() -> i32 {
    LAST_FAILURE
        .try_with(|last| last.borrow().acl_code)
        .unwrap_or(0)
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn ascend_aot_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Runs an entry point's body, so that neither an error nor a panic leaves it as anything but a
/// status.
#[inline]
pub(crate) fn guard(body: impl FnOnce() -> Result<()>) -> ascend_aot_status {
    match panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => ASCEND_AOT_OK,
        Ok(Err(failure)) => report(&failure),
        Err(payload) => {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let text = text.or(payload.downcast_ref::<&str>().copied());
            report(&Failure::Panic(text.unwrap_or("a panic").to_owned()))
        }
    }
}

#[cold]
fn report(failure: &Failure) -> ascend_aot_status {
    let latest = LastFailure {
        message: CString::new(failure.to_string().replace('\0', "\\0")).unwrap_or_default(),
        acl_code: match failure {
            Failure::Library(error) => error.acl().map_or(0, |acl| acl.code()),
            _ => 0,
        },
    };
    // A thread that is ending has no storage left, and gets only the status.
    let _ = LAST_FAILURE.try_with(|last| last.replace(latest));
    match failure {
        Failure::Library(error) => status_of(error),
        Failure::Invalid { .. } | Failure::Tensor { .. } => ASCEND_AOT_ERROR_INVALID_ARGUMENT,
        Failure::UnknownField => ASCEND_AOT_ERROR_UNSUPPORTED,
        Failure::Panic(_) => ASCEND_AOT_ERROR_INTERNAL,
    }
}

fn status_of(error: &Error) -> ascend_aot_status {
    match error {
        Error::InvalidArgument { .. } | Error::GridTooLarge { .. } | Error::NotPrepared { .. } => {
            ASCEND_AOT_ERROR_INVALID_ARGUMENT
        }
        Error::Unsupported { .. } | Error::UnsupportedSoc(_) | Error::NoBinary { .. } => {
            ASCEND_AOT_ERROR_UNSUPPORTED
        }
        Error::WorkspaceTooSmall { .. } => ASCEND_AOT_ERROR_WORKSPACE,
        Error::NoContext | Error::WrongContext => ASCEND_AOT_ERROR_CONTEXT,
        Error::Load(_) => ASCEND_AOT_ERROR_NO_RUNTIME,
        Error::Bundle(_) | Error::NoVariant { .. } => ASCEND_AOT_ERROR_BUNDLE,
        _ => match error.acl().map(|acl| acl.code()) {
            Some(ACL_ERROR_RT_CONTEXT_NULL | ACL_ERROR_RT_STREAM_CONTEXT) => {
                ASCEND_AOT_ERROR_CONTEXT
            }
            Some(_) => ASCEND_AOT_ERROR_ACL,
            None => ASCEND_AOT_ERROR_INTERNAL,
        },
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    fn message() -> String {
        // SAFETY: the pointer is a C string, and this thread fails no call while it is read.
        unsafe { CStr::from_ptr(ascend_aot_last_error()) }
            .to_string_lossy()
            .into_owned()
    }

    #[test]
    fn a_panic_becomes_a_status_with_its_text() {
        assert_eq!(guard(|| panic!("row {}", 7)), ASCEND_AOT_ERROR_INTERNAL);
        assert!(message().ends_with("row 7"));
    }

    #[test]
    fn each_thread_keeps_its_own_message_through_later_successes() {
        guard(|| Err(Failure::invalid("x", "here", "there")));
        std::thread::spawn(|| {
            assert_eq!(message(), "");
            guard(|| Err(Failure::UnknownField));
        })
        .join()
        .unwrap();
        assert_eq!(guard(|| Ok(())), ASCEND_AOT_OK);
        assert_eq!(message(), "`x` must be here, but is there");
    }

    #[test]
    fn a_nul_does_not_cut_the_message() {
        guard(|| Err(Failure::invalid("a\0b", "short", "long")));
        assert_eq!(message(), "`a\\0b` must be short, but is long");
    }
}
