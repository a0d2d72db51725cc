//! Mistakes in the command line that the parser cannot see. They exit with status 2, as its do.

use crate::tensor_file::FileError;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadUsage(pub String);

pub fn is_bad_usage(error: &anyhow::Error) -> bool {
    error.is::<BadUsage>()
        || error
            .downcast_ref::<FileError>()
            .is_some_and(|error| error.problem.is_bad_usage())
}
