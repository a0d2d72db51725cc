//! A stream, and the rules that make it safe.
//!
//! Whatever work uses is held before the work is enqueued, and let go only after a wait succeeds.

use std::mem;
use std::sync::Arc;

use ascend_aot_sys::Acl;
use parking_lot::{Mutex, MutexGuard};

use super::held::Held;
use super::state::{State, outside_capture};
use crate::device::Device;
use crate::driver::{Handle, call, create};
use crate::error::{Error, Result};
use crate::kernel::Memory;
use crate::memory::{Block, Owner};

/// An ACL stream that we own.
pub(super) struct Lane {
    pub(super) device: Device,
    pub(super) raw: Handle,
    pub(super) owner: Owner,
    /// The allocator reaches it too, when memory runs out.
    pub(super) state: Arc<Mutex<State>>,
}

impl Lane {
    pub(super) fn new(device: &Device) -> Result<Self> {
        let acl = device.session().bind()?;
        // SAFETY: `create` gives a pointer that is valid for the write.
        let raw = create(|out| unsafe { call!(acl, aclrtCreateStream(out)) })?;
        let state = Arc::new(Mutex::new(State::new(device.session(), raw)));
        let (owner, holder) = (Owner::unique(), Arc::downgrade(&state));
        device.pool().register(owner, holder);
        Ok(Self {
            device: device.clone(),
            raw,
            owner,
            state,
        })
    }

    /// Takes the stream for one operation, with its context current.
    pub(super) fn enter(&self) -> Result<Turn<'_>> {
        let mut state = self.state.lock();
        state.check_poison()?;
        let acl = self.device.session().bind()?;
        if state.batch.is_full() && state.may_wait() {
            state.synchronize()?;
        }
        Ok(Turn {
            lane: self,
            acl,
            state,
        })
    }

    /// This may lock and wait for any stream of the device, so the caller has no [`Turn`].
    pub(super) fn allocate(&self, bytes: usize) -> Result<Arc<Block>> {
        drop(self.enter()?);
        let allocated = self.device.pool().allocate(bytes, self.owner);
        let mut state = self.state.lock();
        state.check_poison()?;
        let block = allocated?;
        state.batch.take_on(block.bytes());
        Ok(block)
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
        let state = &mut *self.state.lock();
        if !outside_capture(|| state.close()).unwrap_or(false) {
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
        self.state.synchronize()
    }

    /// Waits if the device does so after every launch. `in_graph` is a replayed launch's number,
    /// and that of its graph's last.
    pub(super) fn after_launch(&mut self, in_graph: Option<(usize, usize)>) -> Result<()> {
        if !self.lane.device.syncs_launches() || self.state.batch.is_capture {
            return Ok(());
        }
        let state = &mut *self.state;
        let waited = outside_capture(|| {
            self.lane.device.session().bind()?;
            state.synchronize()
        });
        match waited.unwrap_or(Err(Error::Capturing)) {
            Err(Error::Fault(fault)) => Err(Error::Fault(fault.in_graph(in_graph))),
            waited => waited,
        }
    }
}
