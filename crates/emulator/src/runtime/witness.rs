//! Letting the library see a device's memory just before and after a kernel runs, which no ACL
//! call can do inside a graph.

use std::cell::RefCell;
use std::sync::Arc;

use super::Runtime;
use super::failure::{Failure, Outcome};
use super::task::KernelLaunch;
use crate::machine::{Memory, Purpose};

/// Is told of each launch of a kernel, when its turn comes.
pub trait Witness: Send + Sync {
    /// Calls `run` once, which returns the launch's fault if it had one. `values` are the
    /// arguments without the hidden ones, and then the grid.
    ///
    /// # Errors
    ///
    /// A message, with which the launch then fails.
    fn attend(
        &self,
        values: &[u64],
        memory: &Memory,
        run: &mut dyn FnMut() -> Option<String>,
    ) -> Result<(), String>;
}

thread_local! {
    static FOR_NEXT_BINARY: RefCell<Option<Arc<dyn Witness>>> = const { RefCell::new(None) };
}

/// Gives `witness` to the binary that `load` loads through an emulator's ACL functions.
pub fn witnessed<T>(witness: Arc<dyn Witness>, load: impl FnOnce() -> T) -> T {
    FOR_NEXT_BINARY.set(Some(witness));
    let loaded = load();
    FOR_NEXT_BINARY.set(None);
    loaded
}

pub(super) fn for_this_binary() -> Option<Arc<dyn Witness>> {
    FOR_NEXT_BINARY.with_borrow(Clone::clone)
}

impl Runtime {
    pub(super) fn with_witness(&self, launch: &KernelLaunch, run: impl Fn() -> Outcome) -> Outcome {
        let Some(witness) = &launch.witness else {
            return run();
        };
        let parameters = launch.kernel.parameters().iter().enumerate();
        let values: Vec<_> = parameters
            .filter(|(_, parameter)| matches!(parameter.purpose, Purpose::Argument(_)))
            .filter_map(|(index, _)| launch.kernel.argument_bits(index, &launch.arguments))
            .collect();
        let mut outcome = Ok(());
        let attended = witness.attend(&values, &self.memories[launch.device], &mut || {
            outcome = run();
            outcome.as_ref().err().map(|fault| fault.message.clone())
        });
        outcome.and(attended.map_err(Failure::invalid))
    }
}
