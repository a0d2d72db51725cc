//! How an ACL call fails.

use std::panic::{self, AssertUnwindSafe};

use ascend_aot_sys::{self as sys, aclError};

use crate::machine::MemoryError;

/// A status code, with the text for `aclGetRecentErrMsg`.
#[derive(Clone, Debug)]
pub struct Failure {
    pub code: aclError,
    pub message: String,
    /// The caller broke a rule that a card may not enforce, such as freeing twice.
    pub is_misuse: bool,
}

pub type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    pub fn new(code: aclError, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            is_misuse: false,
        }
    }

    pub fn misuse(code: aclError, message: impl Into<String>) -> Self {
        Self {
            is_misuse: true,
            ..Self::new(code, message)
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(sys::ACL_ERROR_RT_PARAM_INVALID, message)
    }

    pub fn unsupported(what: &str) -> Self {
        let message = format!("the emulator does not support {what}");
        Self::new(sys::ACL_ERROR_RT_FEATURE_NOT_SUPPORT, message)
    }
}

impl From<MemoryError> for Failure {
    fn from(error: MemoryError) -> Self {
        match error {
            MemoryError::OutOfMemory { .. } => {
                Self::new(sys::ACL_ERROR_RT_MEMORY_ALLOCATION, error.to_string())
            }
            _ => Self::misuse(sys::ACL_ERROR_RT_PARAM_INVALID, error.to_string()),
        }
    }
}

/// Turns a bug of ours into a failure, since no panic may cross ACL's C interface.
pub fn catch_panic<T>(call: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    panic::catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text
            .or(payload.downcast_ref::<&str>().copied())
            .unwrap_or("a panic");
        let message = format!("a bug in the emulator, please report it: {text}");
        Err(Failure::new(sys::ACL_ERROR_RT_INTERNAL_ERROR, message))
    })
}
