//! Why no launchers could be generated.

use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub(crate) enum CodegenError {
    /// `include_bytes!` takes only text.
    #[error(
        "the path {0:?} is not UTF-8, so Rust cannot embed the bundle; build in another folder"
    )]
    Path(PathBuf),
}
