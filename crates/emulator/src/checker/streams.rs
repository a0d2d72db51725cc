//! Races between streams, and between a stream and the host.
//!
//! The order that counts is the one that the host asked for, through events and syncs, and not the
//! one in which the emulator happens to run the tasks.

use std::sync::Arc;

use super::access::{Finding, Names, Origin, Use};
use super::intervals::Intervals;

/// How many footprints an allocation remembers. Forgetting can hide a race, but never invent one.
const REMEMBERED: usize = 64;

/// The lane of blocking copies. All host threads share it.
const HOST: usize = 0;

/// A task's place among all tasks.
#[derive(Clone, Debug, Default)]
pub struct Stamp {
    lane: usize,
    /// For each lane, how many of its tasks are complete when this one is.
    counts: Vec<u64>,
}

impl Stamp {
    fn count(&self, lane: usize) -> u64 {
        self.counts.get(lane).copied().unwrap_or(0)
    }

    /// Whether whatever has the stamp `later` is ordered after this.
    pub fn is_before(&self, later: &Self) -> bool {
        self.count(self.lane) <= later.count(self.lane)
    }

    pub fn join(&mut self, other: &Self) {
        self.counts
            .resize(self.counts.len().max(other.counts.len()), 0);
        for (own, &other) in self.counts.iter_mut().zip(&other.counts) {
            *own = other.max(*own);
        }
    }

    fn tick(&mut self) -> Self {
        self.counts.resize(self.counts.len().max(self.lane + 1), 0);
        self.counts[self.lane] += 1;
        self.clone()
    }
}

/// Stamps tasks as they are submitted. A stream is represented by the stamp of its latest task.
#[derive(Default)]
pub struct Timelines {
    /// What the host has seen complete.
    host: Stamp,
    lanes: usize,
    /// The lanes of destroyed streams. Using them again keeps stamps short.
    free_lanes: Vec<usize>,
}

impl Timelines {
    pub fn open(&mut self) -> Stamp {
        let lane = self.free_lanes.pop().unwrap_or_else(|| {
            self.lanes += 1;
            HOST + self.lanes
        });
        Stamp {
            lane,
            counts: Vec::new(),
        }
    }

    /// Ends a stream that has finished its work.
    pub fn close(&mut self, stream: &Stamp) {
        self.observe(stream);
        self.free_lanes.push(stream.lane);
    }

    /// Stamps a stream's next task, which may wait for another.
    pub fn submit(&self, stream: &mut Stamp, awaited: Option<&Stamp>) -> Stamp {
        stream.join(&self.host);
        awaited.into_iter().for_each(|awaited| stream.join(awaited));
        stream.tick()
    }

    /// Stamps work that the host does itself.
    pub fn perform(&mut self) -> Stamp {
        self.host.tick()
    }

    /// The host has learnt that a task is complete.
    pub fn observe(&mut self, task: &Stamp) {
        self.host.join(task);
    }
}

/// The bytes of one allocation that a task used in one way.
pub struct Footprint {
    pub usage: Use,
    pub bytes: Intervals<Origin>,
}

/// A task, as far as a report needs it.
#[derive(Clone)]
pub enum Visitor {
    Kernel(Arc<Names>),
    Transfer,
}

/// The recent tasks that used one allocation.
#[derive(Default)]
pub struct History {
    visits: Vec<Visit>,
}

struct Visit {
    lane: usize,
    count: u64,
    visitor: Visitor,
    footprint: Footprint,
}

impl History {
    /// Adds a task's footprint, and fails if it races with an earlier one.
    pub fn visit(
        &mut self,
        stamp: &Stamp,
        visitor: &Visitor,
        footprint: Footprint,
    ) -> Result<(), Finding> {
        let (lane, count) = (stamp.lane, stamp.count(stamp.lane));
        let new = Visit {
            lane,
            count,
            visitor: visitor.clone(),
            footprint,
        };
        let is_before = |old: &Visit| old.count <= stamp.count(old.lane);
        let race = self
            .visits
            .iter()
            .filter(|old| !is_before(old))
            .find_map(|old| race(old, &new));
        self.visits
            .retain(|old| !(is_before(old) && new.footprint.stands_for(&old.footprint)));
        if self.visits.len() == REMEMBERED {
            self.visits.remove(0);
        }
        self.visits.push(new);
        race.map_or(Ok(()), Err)
    }
}

impl Footprint {
    /// Whether everything that conflicts with `other` conflicts with this too.
    fn stands_for(&self, other: &Self) -> bool {
        (self.usage == Use::Write || self.usage == other.usage)
            && other
                .bytes
                .iter()
                .all(|(range, _)| self.bytes.covers(range))
    }
}

fn race(old: &Visit, new: &Visit) -> Option<Finding> {
    if !new.footprint.usage.conflicts_with(old.footprint.usage) {
        return None;
    }
    let (address, old_origin, new_origin) =
        new.footprint.bytes.iter().find_map(|(range, origin)| {
            let (common, old_origin) = old.footprint.bytes.within(range).next()?;
            Some((common.start, old_origin, origin))
        })?;
    let (new_text, old_text) = (
        new.describe(new_origin, address),
        old.describe(old_origin, address),
    );
    let (parties, fix) = if old.lane == HOST || new.lane == HOST {
        (
            "a stream and the host",
            "synchronise the stream before a blocking copy",
        )
    } else {
        ("streams", "order them with an event or a sync")
    };
    Some(Finding(format!(
        "race between {parties}: {new_text}, and {old_text}; {fix}"
    )))
}

impl Visit {
    fn describe(&self, origin: Origin, address: u64) -> String {
        let usage = self.footprint.usage;
        match &self.visitor {
            Visitor::Kernel(names) => format!(
                "{usage} of {} by kernel `{}` ({})",
                names.place(origin.parameter, address),
                names.kernel.name(),
                names.line(origin.instruction),
            ),
            Visitor::Transfer => format!("{usage} at {address:#x} by a copy or memset"),
        }
    }
}
