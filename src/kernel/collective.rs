//! A checked collective, on its way to a queue.

use std::ffi::c_void;
use std::sync::Arc;

use super::Arg;
use crate::driver::{Exchange, Rank};
use crate::element::DType;
use crate::error::Result;

#[derive(Debug)]
pub struct Collective<'a> {
    pub(crate) rank: &'a Arc<Rank>,
    pub(crate) exchange: Exchange,
    /// The elements of one rank's part.
    pub(crate) count: u64,
    pub(crate) dtype: DType,
    /// `None` if it works in place.
    pub(crate) input: Option<Arg<'a>>,
    pub(crate) output: (&'static str, Arg<'a>),
}

impl Collective<'_> {
    /// # Safety
    ///
    /// The rank's context is current, `stream` is of it, and the rank and the tensors stay until
    /// the work has finished.
    pub(crate) unsafe fn enqueue(&self, stream: *mut c_void) -> Result<()> {
        let output = &self.output.1;
        let buffers = [self.input.as_ref().unwrap_or(output), output].map(|arg| arg.field().0);
        // SAFETY: the caller's duty is the same, and the sizes were checked.
        Ok(unsafe {
            self.rank
                .enqueue(self.exchange, buffers, self.count, self.dtype, stream)
        }?)
    }
}
