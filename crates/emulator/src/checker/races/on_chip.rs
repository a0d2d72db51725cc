//! Races within a core, on its own buffers.
//!
//! There is no state for each byte. An access is compared with the few that are not yet known to
//! be complete, so its cost does not depend on its size.

use std::cmp::Reverse;
use std::ops::Range;

use super::layers::Layers;
use super::order::{Operation, Order};
use crate::checker::access::{Agent, Use};
use crate::checker::region::Region;

/// A log is never tidied before it has this many entries.
const SHORT_LOG: usize = 256;

/// The accesses to one buffer in one block.
#[derive(Default)]
pub struct OnChipAccesses {
    logs: Layers<(Agent, Use), Log>,
}

/// One pipe's accesses of one kind, oldest first.
struct Log {
    entries: Vec<(Region, Operation)>,
    /// Holds every entry's bytes.
    extent: Range<u64>,
    tidy_len: usize,
}

impl OnChipAccesses {
    pub fn clear(&mut self) {
        for (_, log) in &mut self.logs.0 {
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
        let mut rivals =
            (self.logs.0.iter()).filter(|((_, other), _)| usage.conflicts_with(*other));
        let race = rivals.find_map(|(key, log)| log.race(*key, order, &operation, usage, &region));
        let own = self.logs.layer((operation.agent, usage), || Log {
            entries: Vec::new(),
            extent: region.extent(),
            tidy_len: 0,
        });
        own.push(region, operation);
        race
    }
}

/// The compiler turns some operations into a loop of one call, with no barrier. It trusts the
/// library to order its own use of the scratch buffer, and the pipe to read a row before a later
/// pass narrows another row into the same place.
fn is_ordered_in_a_loop(earlier: Use, later: Use) -> bool {
    matches!(
        (earlier, later),
        (Use::Scratch, Use::Scratch) | (Use::Read, Use::Write)
    )
}

impl Log {
    fn race(
        &self,
        (logged_agent, logged_use): (Agent, Use),
        order: &Order,
        operation: &Operation,
        usage: Use,
        region: &Region,
    ) -> Option<(Operation, Use, u64)> {
        if region.end <= self.extent.start || self.extent.end <= region.start {
            return None;
        }
        let complete = order.complete(logged_agent, operation.agent);
        for (other, earlier) in self.entries.iter().rev() {
            if earlier.number <= complete {
                break;
            }
            if let Some(byte) = region.common_byte(other)
                && earlier != operation
                && !(earlier.origin == operation.origin && is_ordered_in_a_loop(logged_use, usage))
            {
                return Some((*earlier, logged_use, byte));
            }
        }
        None
    }

    fn push(&mut self, region: Region, operation: Operation) {
        self.extent = self.extent.start.min(region.start)..self.extent.end.max(region.end);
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checker::access::Origin;
    use crate::machine::{Core, Element, Pipe, Space, View};

    /// Whether two uses of one place by these instructions race, with no barrier between them.
    fn races(uses: [(u32, Use); 2]) -> bool {
        let (mut order, mut accesses) = (Order::default(), OnChipAccesses::default());
        let view = View::new(Space::Ub, Element::F32, 0).with_axes(&[(8, 1)]);
        let mut found = false;
        for (instruction, usage) in uses {
            let origin = Origin {
                instruction,
                parameter: None,
            };
            let operation = order.issue(Agent::new(Core::Vector0, Pipe::V), origin);
            Region::for_each(&view, |region| {
                found |= accesses.access(&order, operation, usage, region).is_some();
            });
        }
        found
    }

    #[test]
    fn a_looped_call_may_overwrite_what_it_read_but_not_use_what_it_wrote() {
        assert!(!races([(0, Use::Read), (0, Use::Write)]));
        assert!(races([(0, Use::Read), (1, Use::Write)]));
        assert!(races([(0, Use::Write), (0, Use::Read)]));
        assert!(races([(0, Use::Write), (0, Use::Write)]));
    }
}
