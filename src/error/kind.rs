//! The error that every call returns.

use std::fmt;

use ascend_aot_sys::{LoadError, UnsupportedSoc};

use super::acl::{AclError, Fault};

/// The result of a call into this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Each message is complete in itself, and gives the fix where there is one.
///
/// A call that is refused for its arguments has launched nothing.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument has the wrong shape, type or value.
    #[error("`{name}` must be {expected}, but is {found}")]
    #[non_exhaustive]
    InvalidArgument {
        /// The argument.
        name: String,
        /// What it must be.
        expected: String,
        /// What it is.
        found: String,
    },
    /// The request is well formed, but out of this kernel's or this build's reach.
    #[error("{what}; {fix}")]
    #[non_exhaustive]
    Unsupported {
        /// What cannot be done.
        what: String,
        /// What to do instead.
        fix: String,
    },
    /// An index does not name a row.
    #[error("`indices[{position}]` is {value}, but must be at least 0 and below the {rows} rows")]
    #[non_exhaustive]
    IndexOutOfRange {
        /// Where the first bad index is.
        position: usize,
        /// Its value.
        value: i64,
        /// The number of rows.
        rows: usize,
    },
    /// A grid has more blocks than the runtime can count.
    #[error(
        "the grid {grid:?} is over the limit of 65535 blocks in all; \
         launch fewer blocks and loop inside the kernel"
    )]
    #[non_exhaustive]
    GridTooLarge {
        /// The grid's three sides.
        grid: [usize; 3],
    },
    /// The caller's workspace cannot hold what a launch needs.
    #[error("`workspace` has {given} bytes, but {kernel} needs {needed}; ask for the size first")]
    #[non_exhaustive]
    WorkspaceTooSmall {
        /// The kernel.
        kernel: String,
        /// The bytes that it needs.
        needed: usize,
        /// The bytes that it was given.
        given: usize,
    },
    /// A tensor or graph was used on a stream other than its own.
    #[error(
        "`{name}` belongs to another stream; use it there, or move a tensor within its device \
         with `Stream::send` and `Stream::receive`, or `Stream::share`"
    )]
    #[non_exhaustive]
    WrongStream {
        /// The argument.
        name: String,
    },
    /// A bundle has no kernel, or more than one, that fits the request.
    #[error("{problem}; choose among {}", available.join(", "))]
    #[non_exhaustive]
    NoVariant {
        /// What was asked for.
        problem: String,
        /// What there is.
        available: Vec<String>,
    },
    /// A kernel was not compiled for the card.
    #[error(
        "{kernel} has no NPU binary for {soc}; source CANN's set_env.sh and build again with \
         ASCEND_AOT_SOC={soc}, or use a bundle that `ascend-aot compile` made on a machine with \
         CANN's compiler (for the built-in kernels, name it in ASCEND_AOT_BUNDLE)"
    )]
    #[non_exhaustive]
    NoBinary {
        /// The kernel.
        kernel: String,
        /// The card's chip.
        soc: &'static str,
    },
    /// A kernel was launched through a [`Prepared`](crate::engine::Prepared) that lacks it.
    #[error("{kernel} is not among this handle's kernels; prepare it before the call")]
    #[non_exhaustive]
    NotPrepared {
        /// The kernel.
        kernel: String,
    },
    /// The engine layer was called on a thread with no ACL context.
    #[error(
        "this thread has no ACL context; call aclrtSetDevice or aclrtSetCurrentContext on it first"
    )]
    NoContext,
    /// The engine layer was called under another context than the one it was made for.
    #[error(
        "this thread's ACL context is not the one that the handle was made under; \
         make that one current with aclrtSetCurrentContext"
    )]
    WrongContext,
    /// The call would wait for the device while a graph is being captured.
    #[error("cannot wait for the device while a graph is being captured; do it before or after")]
    Capturing,
    /// Queued work failed on the device, or the emulator's checker found a mistake in it.
    #[error("{0}")]
    Fault(Box<Fault>),
    /// An earlier wait on this stream failed, so its tensors may hold anything.
    #[error("the stream is unusable, so make a new one. Earlier, {0}")]
    Poisoned(Box<Fault>),
    /// An ACL function failed.
    #[error(transparent)]
    Acl(#[from] AclError),
    /// CANN's runtime library could not be loaded.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// The chip is not an A2 or A3.
    #[error(transparent)]
    UnsupportedSoc(#[from] UnsupportedSoc),
    /// A bundle could not be read.
    #[error(transparent)]
    Bundle(BundleError),
    /// A file of tensors is missing or damaged, or lacks what was asked of it.
    #[error("'{}': {problem}", path.display())]
    #[non_exhaustive]
    File {
        /// The file, or a model's folder.
        path: std::path::PathBuf,
        /// What is wrong with it.
        problem: String,
    },

    /// On a card, [`stop_on_nan`](crate::DeviceOptions::stop_on_nan) found its launch. The emulator
    /// reports a [`Fault`](Self::Fault) instead.
    #[error(
        "{kernel} stored {value} to element {element} of `{argument}`, though its inputs are finite"
    )]
    #[non_exhaustive]
    NotFinite {
        /// The variant.
        kernel: String,
        /// The name of its parameter.
        argument: String,
        /// Counted from the pointer.
        element: usize,
        /// A NaN or an infinity.
        value: f32,
    },
}

/// Shows the message, since this is what `unwrap`, a test and `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Why a bundle could not be read. The message names the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct BundleError(ascend_aot_bundle::Error);

#[doc(hidden)]
impl From<ascend_aot_bundle::Error> for Error {
    fn from(error: ascend_aot_bundle::Error) -> Self {
        Self::Bundle(BundleError(error))
    }
}

impl Error {
    /// An [`InvalidArgument`](Self::InvalidArgument), for your own ops and model code.
    ///
    /// ```
    /// let error = ascend_aot::Error::invalid("top_k", "at most 16", 20);
    /// assert_eq!(error.to_string(), "`top_k` must be at most 16, but is 20");
    /// ```
    #[cold]
    pub fn invalid(
        name: impl fmt::Display,
        expected: impl fmt::Display,
        found: impl fmt::Display,
    ) -> Self {
        Self::InvalidArgument {
            name: name.to_string(),
            expected: expected.to_string(),
            found: found.to_string(),
        }
    }

    /// An [`Unsupported`](Self::Unsupported), which reads "`what`; `fix`".
    #[cold]
    pub fn unsupported(what: impl fmt::Display, fix: impl fmt::Display) -> Self {
        Self::Unsupported {
            what: what.to_string(),
            fix: fix.to_string(),
        }
    }

    /// The failed ACL call behind this error, if there is one.
    pub fn acl(&self) -> Option<&AclError> {
        match self {
            Self::Acl(error) => Some(error),
            Self::Fault(fault) | Self::Poisoned(fault) => Some(fault.cause()),
            _ => None,
        }
    }
}
