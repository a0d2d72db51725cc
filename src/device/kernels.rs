//! The kernels that a device has loaded.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::driver::{Module, Session};
use crate::error::Result;
use crate::kernel::{Kernel, KernelId};

/// A module that is unloaded when neither the device nor a stream or graph holds it.
#[derive(Debug)]
pub(crate) struct LoadedKernel {
    session: Arc<Session>,
    module: Module,
    #[cfg(feature = "emulator")]
    symbol: String,
}

impl Deref for LoadedKernel {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.module
    }
}

impl Drop for LoadedKernel {
    fn drop(&mut self) {
        // SAFETY: `release` binds the context, and no work holds the kernel any more.
        self.session
            .release(|acl| unsafe { self.module.unload(acl) });
    }
}

#[derive(Debug, Default)]
pub(super) struct Kernels(Mutex<HashMap<usize, (KernelId, Arc<LoadedKernel>)>>);

impl Kernels {
    /// The name of the loaded variant that has this symbol.
    #[cfg(feature = "emulator")]
    pub(super) fn variant_of(&self, symbol: &str) -> Option<String> {
        let by_key = self.0.lock();
        let loaded = by_key.values().find(|(_, loaded)| loaded.symbol == symbol);
        loaded.map(|(_, loaded)| loaded.name().to_owned())
    }

    pub(super) fn load(
        &self,
        session: &Arc<Session>,
        kernel: &Kernel,
    ) -> Result<Arc<LoadedKernel>> {
        let mut by_key = self.0.lock();
        if let Some((_, loaded)) = by_key.get(&kernel.key()) {
            return Ok(Arc::clone(loaded));
        }
        // A program that opens bundle after bundle would otherwise fill the device with code.
        by_key.retain(|_, (id, _)| id.is_alive());
        session.bind()?;
        let loaded = Arc::new(LoadedKernel {
            module: Module::load(session, kernel.variant(), kernel.sources())?,
            session: Arc::clone(session),
            #[cfg(feature = "emulator")]
            symbol: kernel.symbol().to_owned(),
        });
        by_key.insert(kernel.key(), (kernel.id(), Arc::clone(&loaded)));
        Ok(loaded)
    }
}
