//! The memory that one Python process shares with the emulator. Python decides what goes where.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::io;
use std::os::fd::FromRawFd;
use std::ptr::NonNull;

use anyhow::{Context, Result};
use ascend_aot_emulator::{Attached, Emulator};
use memmap2::MmapRaw;
use serde::Deserialize;

use super::interpreter::path_for_others;

/// What `torch.empty` holds. It is a NaN as an f32 and as two f16 or bf16, and unlike the
/// emulator's own all-ones it is no integer that a program is likely to store.
pub const FILLER: [u8; 4] = [0xa5, 0xff, 0xf9, 0xff];

/// Python rounds sizes up to powers of two. Only pages in use cost memory.
const ROOM_PER_DEVICE_BYTE: u64 = 8;

/// One storage of PyTorch's.
#[derive(Clone, Copy, Deserialize)]
pub struct Chunk {
    start: usize,
    len: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("the device has no room for {0} more bytes")]
pub struct OutOfMemory(pub usize);

pub struct Arena {
    /// By their start. They are dropped before the memory that they lie in.
    attached: HashMap<usize, Attached>,
    memory: MmapRaw,
    file: File,
    emulator: Emulator,
}

impl Arena {
    /// # Safety
    ///
    /// No launch runs while the result is dropped.
    pub unsafe fn new(emulator: Emulator) -> io::Result<Self> {
        // SAFETY: the name is a C string.
        let descriptor = unsafe { libc::memfd_create(c"tensors".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: it is open, and nothing else owns it.
        let file = unsafe { File::from_raw_fd(descriptor) };
        file.set_len(emulator.soc().memory_bytes() * ROOM_PER_DEVICE_BYTE)?;
        Ok(Self {
            attached: HashMap::new(),
            memory: MmapRaw::map_raw(&file)?,
            file,
            emulator,
        })
    }

    pub fn path(&self) -> String {
        path_for_others(&self.file)
    }

    /// The chunk's allocation, which its first use makes.
    pub fn allocation(&mut self, Chunk { start, len }: Chunk) -> Result<&mut Attached> {
        let vacant = match self.attached.entry(start) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(vacant) => vacant,
        };
        let fits = start.saturating_add(Attached::room_for(len)) <= self.memory.len();
        let host = NonNull::new(self.memory.as_mut_ptr().wrapping_add(start))
            .filter(|_| fits)
            .context("a tensor lies outside the shared memory")?;
        // SAFETY: the range is mapped until `self` is dropped, and no reference to it is ever made.
        let attached = unsafe { self.emulator.attach(host, len) }.ok_or(OutOfMemory(len))?;
        Ok(vacant.insert(attached))
    }

    /// Tells the checker what PyTorch has written since it was last told.
    pub fn note_host_writes(&mut self, Chunk { start, .. }: Chunk) {
        if let Some(attached) = self.attached.get_mut(&start) {
            attached.written_except(FILLER);
        }
    }

    pub fn release(&mut self, start: usize) {
        self.attached.remove(&start);
    }
}
