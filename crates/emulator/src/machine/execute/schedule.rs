//! Hands the blocks of a launch to host threads in ascending order, as locks require.

use parking_lot::Mutex;

use crate::machine::fault::Fault;

pub(super) struct Schedule(Mutex<State>);

struct State {
    next: u32,
    /// Blocks from here on do not run: the number of blocks, or else the first that faulted.
    end: u32,
    running: Vec<u32>,
    fault: Option<Fault>,
}

impl Schedule {
    pub fn new(blocks: u32) -> Self {
        Self(Mutex::new(State {
            next: 0,
            end: blocks,
            running: Vec::new(),
            fault: None,
        }))
    }

    /// The next block to run, which must then be passed to [`Schedule::finish`].
    pub fn claim(&self) -> Option<u32> {
        let mut state = self.0.lock();
        let block = state.next;
        (block < state.end).then(|| {
            state.next += 1;
            state.running.push(block);
            block
        })
    }

    pub fn finish(&self, block: u32, outcome: Result<(), Fault>) {
        let mut state = self.0.lock();
        state.running.retain(|&running| running != block);
        // Earlier blocks run on, so the fault that is reported does not depend on timing.
        if let (Err(fault), true) = (outcome, block < state.end) {
            (state.end, state.fault) = (block, Some(fault));
        }
    }

    /// How many blocks no thread has claimed yet.
    pub fn unclaimed(&self) -> u32 {
        let state = self.0.lock();
        state.end.saturating_sub(state.next)
    }

    /// Whether an earlier block has faulted.
    pub fn is_cancelled(&self, block: u32) -> bool {
        block >= self.0.lock().end
    }

    /// Whether every earlier block has finished.
    pub fn is_oldest(&self, block: u32) -> bool {
        self.0
            .lock()
            .running
            .iter()
            .all(|&running| running >= block)
    }

    pub fn into_outcome(self) -> Result<(), Fault> {
        self.0.into_inner().fault.map_or(Ok(()), Err)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::{Core, FaultKind};

    #[test]
    fn the_first_blocks_fault_is_kept_whichever_ends_first() {
        let fault = |block| Fault {
            kind: FaultKind::DivisionByZero,
            kernel: "kernel".into(),
            place: Some((block, Core::Vector0)),
            location: None,
        };
        for order in [[0, 1], [1, 0]] {
            let schedule = Schedule::new(3);
            assert_eq!([schedule.claim(), schedule.claim()], [Some(0), Some(1)]);
            for block in order {
                schedule.finish(block, Err(fault(block)));
            }
            assert_eq!(schedule.claim(), None);
            assert_eq!(schedule.into_outcome(), Err(fault(0)));
        }
    }
}
