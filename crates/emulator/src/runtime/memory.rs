//! Allocating and freeing device memory and pinned host memory.

use std::sync::Arc;

use ascend_aot_sys as sys;

use super::Runtime;
use super::failure::{Failure, Outcome};
use super::pinned::Pinned;
use super::state::State;
use crate::machine::Memory;

impl Runtime {
    /// The free and the total bytes of the thread's device.
    pub fn memory_info(&self) -> Outcome<(u64, u64)> {
        let memory = &self.memories[self.current_device()?];
        Ok((memory.capacity() - memory.used(), memory.capacity()))
    }

    pub fn allocate(&self, size: u64) -> Outcome<u64> {
        require_non_zero(size, "the size")?;
        let mut state = self.state.lock();
        let device = state.device()?;
        let address = self.memories[device].allocate(size)?;
        self.track_allocation(&mut state, device, address);
        Ok(address)
    }

    pub(super) fn track_allocation(&self, state: &mut State, device: usize, address: u64) {
        let memory = &self.memories[device];
        if let (Some(checker), Some(allocation)) = (&self.checker, memory.find(address)) {
            checker.allocated(address..address + allocation.padded_size());
        }
        state.allocations.insert(address, device);
        state.peak_device_bytes = state.peak_device_bytes.max(self.device_bytes());
    }

    /// Frees at once, as a card does. Queued work that needs the memory faults when it runs.
    pub fn free(&self, address: u64) -> Outcome {
        require_non_zero(address, "the address")?;
        let mut state = self.state.lock();
        state.context()?;
        let device = state
            .allocations
            .remove(&address)
            .ok_or_else(|| not_allocated(address))?;
        self.release_allocation(device, address)
    }

    pub fn allocate_pinned(&self, size: u64) -> Outcome<u64> {
        require_non_zero(size, "the size")?;
        self.current_device()?;
        let pinned = Pinned::new(size as usize).ok_or_else(|| {
            let message = format!("cannot allocate {size} bytes of pinned host memory");
            Failure::new(sys::ACL_ERROR_RT_MEMORY_ALLOCATION, message)
        })?;
        let address = pinned.address();
        self.state.lock().pinned.insert(address, Arc::new(pinned));
        Ok(address)
    }

    pub fn free_pinned(&self, address: u64) -> Outcome {
        require_non_zero(address, "the address")?;
        let mut state = self.state.lock();
        state.context()?;
        state
            .pinned
            .remove(&address)
            .map(drop)
            .ok_or_else(|| not_allocated(address))
    }

    pub(super) fn device_bytes(&self) -> u64 {
        self.memories.iter().map(Memory::used).sum()
    }

    /// Frees what is left on a device that closes.
    pub(super) fn abandon_allocations(&self, state: &mut State, device: usize) -> Outcome {
        for (address, _) in state
            .allocations
            .extract_if(.., |_, owner| *owner == device)
        {
            state.abandoned_allocations += 1;
            self.release_allocation(device, address)?;
        }
        Ok(())
    }

    pub(super) fn release_allocation(&self, device: usize, address: u64) -> Outcome {
        if let Some(checker) = &self.checker {
            checker.freed(address);
        }
        Ok(self.memories[device].free(address)?)
    }
}

fn require_non_zero(value: u64, what: &str) -> Outcome {
    if value == 0 {
        return Err(Failure::new(
            sys::ACL_ERROR_INVALID_PARAM,
            format!("{what} is zero"),
        ));
    }
    Ok(())
}

fn not_allocated(address: u64) -> Failure {
    let message = format!("no live allocation starts at {address:#x}; was it freed twice?");
    Failure::misuse(sys::ACL_ERROR_RT_PARAM_INVALID, message)
}
