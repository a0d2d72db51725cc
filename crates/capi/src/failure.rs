//! Why a call failed, before it becomes a status and a message.

use std::fmt::Display;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Library(#[from] ascend_aot::Error),
    #[error("`{name}` must be {expected}, but is {found}")]
    Invalid {
        name: String,
        expected: String,
        found: String,
    },
    /// The library's own message cannot say which tensor it means.
    #[error("in `{name}`, {source}")]
    Tensor {
        name: &'static str,
        source: ascend_aot::Error,
    },
    #[error("`args` sets a field that release {} lacks; upgrade the library", env!("CARGO_PKG_VERSION"))]
    UnknownField,
    #[error("a bug in ascend-aot, which you should report: {0}")]
    Panic(String),
}

impl Failure {
    #[cold]
    pub(crate) fn invalid(name: impl Display, expected: impl Display, found: impl Display) -> Self {
        Self::Invalid {
            name: name.to_string(),
            expected: expected.to_string(),
            found: found.to_string(),
        }
    }
}
