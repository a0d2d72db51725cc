//! Making an emulator, and steering it from a test.

use std::fmt;
use std::mem;
use std::sync::Arc;

use ascend_aot_sys::{Acl, Soc, aclrtStream};

use crate::acl::EntryPoints;
use crate::checker::Waiver;
use crate::profiler::Profile;
use crate::runtime::{Cann, Handle, Runtime, Settings, Usage};

/// The most devices that one host has.
const MAX_DEVICES: u32 = 64;

/// An emulated ACL runtime with its devices. Clones share it.
///
/// Emulators share nothing with each other, not even a thread's current context, so every test
/// can have its own.
#[derive(Clone)]
pub struct Emulator {
    entry_points: Arc<EntryPoints>,
}

/// The settings for an [`Emulator`].
///
/// ```
/// use ascend_aot_emulator::Emulator;
///
/// let emulator = Emulator::builder().devices(2).memory_bytes(1 << 20).check(true).build();
/// assert!(emulator.usage().is_idle());
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct EmulatorBuilder {
    settings: Settings,
}

impl EmulatorBuilder {
    /// The chip. The default is `Ascend910B4`.
    pub fn soc(mut self, soc: Soc) -> Self {
        self.settings.soc = soc;
        self
    }

    /// How many devices there are, from 1 (the default) to 64. Other counts are clamped.
    pub fn devices(mut self, count: u32) -> Self {
        self.settings.devices = count.clamp(1, MAX_DEVICES);
        self
    }

    /// Each device's memory. The default is the chip's; only pages in use cost host memory.
    pub fn memory_bytes(mut self, bytes: u64) -> Self {
        self.settings.memory_limit = Some(bytes);
        self
    }

    /// The CANN release to act as. The default is 8.5.
    pub fn cann(mut self, cann: Cann) -> Self {
        self.settings.cann = cann;
        self
    }

    /// Whether to look for races, unpaired flags and uninitialised data. A finding is a device
    /// fault: the stream's next sync fails with its description.
    pub fn check(mut self, on: bool) -> Self {
        self.settings.check = on;
        self
    }

    /// Has the checker pass over these findings, besides those of earlier calls.
    pub fn waive(mut self, waiver: Waiver) -> Self {
        self.settings.waivers.push(waiver);
        self
    }

    /// Whether to count and time each launch's work, for [`Emulator::take_profile`]. Launches then
    /// run one at a time.
    pub fn profile(mut self, on: bool) -> Self {
        self.settings.profile = on;
        self
    }

    /// Whether to profile, and also keep the timeline that [`Profile::write_trace`] writes.
    pub fn trace(mut self, on: bool) -> Self {
        self.settings.trace = on;
        self
    }

    /// How many steps one core may take in one block before the kernel is stopped as endless.
    pub fn budget(mut self, steps: u64) -> Self {
        self.settings.budget = Some(steps);
        self
    }

    /// Faults the first launch that stores a NaN or an infinity having read only finite values.
    pub fn stop_on_nan(mut self, on: bool) -> Self {
        self.settings.stop_on_nan = on;
        self
    }

    /// How long a rank waits for others, while nothing runs, before its group fails. The default is
    /// two minutes.
    pub fn collective_timeout(mut self, timeout: std::time::Duration) -> Self {
        self.settings.collective_timeout = timeout;
        self
    }

    /// Makes the emulator.
    pub fn build(self) -> Emulator {
        Emulator {
            entry_points: Arc::new(EntryPoints::new(self.settings)),
        }
    }
}

impl Emulator {
    /// An emulator with one `Ascend910B4`, and the checker and profiler off.
    pub fn new() -> Self {
        Self::builder().build()
    }

    /// Starts from the default settings.
    pub fn builder() -> EmulatorBuilder {
        EmulatorBuilder::default()
    }

    /// This emulator's ACL functions. The table keeps the emulator alive.
    pub fn acl(&self) -> Acl {
        Acl::from_emulator(self.entry_points.clone())
    }

    /// The emulated chip.
    pub fn soc(&self) -> Soc {
        self.entry_points.runtime.settings.soc
    }

    /// Whether the checker is on.
    pub fn checks(&self) -> bool {
        self.entry_points.runtime.settings.check
    }

    /// The profile of the launches that have run since the last call, on any device. It is empty
    /// unless the profiler is on. Synchronise first: a launch that is still queued has not run.
    pub fn take_profile(&self) -> Profile {
        self.entry_points.runtime.take_profile(None)
    }

    /// The same for one device alone.
    pub fn take_profile_of(&self, device: u32) -> Profile {
        self.entry_points
            .runtime
            .take_profile(Some(device as usize))
    }

    /// The profile of the launches that run during `work`, whether or not the profiler is on.
    /// [`take_profile`](Self::take_profile) leaves them out, which suits an autotuner's trials.
    pub fn profile_apart(&self, work: impl FnOnce()) -> Profile {
        self.runtime().profile_apart(work)
    }

    pub(crate) fn runtime(&self) -> &Runtime {
        &self.entry_points.runtime
    }

    /// What is live now.
    pub fn usage(&self) -> Usage {
        self.entry_points.runtime.usage()
    }

    /// The first 100 mistakes that a card might not have reported: double frees, stale handles,
    /// memory freed in flight and the like. They show here even if nobody read their status.
    pub fn misuses(&self) -> Vec<String> {
        self.entry_points.runtime.misuses()
    }

    /// Starts an empty log of ACL calls. `aclGetRecentErrMsg` is never logged.
    pub fn record_calls(&self) {
        self.entry_points.interception.lock().log = Some(Vec::new());
    }

    /// Empties the log, and returns the names in it.
    pub fn take_calls(&self) -> Vec<&'static str> {
        let mut interception = self.entry_points.interception.lock();
        interception.log.as_mut().map(mem::take).unwrap_or_default()
    }

    /// Lets `skipped` ACL calls pass, then fails one with `ACL_ERROR_RT_INTERNAL_ERROR` and no
    /// effect. `aclGetRecentErrMsg` does not count.
    pub fn fail_call(&self, skipped: u64) {
        let mut interception = self.entry_points.interception.lock();
        interception.until_failure = Some(skipped);
        interception.failed = None;
    }

    /// The call that the latest [`Emulator::fail_call`] has failed, if it has come yet.
    pub fn failed_call(&self) -> Option<&'static str> {
        self.entry_points.interception.lock().failed
    }

    /// Lets `skipped` launches pass, then makes one fault on the device instead of running.
    pub fn fault_launch(&self, skipped: u64) {
        self.entry_points.runtime.plant_fault(skipped);
    }

    /// Stops a stream from starting tasks until the result is dropped. Null stands for the default
    /// stream of every context.
    pub fn hold_stream(&self, stream: aclrtStream) -> Hold {
        self.hold(Some(Handle(stream.addr() as u64)))
    }

    /// Stops every stream, those made later too, until the result is dropped.
    pub fn hold_all_streams(&self) -> Hold {
        self.hold(None)
    }

    fn hold(&self, stream: Option<Handle>) -> Hold {
        self.entry_points.runtime.hold(stream);
        Hold {
            emulator: self.clone(),
            stream,
        }
    }
}

impl Default for Emulator {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Emulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Emulator")
            .field(&self.entry_points.runtime.settings)
            .finish()
    }
}

/// Keeps streams from running. Meanwhile a query says "not ready" and a sync blocks, so drop this
/// first or from another thread.
#[derive(Debug)]
#[must_use = "the hold ends when this is dropped"]
pub struct Hold {
    emulator: Emulator,
    stream: Option<Handle>,
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.emulator.entry_points.runtime.release(self.stream);
    }
}
