//! Kernels and constants that are loaded into the engine's context.

use ascend_aot_sys::ACL_MEM_MALLOC_HUGE_FIRST;

use super::context::Context;
use crate::constants;
use crate::driver::{Module, call, create};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::tensor::{Region, TensorRef, TensorView};

/// Kernels that are loaded into one context. Any number of threads and streams may use them.
///
/// Dropping it unloads them at once, as [`release`](Self::release) does. On a thread with another
/// context it leaks them instead, rather than switch that thread's device.
#[derive(Debug)]
pub struct Prepared {
    context: Context,
    /// Sorted by key.
    kernels: Vec<(Kernel, Module)>,
    constants: Option<TensorView<'static, u8>>,
}

impl Context {
    /// Loads `kernels`, each once. Call it under this context, and before any capture begins.
    ///
    /// # Errors
    ///
    /// If the thread has another context, or a kernel was not compiled for this chip or fails to
    /// load. Nothing stays loaded then.
    pub fn prepare(&self, kernels: impl IntoIterator<Item = Kernel>) -> Result<Prepared> {
        let mut kernels: Vec<_> = kernels.into_iter().collect();
        kernels.sort_unstable_by_key(Kernel::key);
        kernels.dedup_by_key(|kernel| kernel.key());
        self.require_current()?;
        let mut prepared = Prepared {
            context: self.clone(),
            kernels: Vec::with_capacity(kernels.len()),
            constants: None,
        };
        for kernel in kernels {
            let module = Module::load(&self.chip, kernel.variant())?;
            prepared.kernels.push((kernel, module));
        }
        Ok(prepared)
    }
}

impl Prepared {
    /// The context that it was made for.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Unloads the kernels and frees the constants, waiting for nothing. Later launches fail.
    ///
    /// # Errors
    ///
    /// If the thread has another context, in which case nothing is released and the call can be
    /// repeated under the right one; or if the runtime refuses.
    pub fn release(&mut self) -> Result<()> {
        if self.kernels.is_empty() && self.constants.is_none() {
            return Ok(());
        }
        let acl = self.context.require_current()?;
        let mut result = Ok(());
        for (_, mut module) in self.kernels.drain(..) {
            // SAFETY: the context is current, and whoever called `on` vouched for the work's end.
            result = result.and(unsafe { module.unload(acl) });
        }
        if let Some(table) = self.constants.take() {
            // SAFETY: as above, and the allocation is our own.
            result = result.and(unsafe { call!(acl, aclrtFree(table.as_ptr())) });
        }
        Ok(result?)
    }

    /// Puts the table of the `constants` module on the device. The context must be current.
    pub(crate) fn load_constants(&mut self) -> Result<()> {
        if self.constants.is_some() {
            return Ok(());
        }
        let (acl, size) = (&self.context.chip.acl, constants::BYTES);
        let mut region = Region::dense(&[size], 1)?;
        // SAFETY: `create` gives a pointer that is valid for the write.
        let to =
            create(|out| unsafe { call!(acl, aclrtMalloc(out, size, ACL_MEM_MALLOC_HUGE_FIRST)) })?;
        region.address = to.0 as u64;
        self.constants = Some(TensorView::new(region));
        // SAFETY: the allocation is new, and of the current context.
        unsafe { constants::upload(acl, to.0) }
    }

    #[inline]
    pub(super) fn module(&self, kernel: &Kernel) -> Result<&Module> {
        match self
            .kernels
            .binary_search_by_key(&kernel.key(), |(kernel, _)| kernel.key())
        {
            Ok(index) => Ok(&self.kernels[index].1),
            Err(_) => Err(not_prepared(kernel)),
        }
    }

    #[inline]
    pub(super) fn constants(&self) -> Result<&TensorRef<u8>> {
        self.constants
            .as_deref()
            .ok_or_else(|| not_prepared(&"matmul"))
    }
}

#[cold]
fn not_prepared(kernel: &dyn ToString) -> Error {
    Error::NotPrepared {
        kernel: kernel.to_string(),
    }
}

impl Drop for Prepared {
    fn drop(&mut self) {
        let _ = self.release();
    }
}
