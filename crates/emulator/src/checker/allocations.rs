//! What the checker knows about each allocation from one task to the next.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use super::access::{Finding, Origin, Use};
use super::intervals::Intervals;
use super::streams::{Footprint, History, Stamp, Visitor};
use super::waiver::Waiver;

/// Follows the global memory of all of an emulator's devices.
pub struct Checker {
    pub(super) waivers: Vec<Waiver>,
    /// Where a launch keeps what it overwrites. New pages would cost more than the checks.
    pub(super) undo_buffer: Mutex<Vec<u8>>,
    allocations: RwLock<BTreeMap<u64, Arc<Tracked>>>,
}

pub struct Tracked {
    /// With the padding, which is never initialised.
    pub range: Range<u64>,
    pub undefined: Mutex<Intervals<()>>,
    pub history: Mutex<History>,
}

impl Checker {
    pub fn new(waivers: Vec<Waiver>) -> Self {
        Self {
            waivers,
            undo_buffer: Mutex::default(),
            allocations: RwLock::default(),
        }
    }

    pub fn allocated(&self, range: Range<u64>) {
        let undefined = Mutex::new(Intervals::of(range.clone(), ()));
        let tracked = Tracked {
            range,
            undefined,
            history: Mutex::default(),
        };
        self.allocations
            .write()
            .insert(tracked.range.start, Arc::new(tracked));
    }

    pub fn freed(&self, address: u64) {
        self.allocations.write().remove(&address);
    }

    /// Takes note that the host has written `range` in place, but for `holes`.
    pub fn written_except(&self, range: Range<u64>, holes: impl Iterator<Item = Range<u64>>) {
        if let Some(tracked) = self.find(range.start) {
            let mut undefined = tracked.undefined.lock();
            undefined.remove(range);
            holes.for_each(|hole| undefined.set(hole, ()));
        }
    }

    /// Follows a copy or a memset. Either end is `None` unless it is on a device. Whatever comes
    /// from the host counts as initialised.
    pub fn transfer(
        &self,
        stamp: &Stamp,
        to: Option<u64>,
        from: Option<u64>,
        size: u64,
    ) -> Result<(), Finding> {
        let end = |address: Option<u64>| Some((self.find(address?)?, address?..address? + size));
        let visit = |tracked: &Tracked, usage, range| {
            let footprint = Footprint {
                usage,
                bytes: Intervals::of(range, Origin::default()),
            };
            tracked
                .history
                .lock()
                .visit(stamp, &Visitor::Transfer, footprint)
        };
        let (mut outcome, mut holes) = (Ok(()), Vec::new());
        if let Some((source, range)) = end(from) {
            let relative =
                |(hole, ()): (Range<u64>, ())| hole.start - range.start..hole.end - range.start;
            holes.extend(source.undefined.lock().within(range.clone()).map(relative));
            outcome = visit(&source, Use::Read, range);
        }
        if let Some((target, range)) = end(to) {
            let mut undefined = target.undefined.lock();
            undefined.remove(range.clone());
            for hole in holes {
                undefined.set(range.start + hole.start..range.start + hole.end, ());
            }
            outcome = outcome.and(visit(&target, Use::Write, range));
        }
        outcome
    }

    pub(super) fn find(&self, address: u64) -> Option<Arc<Tracked>> {
        let allocations = self.allocations.read();
        let (_, tracked) = allocations.range(..=address).next_back()?;
        tracked
            .range
            .contains(&address)
            .then(|| Arc::clone(tracked))
    }
}
