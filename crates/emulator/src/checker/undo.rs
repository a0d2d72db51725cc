//! What a launch has overwritten in global memory, so that it can start again.

use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;

use super::allocations::{Checker, Tracked};
use super::intervals::Intervals;
use super::region::Region;
use crate::machine::{Event, Memory, Space, View};

pub struct Undo<'a> {
    checker: &'a Checker,
    memory: &'a Memory,
    kept: Mutex<Kept>,
}

struct Kept {
    originals: Vec<Original>,
    /// The address and length of each part of `bytes`.
    runs: Vec<(u64, usize)>,
    bytes: Vec<u8>,
}

/// An allocation as the launch found it.
struct Original {
    allocation: Arc<Tracked>,
    undefined: Intervals<()>,
    /// The defined bytes that no store has reached. Undefined ones are not worth keeping.
    untouched: Intervals<()>,
}

impl<'a> Undo<'a> {
    pub fn new(checker: &'a Checker, memory: &'a Memory) -> Self {
        let kept = Kept {
            originals: Vec::new(),
            runs: Vec::new(),
            bytes: mem::take(&mut *checker.undo_buffer.lock()),
        };
        Self {
            checker,
            memory,
            kept: Mutex::new(kept),
        }
    }

    /// Keeps whatever the event is the first to overwrite.
    #[inline]
    pub fn before(&self, event: &Event<'_>) {
        match event {
            Event::ScalarStore(view, _) => self.keep(view),
            Event::Transfer(transfer) => transfer.moves.iter().for_each(|(_, to)| self.keep(to)),
            _ => {}
        }
    }

    pub fn restore(mut self) {
        let kept = self.kept.get_mut();
        let mut rest = &kept.bytes[..];
        for &(address, len) in &kept.runs {
            // Memory that has been freed meanwhile needs nothing back.
            let _ = self.memory.write(address, &rest[..len]);
            rest = &rest[len..];
        }
        for original in kept.originals.drain(..) {
            *original.allocation.undefined.lock() = original.undefined;
        }
    }

    fn keep(&self, view: &View) {
        if view.space != Space::Gm || view.is_empty() {
            return;
        }
        let (kept, address) = (&mut *self.kept.lock(), view.address());
        let holds_view = |original: &Original| original.allocation.range.contains(&address);
        if !kept.originals.iter().any(holds_view) {
            (kept.originals).extend(self.checker.find(address).map(Original::new));
        }
        if let Some(original) = kept.originals.iter().position(holds_view) {
            Region::for_each(view, |region| kept.add(original, self.memory, &region));
        }
    }
}

impl Drop for Undo<'_> {
    fn drop(&mut self) {
        let mut bytes = mem::take(&mut self.kept.get_mut().bytes);
        bytes.clear();
        *self.checker.undo_buffer.lock() = bytes;
    }
}

impl Original {
    fn new(allocation: Arc<Tracked>) -> Self {
        let undefined = allocation.undefined.lock().clone();
        let mut untouched = Intervals::of(allocation.range.clone(), ());
        undefined
            .iter()
            .for_each(|(hole, ())| untouched.remove(hole));
        Self {
            allocation,
            undefined,
            untouched,
        }
    }
}

impl Kept {
    fn add(&mut self, original: usize, memory: &Memory, region: &Region) {
        let untouched = &mut self.originals[original].untouched;
        if !untouched.meets(region.extent()) {
            return;
        }
        for run in region.runs() {
            for (part, ()) in untouched.within(run.clone()) {
                let (start, len) = (self.bytes.len(), (part.end - part.start) as usize);
                self.runs.push((part.start, len));
                self.bytes.resize(start + len, 0);
                let _ = memory.read(part.start, &mut self.bytes[start..]);
            }
            untouched.remove(run);
        }
    }
}
