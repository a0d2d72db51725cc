//! Allocations on the first device whose bytes are the host's.

use std::ops::Range;
use std::ptr::NonNull;

use super::Runtime;
use super::failure::Outcome;

const DEVICE: usize = 0;
const SCANNED_AT_ONCE: usize = 16 << 10;

impl Runtime {
    /// # Safety
    ///
    /// As for [`Emulator::attach`](crate::Emulator::attach).
    pub unsafe fn attach(&self, host: NonNull<u8>, size: u64) -> Outcome<u64> {
        // SAFETY: the caller's duty is the same.
        let address = unsafe { self.memories[DEVICE].attach(host, size) }?;
        self.track_allocation(&mut self.state.lock(), DEVICE, address);
        Ok(address)
    }

    /// Frees it, unless closing the device has.
    pub fn detach(&self, address: u64) {
        if self.state.lock().allocations.remove(&address).is_some() {
            let _ = self.release_allocation(DEVICE, address);
        }
    }

    /// Narrows `unwritten` to the words that still hold `filler`, and gives it to the checker.
    pub fn find_unwritten(&self, address: u64, filler: [u8; 4], unwritten: &mut Vec<Range<usize>>) {
        let memory = &self.memories[DEVICE];
        let (Some(checker), Some(allocation)) = (&self.checker, memory.find(address)) else {
            return;
        };
        let (mut left, mut bytes) = (Vec::<Range<usize>>::new(), [0; SCANNED_AT_ONCE]);
        for run in &*unwritten {
            for start in run.clone().step_by(SCANNED_AT_ONCE) {
                let bytes = &mut bytes[..SCANNED_AT_ONCE.min(run.end - start)];
                if memory.read(address + start as u64, bytes).is_err() {
                    return;
                }
                let (words, tail) = bytes.as_chunks();
                for (index, _) in words
                    .iter()
                    .enumerate()
                    .filter(|&(_, &word)| word == filler)
                {
                    let at = start + index * filler.len();
                    match left.last_mut() {
                        Some(last) if last.end == at => last.end += filler.len(),
                        _ => left.push(at..at + filler.len()),
                    }
                }
                // Part of a word could match by chance, so it only lengthens a run.
                let end = start + bytes.len();
                if let Some(last) = left.last_mut()
                    && last.end + tail.len() == end
                    && filler.starts_with(tail)
                {
                    last.end = end;
                }
            }
        }
        let holes = left
            .iter()
            .map(|run| address + run.start as u64..address + run.end as u64);
        checker.written_except(address..address + allocation.size(), holes);
        *unwritten = left;
    }
}
