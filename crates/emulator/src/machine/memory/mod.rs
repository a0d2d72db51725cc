//! A device's global memory.

mod allocation;
mod shared;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::RwLock;

pub(crate) use allocation::padded;
pub use allocation::{Allocation, POISON};

/// No host address is this high, and no device address is lower.
pub const DEVICE_ADDRESSES_START: u64 = 1 << 57;

/// Addresses are never reused, on any device, so a stale or foreign pointer is always caught.
static NEXT_ADDRESS: AtomicU64 = AtomicU64::new(DEVICE_ADDRESSES_START);

/// No host can map more. A larger request would only use up addresses.
const LARGEST_ALLOCATION: u64 = 1 << 46;

/// Allocations are aligned to this, and at least this far apart.
const SPACING: u64 = 4096;

/// Why a request for device memory failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MemoryError {
    #[error("cannot allocate {requested} bytes of device memory: {available} are free")]
    OutOfMemory { requested: u64, available: u64 },
    #[error("{address:#x} is not the start of an allocation on this device")]
    NotAllocated { address: u64 },
    #[error("{len} bytes at {address:#x} are not within one allocation on this device")]
    OutOfRange { address: u64, len: u64 },
}

/// The global memory of one device. Any thread may use it at any time.
pub struct Memory {
    capacity: u64,
    table: RwLock<Table>,
}

#[derive(Default)]
struct Table {
    allocations: BTreeMap<u64, Arc<Allocation>>,
    used: u64,
}

impl Memory {
    /// A memory that refuses to hold more than `capacity` bytes.
    pub fn new(capacity: u64) -> Self {
        Self {
            capacity,
            table: RwLock::default(),
        }
    }

    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// The bytes that are allocated, padding included.
    pub fn used(&self) -> u64 {
        self.table.read().used
    }

    /// Allocates `len` bytes that read as [`POISON`] and returns their address. They cost host
    /// memory only where they are written.
    ///
    /// # Errors
    ///
    /// If the device or the host has no room.
    pub fn allocate(&self, len: u64) -> Result<u64, MemoryError> {
        self.add(len, |address| Allocation::new(address, len))
    }

    /// As [`Memory::allocate`], with the host's own bytes for contents.
    ///
    /// # Safety
    ///
    /// As for [`Emulator::attach`](crate::Emulator::attach).
    pub(crate) unsafe fn attach(&self, host: NonNull<u8>, len: u64) -> Result<u64, MemoryError> {
        // SAFETY: the caller's duty is the same.
        let bytes = unsafe { shared::Lent::new(host, padded(len) as usize) };
        self.add(len, |address| Allocation::over(address, len, bytes))
    }

    fn add(
        &self,
        len: u64,
        make: impl FnOnce(u64) -> Option<Allocation>,
    ) -> Result<u64, MemoryError> {
        let mut table = self.table.write();
        let available = self.capacity - table.used;
        let no_room = MemoryError::OutOfMemory {
            requested: len,
            available,
        };
        let padded = allocation::padded(len);
        if padded > available.min(LARGEST_ALLOCATION) {
            return Err(no_room);
        }
        let span = padded.next_multiple_of(SPACING) + SPACING;
        let address = NEXT_ADDRESS.fetch_add(span, Ordering::Relaxed);
        let allocation = make(address).ok_or(no_room)?;
        table.allocations.insert(address, Arc::new(allocation));
        table.used += padded;
        Ok(address)
    }

    /// Frees an allocation. A launch that is running keeps its contents alive.
    ///
    /// # Errors
    ///
    /// If no allocation starts at `address`.
    pub fn free(&self, address: u64) -> Result<(), MemoryError> {
        let mut table = self.table.write();
        let freed = table
            .allocations
            .remove(&address)
            .ok_or(MemoryError::NotAllocated { address })?;
        table.used -= freed.padded_size();
        Ok(())
    }

    /// The allocation that `address` lies in, padding included.
    pub fn find(&self, address: u64) -> Option<Arc<Allocation>> {
        let table = self.table.read();
        let (start, allocation) = table.allocations.range(..=address).next_back()?;
        (address - start < allocation.padded_size()).then(|| Arc::clone(allocation))
    }

    /// Copies to the host.
    ///
    /// # Errors
    ///
    /// If the range is not within one allocation, padding excluded.
    pub fn read(&self, address: u64, target: &mut [u8]) -> Result<(), MemoryError> {
        let (allocation, offset) = self.locate(address, target.len() as u64)?;
        allocation.read(offset, target);
        Ok(())
    }

    /// Copies from the host.
    ///
    /// # Errors
    ///
    /// As for [`Memory::read`].
    pub fn write(&self, address: u64, source: &[u8]) -> Result<(), MemoryError> {
        let (allocation, offset) = self.locate(address, source.len() as u64)?;
        allocation.write(offset, source);
        Ok(())
    }

    /// Sets `len` bytes. Where nothing was written before, this costs no host memory.
    ///
    /// # Errors
    ///
    /// As for [`Memory::read`].
    pub fn fill(&self, address: u64, len: u64, value: u8) -> Result<(), MemoryError> {
        let (allocation, offset) = self.locate(address, len)?;
        allocation.fill(offset..offset + len as usize, value);
        Ok(())
    }

    /// Copies `len` bytes to `target` from `source` in `from`, which may be this memory. The
    /// ranges may overlap.
    ///
    /// # Errors
    ///
    /// As for [`Memory::read`], for either range.
    pub fn copy(&self, target: u64, from: &Self, source: u64, len: u64) -> Result<(), MemoryError> {
        const CHUNK: usize = 16 << 10;
        let (reader, read_at) = from.locate(source, len)?;
        let (writer, write_at) = self.locate(target, len)?;
        let (len, mut bytes) = (len as usize, [0; CHUNK]);
        let chunks = len.div_ceil(CHUNK);
        for step in 0..chunks {
            let start = CHUNK
                * if target > source {
                    chunks - 1 - step
                } else {
                    step
                };
            let bytes = &mut bytes[..CHUNK.min(len - start)];
            reader.read(read_at + start, bytes);
            writer.write(write_at + start, bytes);
        }
        Ok(())
    }

    /// The allocation that holds a range, padding excluded, and the range's offset in it.
    ///
    /// # Errors
    ///
    /// If there is none.
    pub fn locate(&self, address: u64, len: u64) -> Result<(Arc<Allocation>, usize), MemoryError> {
        self.find(address)
            .map(|allocation| (address - allocation.address(), allocation))
            .filter(|(offset, allocation)| offset.saturating_add(len) <= allocation.size())
            .map(|(offset, allocation)| (allocation, offset as usize))
            .ok_or(MemoryError::OutOfRange { address, len })
    }
}
