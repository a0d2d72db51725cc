//! Status codes by name.

use crate::bindings::{codes, types::aclError};
use std::fmt;

/// What an ACL function returned. A code that the headers lack is harmless: it has no name.
///
/// ```
/// use ascend_aot_sys::Status;
///
/// assert_eq!(Status(107002).to_string(), "ACL_ERROR_RT_CONTEXT_NULL (107002)");
/// assert_eq!(Status(-7).to_string(), "unknown status (-7)");
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Status(pub aclError);

impl Status {
    /// Whether the call succeeded.
    pub const fn is_success(self) -> bool {
        self.0 == codes::ACL_SUCCESS
    }

    /// The code's name in CANN's headers.
    pub fn name(self) -> Option<&'static str> {
        let entry = codes::NAMES.iter().find(|(code, _)| *code == self.0);
        entry.map(|(_, name)| *name)
    }

    /// Whether the code reports that queued work failed on the device, rather than that the call
    /// was refused.
    pub const fn is_device_fault(self) -> bool {
        matches!(
            self.0,
            codes::ACL_ERROR_RT_AICORE_TIMEOUT
                | codes::ACL_ERROR_RT_AICORE_EXCEPTION
                | codes::ACL_ERROR_RT_AICORE_TRAP_EXCEPTION
                | codes::ACL_ERROR_RT_VECTOR_CORE_TIMEOUT
                | codes::ACL_ERROR_RT_VECTOR_CORE_EXCEPTION
                | codes::ACL_ERROR_RT_VECTOR_CORE_TRAP_EXCEPTION
                | codes::ACL_ERROR_RT_FFTS_PLUS_TIMEOUT
                | codes::ACL_ERROR_RT_FFTS_PLUS_EXCEPTION
                | codes::ACL_ERROR_RT_FFTS_PLUS_TRAP_EXCEPTION
                | codes::ACL_ERROR_RT_SUSPECT_REMOTE_ERROR
                | codes::ACL_ERROR_RT_DEVICE_MEM_ERROR
                | codes::ACL_ERROR_RT_MODEL_EXECUTE
        )
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} ({})",
            self.name().unwrap_or("unknown status"),
            self.0
        )
    }
}

impl fmt::Debug for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
