//! Giving back what a failed call was to consume.

use std::fmt;

use super::kind::{Error, Result};

/// An [`Error`], with the tensor or buffer that the failed call took. `?` into an [`Error`] drops
/// that, and passes the error on.
///
/// ```
/// # let stream = ascend_aot::Device::auto()?.stream()?;
/// let x = stream.upload_slice(&[1, 2, 3, 4], &[4])?;
/// let refused = x.reshape(&[3]).unwrap_err();
/// println!("{}", refused.error());
/// let x = refused.into_inner().reshape(&[2, 2])?;
/// # Ok::<(), ascend_aot::Error>(())
/// ```
pub struct Refused<T>(Box<(Error, T)>);

impl<T> Refused<T> {
    #[cold]
    pub(crate) fn new(error: Error, value: T) -> Self {
        Self(Box::new((error, value)))
    }

    /// Runs `call` on `value`, which comes back beside the result or in the error.
    pub(crate) fn unless<R>(value: T, call: impl FnOnce(&T) -> Result<R>) -> Result<(T, R), Self> {
        match call(&value) {
            Ok(result) => Ok((value, result)),
            Err(error) => Err(Self::new(error, value)),
        }
    }

    /// Why the call failed.
    pub fn error(&self) -> &Error {
        &self.0.0
    }

    /// What the call took.
    pub fn into_inner(self) -> T {
        self.0.1
    }
}

impl<T> From<Refused<T>> for Error {
    fn from(refused: Refused<T>) -> Self {
        refused.0.0
    }
}

impl<T> fmt::Display for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.error(), f)
    }
}

impl<T> fmt::Debug for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.error(), f)
    }
}

impl<T> std::error::Error for Refused<T> {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.error().source()
    }
}
