//! Races within a core, on its own buffers.
//!
//! There is no state for each byte. An access is compared with the few that are not yet known to
//! be complete, so its cost does not depend on its size.

use std::cmp::Reverse;

use super::order::{Operation, Order};
use crate::checker::access::Use;
use crate::checker::region::Region;
use crate::machine::Pipe;

/// A log is never tidied before it has this many entries.
const SHORT_LOG: usize = 256;

/// The accesses to one buffer in one block.
#[derive(Default)]
pub struct OnChipAccesses {
    reads: [Log; Pipe::ALL.len()],
    writes: [Log; Pipe::ALL.len()],
}

/// One pipe's reads or writes, oldest first.
#[derive(Default)]
struct Log {
    entries: Vec<(Region, Operation)>,
    tidy_len: usize,
}

impl OnChipAccesses {
    pub fn clear(&mut self) {
        for log in self.reads.iter_mut().chain(&mut self.writes) {
            log.entries.clear();
            log.tidy_len = 0;
        }
    }

    /// Records an access. Returns an earlier one that it races with, and a byte that both touch.
    pub fn access(
        &mut self,
        order: &Order,
        operation: Operation,
        usage: Use,
        region: Region,
    ) -> Option<(Operation, Use, u64)> {
        let search = |logs: &[Log], earlier_use| {
            let mut open = logs.iter().flat_map(|log| {
                let newest_first = log.entries.iter().rev();
                let others = newest_first.skip_while(|(_, earlier)| *earlier == operation);
                others.take_while(|(_, earlier)| !order.is_before(earlier, &operation))
            });
            open.find_map(|(other, earlier)| {
                Some((*earlier, earlier_use, region.common_byte(other)?))
            })
        };
        let race = search(&self.writes, Use::Write);
        let (race, logs) = match usage {
            Use::Read => (race, &mut self.reads),
            _ => (
                race.or_else(|| search(&self.reads, Use::Read)),
                &mut self.writes,
            ),
        };
        logs[operation.agent.pipe as usize].push(region, operation);
        race
    }
}

impl Log {
    fn push(&mut self, region: Region, operation: Operation) {
        self.entries.push((region, operation));
        if self.entries.len() > 2 * self.tidy_len + SHORT_LOG {
            // Whatever races with an access also races with the pipe's latest one to that region.
            self.entries
                .sort_unstable_by_key(|(region, operation)| (*region, Reverse(operation.number)));
            self.entries.dedup_by_key(|(region, _)| *region);
            self.entries
                .sort_unstable_by_key(|(_, operation)| operation.number);
            self.tidy_len = self.entries.len();
        }
    }
}
