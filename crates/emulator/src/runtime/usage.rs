//! What tests can see of an emulator's state.

use super::Runtime;
use super::failure::Failure;
use super::state::Stream;

/// What is live in an emulator, over all its devices. An object that was never released stays
/// counted after its context or device has gone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// `aclInit` calls that are not yet finalised.
    pub init_count: u64,
    /// The devices that have a context, in order.
    pub open_devices: Vec<u32>,
    /// Contexts, each device's default one included.
    pub contexts: usize,
    /// Streams, without each context's default one.
    pub streams: usize,
    /// Events.
    pub events: usize,
    /// Graphs, those being captured included.
    pub graphs: usize,
    /// Loaded binaries.
    pub binaries: usize,
    /// Allocations of device memory.
    pub allocations: usize,
    /// The device memory in use, with the padding that ACL adds.
    pub device_bytes: u64,
    /// The most that `device_bytes` has been.
    pub peak_device_bytes: u64,
    /// Allocations of pinned host memory.
    pub pinned_buffers: usize,
    /// Tasks that streams have not finished.
    pub queued_tasks: usize,
    /// Launch calls accepted so far. A graph's replays do not add to it.
    pub launches: u64,
}

impl Usage {
    /// Whether everything has been released, initialisation included.
    pub fn is_idle(&self) -> bool {
        let Self {
            peak_device_bytes,
            launches,
            ..
        } = *self;
        *self
            == Self {
                peak_device_bytes,
                launches,
                ..Self::default()
            }
    }
}

impl Runtime {
    pub fn usage(&self) -> Usage {
        let state = self.state.lock();
        let contexts = state.contexts.values().len();
        let is_open = |&device: &u32| state.contexts.values().any(|c| c.device == device as usize);
        Usage {
            init_count: state.init_count,
            open_devices: (0..self.settings.devices).filter(is_open).collect(),
            contexts,
            streams: state.streams.values().len() - contexts + state.abandoned_streams,
            events: state.events.values().len(),
            graphs: state.graphs.values().len(),
            binaries: state.binaries.values().len(),
            allocations: state.allocations.len() + state.abandoned_allocations,
            device_bytes: self.device_bytes(),
            peak_device_bytes: state.peak_device_bytes,
            pinned_buffers: state.pinned.len(),
            queued_tasks: state.streams.values().map(Stream::backlog).sum(),
            launches: state.launches,
        }
    }

    pub fn note(&self, failure: &Failure) {
        self.state.lock().note(failure);
    }

    pub fn misuses(&self) -> Vec<String> {
        self.state.lock().misuses.clone()
    }
}
