//! The objects of CANN's runtime, and their rules.
//!
//! One lock guards the bookkeeping of an emulator. Kernels and copies run outside it, on the
//! thread that waits for them.

mod binary;
mod context;
mod event;
mod execute;
mod failure;
mod graph;
mod launch;
mod memory;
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

use parking_lot::{Condvar, Mutex};

use crate::checker::Checker;
use crate::machine::Memory;
use crate::profiler::{Profile, Profiler};
use state::State;

pub use failure::{Failure, Outcome, catch_panic};
pub use objects::Handle;
pub use settings::{Cann, Settings};
pub use state::CaptureMode;
pub use transfer::{Direction, Source, Transfer};
pub use usage::Usage;

/// One process's worth of ACL runtime, with its devices.
pub struct Runtime {
    pub settings: Settings,
    /// Global memory, by device.
    memories: Vec<Memory>,
    checker: Option<Checker>,
    /// Held for the whole of a profiled launch.
    profiler: Mutex<Profiler>,
    state: Mutex<State>,
    /// Signalled when a stream may be able to advance.
    progress: Condvar,
}

impl Runtime {
    pub fn new(settings: Settings) -> Self {
        let memory = |_| Memory::new(settings.memory_bytes());
        Self {
            memories: (0..settings.devices).map(memory).collect(),
            checker: settings.check.then(Checker::default),
            profiler: Mutex::new(Profiler::new(settings.soc, settings.trace)),
            state: Mutex::default(),
            progress: Condvar::new(),
            settings,
        }
    }

    pub fn take_profile(&self) -> Profile {
        self.profiler.lock().take()
    }
}
