//! The objects of CANN's runtime, and their rules.
//!
//! One lock guards the bookkeeping of an emulator. Kernels and copies run outside it, on the
//! thread that waits for them.

mod attach;
mod binary;
mod collective;
mod context;
mod event;
mod execute;
mod failure;
mod graph;
mod launch;
mod memory;
mod non_finite;
mod objects;
mod observers;
mod pinned;
mod schedule;
mod settings;
mod state;
mod stream;
mod task;
mod transfer;
mod usage;
mod witness;

use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

use crate::checker::Checker;
use crate::machine::Memory;
use crate::profiler::{Profile, Profiler};
use state::State;

pub use collective::{Call, Kind};
pub use failure::{Failure, Outcome, catch_panic};
pub use objects::Handle;
pub use settings::{Cann, Settings};
pub use state::CaptureMode;
pub use transfer::{Direction, Source, Transfer};
pub use usage::Usage;
pub use witness::{Witness, witnessed};

/// One process's worth of ACL runtime, with its devices.
pub struct Runtime {
    pub settings: Settings,
    /// Global memory, by device.
    memories: Vec<Memory>,
    checker: Option<Checker>,
    /// By device. Each is held for the whole of a profiled launch.
    profilers: Vec<Mutex<Profiler>>,
    /// While there is one, it profiles every launch instead.
    trial: Mutex<Option<Arc<Mutex<Profiler>>>>,
    state: Mutex<State>,
    /// Signalled when a stream may be able to advance.
    progress: Condvar,
}

impl Runtime {
    pub fn new(settings: Settings) -> Self {
        let memory = |_| Memory::new(settings.memory_bytes());
        Self {
            memories: (0..settings.devices).map(memory).collect(),
            checker: settings
                .check
                .then(|| Checker::new(settings.waivers.clone())),
            profilers: (0..settings.devices)
                .map(|_| Mutex::new(Profiler::new(settings.soc, settings.trace)))
                .collect(),
            trial: Mutex::default(),
            state: Mutex::default(),
            progress: Condvar::new(),
            settings,
        }
    }

    pub fn profile_apart(&self, work: impl FnOnce()) -> Profile {
        let profiler = Arc::new(Mutex::new(Profiler::new(self.settings.soc, false)));
        let outer = self.trial.lock().replace(Arc::clone(&profiler));
        work();
        *self.trial.lock() = outer;
        profiler.lock().take()
    }

    /// Of one device, or of all together.
    pub fn take_profile(&self, device: Option<usize>) -> Profile {
        let chosen = (self.profilers.iter().enumerate())
            .filter(|&(index, _)| device.is_none_or(|device| device == index));
        let profiles = chosen.map(|(_, profiler)| profiler.lock().take());
        profiles
            .reduce(Profile::and)
            .unwrap_or_else(|| Profiler::new(self.settings.soc, false).take())
    }
}
