//! A stream's state, and the rules that make it safe.
//!
//! Whatever work uses is held before the work is enqueued, and let go only after a wait succeeds.

use std::cell::Cell;
use std::mem;
use std::sync::Arc;

use ascend_aot_sys::Acl;
use parking_lot::{Mutex, MutexGuard};

use super::held::Held;
use crate::device::Device;
use crate::driver::{Handle, call, create};
use crate::error::{AclError, Error, Fault, Result};
use crate::kernel::Memory;
use crate::memory::{Block, Owner};

/// A stream waits by itself once it holds this many things,
const BACKLOG_ITEMS: usize = 1024;
/// or has taken on this much memory since its last wait. Older tensors do not count, so large
/// weights cause no waits.
const BACKLOG_BYTES: usize = 256 << 20;

thread_local! {
    /// Whether this thread is capturing a graph, during which ACL lets it wait for no stream.
    pub(super) static CAPTURING: Cell<bool> = const { Cell::new(false) };
}

/// The work since the last wait, or that of a graph being captured.
#[derive(Default)]
pub(super) struct Batch {
    pub(super) held: Held,
    /// Workspace and locks. Launches on one stream run in turn, so they share it.
    pub(super) scratch: Option<Arc<Block>>,
    pub(super) is_capture: bool,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) batch: Batch,
    /// The waits that have succeeded.
    pub(super) waits: u64,
    new_bytes: usize,
    fault: Option<Box<Fault>>,
}

impl State {
    pub(super) fn check_poison(&self) -> Result<()> {
        self.fault
            .clone()
            .map_or(Ok(()), |fault| Err(Error::Poisoned(fault)))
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
}

/// An ACL stream that we own.
pub(super) struct Lane {
    pub(super) device: Device,
    pub(super) raw: Handle,
    pub(super) owner: Owner,
    pub(super) state: Mutex<State>,
}

impl Lane {
    pub(super) fn new(device: &Device) -> Result<Self> {
        let acl = device.session().bind()?;
        Ok(Self {
            // SAFETY: `create` gives a pointer that is valid for the write.
            raw: create(|out| unsafe { call!(acl, aclrtCreateStream(out)) })?,
            device: device.clone(),
            owner: Owner::unique(),
            state: Mutex::default(),
        })
    }

    /// Takes the stream for one operation, with its context current.
    pub(super) fn enter(&self) -> Result<Turn<'_>> {
        let state = self.state.lock();
        state.check_poison()?;
        let acl = self.device.session().bind()?;
        let mut turn = Turn {
            lane: self,
            acl,
            state,
        };
        if turn.state.batch.held.len() >= BACKLOG_ITEMS || turn.state.new_bytes >= BACKLOG_BYTES {
            turn.release_backlog()?;
        }
        Ok(turn)
    }

    /// Whether this stream may use `block`.
    pub(super) fn admits(&self, block: &Block, written: bool) -> bool {
        match block.owner() {
            Owner::SHARED => !written && Arc::ptr_eq(block.session(), self.device.session()),
            owner => owner == self.owner,
        }
    }

    /// The block behind an argument, if this stream may use it.
    pub(super) fn admit<'m>(
        &self,
        name: &str,
        memory: Memory<'m>,
        written: bool,
    ) -> Result<Option<&'m Arc<Block>>> {
        match memory {
            Memory::None => Ok(None),
            Memory::Ours(block) if self.admits(block, written) => Ok(Some(block)),
            Memory::Ours(_) => Err(Error::WrongStream {
                name: name.to_owned(),
            }),
            Memory::Engine => Err(Error::invalid(
                name,
                "a tensor of this stream",
                "a raw pointer, which only the engine layer takes",
            )),
        }
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        let (session, stream, state) = (self.device.session(), self.raw.0, self.state.get_mut());
        // SAFETY: the stream is ours.
        let wait = || unsafe { call!(session.bind()?, aclrtSynchronizeStream(stream)) };
        // A fault is reported once, so a second wait can still prove the stream idle.
        if state.may_wait() && (session.note(wait()) || session.note(wait())) {
            // SAFETY: it is idle, and nothing else refers to it.
            session.note(unsafe { call!(&session.acl, aclrtDestroyStream(stream)) });
        } else {
            // The device may still be using these, and closing it would free them too.
            mem::forget((mem::take(&mut state.batch), self.device.clone()));
        }
    }
}

/// Exclusive use of a healthy stream.
pub(super) struct Turn<'a> {
    pub(super) lane: &'a Lane,
    pub(super) acl: &'a Acl,
    pub(super) state: MutexGuard<'a, State>,
}

impl Turn<'_> {
    pub(super) fn held(&mut self) -> &mut Held {
        &mut self.state.batch.held
    }

    /// Keeps an argument's memory until the next wait, if this stream may use it.
    pub(super) fn hold(&mut self, name: &str, memory: Memory<'_>, written: bool) -> Result<()> {
        if let Some(block) = self.lane.admit(name, memory, written)? {
            self.held().add_block(block, written);
        }
        Ok(())
    }

    pub(super) fn synchronize(&mut self) -> Result<()> {
        if !self.state.may_wait() {
            return Err(Error::Capturing);
        }
        // SAFETY: the stream is ours.
        let waited = unsafe { call!(self.acl, aclrtSynchronizeStream(self.lane.raw.0)) };
        waited.map_err(|cause| self.state.poison(cause))?;
        self.state.waits += 1;
        self.state.new_bytes = 0;
        self.held().clear();
        Ok(())
    }

    /// Waits if that can free anything, and says whether it did.
    fn release_backlog(&mut self) -> Result<bool> {
        let can = self.state.may_wait() && self.held().len() > 0;
        if can {
            self.synchronize()?;
        }
        Ok(can)
    }

    /// Counts memory that has come to this stream towards its backlog.
    pub(super) fn adopt(&mut self, block: &Block) {
        block.set_owner(self.lane.owner);
        self.state.new_bytes = self.state.new_bytes.saturating_add(block.bytes());
    }

    /// This may wait, which lets go of all that is held: allocate first, then hold.
    pub(super) fn allocate(&mut self, bytes: usize) -> Result<Arc<Block>> {
        let pool = self.lane.device.pool();
        let block = match pool.allocate(bytes, Owner::NOBODY) {
            Err(error) if error.is_out_of_memory() && self.release_backlog()? => {
                pool.allocate(bytes, Owner::NOBODY)
            }
            result => result,
        }?;
        self.adopt(&block);
        Ok(block)
    }
}
