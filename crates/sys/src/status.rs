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
    /// The code's name in CANN's headers.
    pub fn name(self) -> Option<&'static str> {
        let entry = codes::NAMES.iter().find(|(code, _)| *code == self.0);
        entry.map(|(_, name)| *name)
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
