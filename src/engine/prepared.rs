//! Kernels and constants that are loaded into the engine's context.

use ascend_aot_sys::ACL_MEM_MALLOC_HUGE_FIRST;

use super::context::Context;
use crate::driver::{Handle, Module, call, create};
use crate::error::{Error, Result};
use crate::kernel::{Kernel, Table};

/// Kernels and constants that are loaded into one context. Any number of threads and streams may
/// use them.
///
/// Dropping it unloads them at once, as [`release`](Self::release) does. On a thread with another
/// context it leaks them instead, rather than switch that thread's device.
#[derive(Debug)]
pub struct Prepared {
    context: Context,
    /// Sorted by key.
    kernels: Vec<(Kernel, Module)>,
    /// Each constant's key and allocation.
    constants: Vec<(usize, Handle)>,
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
            constants: Vec::new(),
        };
        for kernel in kernels {
            let module = Module::load(&self.chip, kernel.variant(), kernel.sources())?;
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

    /// Takes over the kernels and constants of `other`, which is left empty, so that one queue
    /// runs both. It calls no ACL function, and graphs captured with either stay valid.
    ///
    /// # Errors
    ///
    /// If `other` is of another ACL context. Both are then unchanged.
    pub fn merge(&mut self, other: &mut Self) -> Result<()> {
        if self.context.chip.context != other.context.chip.context {
            let (expected, found) = ("prepared under the same ACL context", "of another");
            return Err(Error::invalid("other", expected, found));
        }
        // What both hold stays loaded twice, since work in flight may use either copy.
        self.kernels.append(&mut other.kernels);
        self.kernels.sort_by_key(|(kernel, _)| kernel.key());
        self.constants.append(&mut other.constants);
        Ok(())
    }

    /// Unloads the kernels and frees the constants, waiting for nothing. Later launches fail.
    ///
    /// # Errors
    ///
    /// If the thread has another context, in which case nothing is released and the call can be
    /// repeated under the right one; or if the runtime refuses.
    pub fn release(&mut self) -> Result<()> {
        if self.kernels.is_empty() && self.constants.is_empty() {
            return Ok(());
        }
        let acl = self.context.require_current()?;
        let mut result = Ok(());
        for (_, mut module) in self.kernels.drain(..) {
            // SAFETY: the context is current, and whoever called `on` vouched for the work's end.
            result = result.and(unsafe { module.unload(acl) });
        }
        for (_, memory) in self.constants.drain(..) {
            // SAFETY: as above, and the allocation is our own.
            result = result.and(unsafe { call!(acl, aclrtFree(memory.0)) });
        }
        Ok(result?)
    }

    /// The context must be current.
    pub(super) fn load_constant(&mut self, table: Table) -> Result<()> {
        let (acl, size) = (&self.context.chip.acl, table.bytes.len());
        // SAFETY: `create` gives a pointer that is valid for the write.
        let to =
            create(|out| unsafe { call!(acl, aclrtMalloc(out, size, ACL_MEM_MALLOC_HUGE_FIRST)) })?;
        self.constants.push((table.key(), to));
        // SAFETY: the allocation is new, and of the current context.
        unsafe { table.upload(acl, to.0) }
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
    pub(super) fn constant(&self, table: Table) -> Result<u64> {
        match self.constants.iter().find(|(key, _)| *key == table.key()) {
            Some((_, memory)) => Ok(memory.0 as u64),
            None => Err(not_prepared(&table.name)),
        }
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
