//! What a stream remembers: the work since its last wait, and a fault.

use std::cell::Cell;
use std::sync::Arc;
use std::{io, mem, panic, thread};

use ascend_aot_sys::ACL_ERROR_RT_STREAM_SYNC_TIMEOUT;
use parking_lot::Mutex;

use super::held::Held;
use crate::driver::{Handle, Session, call};
use crate::error::{AclError, Error, Fault, Result};
use crate::memory::{Block, Holder};

/// A stream waits by itself once it holds this many things,
const BACKLOG_ITEMS: usize = 1024;
/// or has taken on this much device and pinned memory since its last wait. Older tensors do not
/// count, so large weights cause no waits.
const BACKLOG_BYTES: usize = 256 << 20;

thread_local! {
    /// Whether this thread is capturing a graph, during which ACL lets it wait for no stream.
    pub(super) static CAPTURING: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` where it may wait and copy. A capture forbids that to its own thread alone.
pub(super) fn outside_capture<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    if !CAPTURING.get() {
        return Ok(work());
    }
    thread::scope(|scope| {
        let ended = thread::Builder::new().spawn_scoped(scope, work)?.join();
        Ok(ended.unwrap_or_else(|bug| panic::resume_unwind(bug)))
    })
}

/// The work since the last wait, or that of a graph being captured.
#[derive(Default)]
pub(super) struct Batch {
    pub(super) held: Held,
    /// For workspaces, locks and scratch tensors. Launches on one stream run in turn, so they
    /// share these.
    pub(super) spare: Vec<Arc<Block>>,
    pub(super) is_capture: bool,
    new_bytes: usize,
}

impl Batch {
    /// Counts memory that has come to the stream towards its backlog.
    pub(super) fn take_on(&mut self, bytes: usize) {
        self.new_bytes = self.new_bytes.saturating_add(bytes);
    }

    pub(super) fn is_full(&self) -> bool {
        let items = self.held.len();
        items >= BACKLOG_ITEMS || (items > 0 && self.new_bytes >= BACKLOG_BYTES)
    }
}

pub(super) struct State {
    session: Arc<Session>,
    raw: Handle,
    pub(super) batch: Batch,
    /// The waits that have succeeded.
    pub(super) waits: u64,
    fault: Option<Box<Fault>>,
    /// The allocator's wait met the fault, and the stream's user has yet to hear of it.
    is_unreported: bool,
}

impl State {
    pub(super) fn new(session: &Arc<Session>, raw: Handle) -> Self {
        Self {
            session: Arc::clone(session),
            raw,
            batch: Batch::default(),
            waits: 0,
            fault: None,
            is_unreported: false,
        }
    }

    pub(super) fn check_poison(&mut self) -> Result<()> {
        match self.fault.clone() {
            None => Ok(()),
            Some(fault) if mem::take(&mut self.is_unreported) => Err(Error::Fault(fault)),
            Some(fault) => Err(Error::Poisoned(fault)),
        }
    }

    fn wait(&self) -> Result<(), AclError> {
        let (acl, stream) = (&self.session.acl, self.raw.0);
        // SAFETY: the stream is ours, and is destroyed only with its last batch.
        unsafe {
            match self.batch.held.wait_limit {
                None => call!(acl, aclrtSynchronizeStream(stream)),
                Some(limit) => call!(acl, aclrtSynchronizeStreamWithTimeout(stream, limit)),
            }
        }
    }

    pub(super) fn may_wait(&self) -> bool {
        !self.batch.is_capture && !CAPTURING.get()
    }

    /// ACL reports a fault once and then carries on, so we must remember it.
    pub(super) fn poison(&mut self, cause: AclError) -> Error {
        let kernels = self.batch.held.kernels().iter();
        let fault = Fault::new(
            kernels.map(|kernel| kernel.name().to_owned()).collect(),
            cause,
        );
        self.fault.get_or_insert_with(|| fault.clone());
        Error::Fault(fault)
    }

    /// Waits, and lets go of what the work used. The stream's context is current.
    pub(super) fn synchronize(&mut self) -> Result<()> {
        if !self.may_wait() {
            return Err(Error::Capturing);
        }
        self.wait().map_err(|cause| self.poison(cause))?;
        self.waits += 1;
        self.batch.new_bytes = 0;
        self.batch.held.clear();
        Ok(())
    }

    /// A rank that did not come in time is not waited for again.
    fn has_timed_out(&self) -> bool {
        self.fault
            .as_ref()
            .is_some_and(|fault| is_timeout(fault.cause()))
    }

    /// Destroys the stream if it can be proved idle, and says whether it was.
    pub(super) fn close(&mut self) -> bool {
        if let Err(Error::Fault(fault)) = self.check_poison() {
            self.session.note(Err(fault.cause().clone()));
        }
        let (session, stream) = (&self.session, self.raw.0);
        let wait = || session.bind().and_then(|_| self.wait());
        // A fault is reported once, so a second wait can still prove the stream idle.
        let is_idle = !self.has_timed_out()
            && match wait() {
                Err(cause) if !is_timeout(&cause) => {
                    session.note(Err(cause)) || session.note(wait())
                }
                first => session.note(first),
            };
        if is_idle {
            // SAFETY: it is idle, and nothing uses it once the batch is empty.
            session.note(unsafe { call!(&session.acl, aclrtDestroyStream(stream)) });
            self.batch = Batch::default();
        }
        is_idle
    }
}

fn is_timeout(cause: &AclError) -> bool {
    cause.code() == ACL_ERROR_RT_STREAM_SYNC_TIMEOUT
}

impl Holder for Mutex<State> {
    fn release(&self) {
        let state = &mut *self.lock();
        state.batch.spare.clear();
        if state.batch.held.len() > 0 && !state.has_timed_out() {
            // Whatever stays held shows as a lack of memory.
            drop(outside_capture(|| {
                let was_healthy = state.fault.is_none();
                if state.session.bind().is_ok() && state.synchronize().is_err() {
                    state.is_unreported |= was_healthy && state.fault.is_some();
                }
            }));
        }
    }
}
