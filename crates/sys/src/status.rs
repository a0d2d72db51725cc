//! Status codes by name.

use crate::bindings::{codes, hccl_types, types::aclError};
use std::fmt;

/// What an ACL or HCCL function returned; their codes do not overlap. A code that the headers
/// lack is harmless: it has no name.
///
/// ```
/// use ascend_aot_sys::Status;
///
/// assert_eq!(Status(107002).to_string(), "ACL_ERROR_RT_CONTEXT_NULL (107002)");
/// assert_eq!(Status(9).to_string(), "HCCL_E_TIMEOUT (9)");
/// assert_eq!(Status(-7).to_string(), "unknown status (-7)");
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Status(pub aclError);

impl Status {
    /// The code's name in CANN's headers.
    pub fn name(self) -> Option<&'static str> {
        let hccl = hccl_types::NAMES.iter();
        let hccl = hccl.map(|&(code, name)| (code as aclError, name));
        let mut names = codes::NAMES.iter().copied().chain(hccl);
        names.find_map(|(code, name)| (code == self.0).then_some(name))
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
