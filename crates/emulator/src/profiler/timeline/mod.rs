//! Plays recorded blocks on all of a chip's cores at once.
//!
//! Blocks arrive in order, and each goes to the slot that is free first. A slot is the cores that
//! run one block. Blocks meet only in the shared memory, so each runs on its own until its pipes
//! ask for that, and those requests are served in the order of time.

mod block;
mod memory;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use super::chip::Chip;
use super::step::{Recording, Steps};

pub use block::{Activity, Span};
use block::{Block, PipeCycles, Request};
use memory::SharedMemory;
pub use memory::Start;

/// How many slots have their pipes traced. The others would show much the same.
const TRACED_SLOTS: usize = 2;

pub struct Timeline {
    block_cycles: u64,
    memory: SharedMemory,
    running: Vec<Option<Block>>,
    agenda: BinaryHeap<Reverse<(u64, usize, Due)>>,
    submitted: u32,
    /// How many more blocks and spans the outcome may list.
    room: usize,
    outcome: Outcome,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Due {
    Free,
    Memory(Request),
}

/// How a launch went. Times are cycles from its start.
#[derive(Default)]
pub struct Outcome {
    pub end: u64,
    pub slots: Vec<Slot>,
    pub fits_l2: bool,
    /// Blocks or spans were left out for lack of room.
    pub cut: bool,
}

#[derive(Clone, Default)]
pub struct Slot {
    pub busy: PipeCycles,
    pub blocks: Vec<BlockRun>,
    pub spans: Vec<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockRun {
    pub block: u32,
    pub start: u64,
    /// `None` while it runs.
    pub end: Option<u64>,
}

impl Timeline {
    /// The outcome lists the earliest blocks and spans, at most `room` of them.
    pub fn new(chip: &Chip, slots: usize, start: Start, room: usize) -> Self {
        Self {
            block_cycles: chip.block_cycles,
            memory: SharedMemory::new(chip, start),
            running: (0..slots).map(|_| None).collect(),
            agenda: (0..slots)
                .map(|slot| Reverse((chip.launch_cycles, slot, Due::Free)))
                .collect(),
            submitted: 0,
            room,
            outcome: Outcome {
                end: chip.launch_cycles,
                slots: vec![Slot::default(); slots],
                ..Outcome::default()
            },
        }
    }

    /// Plays on until a slot is free, and starts the block there.
    pub fn submit(&mut self, recording: Rc<Recording>, steps: &Steps) {
        let Some((start, slot)) = self.next_free_slot(steps) else {
            return;
        };
        if self.take_room(1) == 1 {
            let run = BlockRun {
                block: self.submitted,
                start,
                end: None,
            };
            self.outcome.slots[slot].blocks.push(run);
        }
        self.submitted += 1;
        // One more than there is room for, which shows that some are left out.
        let span_limit = if slot < TRACED_SLOTS {
            self.room + 1
        } else {
            0
        };
        self.running[slot] = Some(Block::new(recording, start, self.block_cycles, span_limit));
        self.advance(slot, steps);
    }

    pub fn finish(mut self, steps: &Steps) -> Outcome {
        while self.next_free_slot(steps).is_some() {}
        Outcome {
            fits_l2: self.memory.everything_fits(),
            ..self.outcome
        }
    }

    fn next_free_slot(&mut self, steps: &Steps) -> Option<(u64, usize)> {
        loop {
            match self.agenda.pop()?.0 {
                (now, slot, Due::Free) => return Some((now, slot)),
                (_, slot, Due::Memory(request)) => {
                    let block = self.running[slot].as_mut()?;
                    match block.serve(request, steps, &mut self.memory) {
                        Some(next) => self
                            .agenda
                            .push(Reverse((next.at, slot, Due::Memory(next)))),
                        None => self.advance(slot, steps),
                    }
                }
            }
        }
    }

    fn advance(&mut self, slot: usize, steps: &Steps) {
        let ended = self.running[slot].take_if(|block| {
            block.advance(steps, |request| {
                self.agenda
                    .push(Reverse((request.at, slot, Due::Memory(request))));
            });
            !block.awaits_memory()
        });
        let Some((end, busy, spans)) = ended.map(Block::finish) else {
            return;
        };
        self.agenda.push(Reverse((end, slot, Due::Free)));
        self.outcome.end = self.outcome.end.max(end);
        let kept = self.take_room(spans.len());
        let slot = &mut self.outcome.slots[slot];
        slot.spans.extend(&spans[..kept]);
        if let Some(run) = slot.blocks.last_mut() {
            run.end.get_or_insert(end);
        }
        for (total, cycles) in slot
            .busy
            .as_flattened_mut()
            .iter_mut()
            .zip(busy.as_flattened())
        {
            *total += cycles;
        }
    }

    /// How many of `wanted` entries there is room for.
    fn take_room(&mut self, wanted: usize) -> usize {
        let granted = wanted.min(self.room);
        self.room -= granted;
        self.outcome.cut |= granted < wanted;
        granted
    }
}
