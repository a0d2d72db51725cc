//! Why a bundle could not be read or assembled.

use std::io;
use std::path::PathBuf;

/// Why a bundle could not be read or assembled.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be read.
    #[error("cannot read the bundle {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The bytes do not start as a bundle does.
    #[error(
        "this is not a kernel bundle; make one with `ascend-aot compile KERNELS.toml --out BUNDLE`"
    )]
    NotABundle,
    /// The file is the placeholder that Git LFS leaves for content it has not fetched.
    #[error("this is a Git LFS pointer, not the bundle itself; run `git lfs pull`")]
    LfsPointer,
    /// A later release wrote the bundle.
    #[error(
        "the bundle has format version {found}, which is newer than this release of ascend-aot \
         reads (version {supported}); upgrade ascend-aot, or compile the bundle again with this release"
    )]
    NewerVersion {
        /// The bundle's version.
        found: u32,
        /// The newest version that this release reads.
        supported: u32,
    },
    /// The file ends early.
    #[error("the bundle is cut off: it has {found} of {expected} bytes; copy or compile it again")]
    CutOff {
        /// The bytes present.
        found: u64,
        /// The bytes that the header promises.
        expected: u64,
    },
    /// The bytes are not what was written.
    #[error("the bundle is damaged: {0}; copy or compile it again")]
    Damaged(&'static str),
    /// Something is past one of the format's limits.
    #[error("{what} is {found}, over the limit of {limit} for a bundle")]
    TooLarge {
        /// What was counted.
        what: &'static str,
        /// The count.
        found: u64,
        /// The most that is allowed.
        limit: u64,
    },
    /// The index breaks a rule of the format.
    #[error("the bundle's index is not valid: {0}")]
    InvalidIndex(String),
}

/// Refuses a count that is past its limit.
pub(crate) fn within(what: &'static str, found: u64, limit: u64) -> Result<(), Error> {
    if found > limit {
        return Err(Error::TooLarge { what, found, limit });
    }
    Ok(())
}
