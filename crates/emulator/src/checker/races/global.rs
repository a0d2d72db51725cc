//! Races on global memory within a launch: between pipes, cores and blocks.

use std::ops::Range;

use super::layers::Layers;
use super::order::{Operation, Order};
use crate::checker::access::{Agent, Origin, Use};
use crate::checker::intervals::Intervals;
use crate::checker::region::Region;
use crate::checker::streams::Footprint;

/// What a launch has done to one allocation.
#[derive(Default)]
pub struct Traffic {
    /// The running block's latest operation on each byte, by agent and use.
    running: Layers<(Agent, Use), Intervals<Operation>>,
    /// The latest block that has ended and touched each byte, by use, and by whether that block
    /// released a lock afterwards.
    ended: Layers<(Use, bool), Intervals<(u32, Origin)>>,
}

/// An earlier access that nothing orders before a new one.
pub struct GlobalRace {
    pub rival: Rival,
    pub usage: Use,
    pub origin: Origin,
    pub address: u64,
    /// If the new access is a store, and races with nothing but stores: the bytes at stake.
    pub only_with_stores: Option<Vec<Range<u64>>>,
}

pub enum Rival {
    Agent(Agent),
    Block(u32),
}

impl Traffic {
    pub fn access(
        &mut self,
        order: &Order,
        operation: Operation,
        usage: Use,
        region: Region,
    ) -> Option<GlobalRace> {
        let race = self.race_within_block(order, &operation, usage, &region);
        let locked = order.has_locked(operation.agent.core);
        let mut race = race.or_else(|| self.race_with_other_block(locked, usage, &region));
        if let (Some(race), Use::Write) = (&mut race, usage) {
            race.only_with_stores = self.contested_by_stores(order, &operation, &region);
        }
        let layer = self
            .running
            .layer((operation.agent, usage), Intervals::default);
        region.runs().for_each(|run| layer.set(run, operation));
        race
    }

    pub fn end_block(&mut self, order: &Order, block: u32) {
        for ((_, usage), operations) in self.running.0.drain(..) {
            for (range, operation) in operations.iter() {
                let key = (usage, order.was_released(&operation));
                let layer = self.ended.layer(key, Intervals::default);
                layer.set(range, (block, operation.origin));
            }
        }
    }

    /// Takes in what other blocks have done, unless it conflicts with what these have.
    pub fn absorb(&mut self, other: &Self) -> bool {
        for ((usage, _), theirs) in &other.ended.0 {
            let mut rivals =
                (self.ended.0.iter()).filter(|((own, _), _)| usage.conflicts_with(*own));
            if rivals.any(|(_, ours)| theirs.iter().any(|(range, _)| ours.meets(range))) {
                return false;
            }
        }
        for (key, theirs) in &other.ended.0 {
            let ours = self.ended.layer(*key, Intervals::default);
            theirs
                .iter()
                .for_each(|(range, visitor)| ours.set(range, visitor));
        }
        true
    }

    /// What the blocks that have ended did, for comparing with other streams.
    pub fn footprints(&self) -> impl Iterator<Item = Footprint> {
        self.ended.0.iter().map(|&((usage, _), ref blocks)| {
            let mut bytes = Intervals::default();
            blocks
                .iter()
                .for_each(|(range, (_, origin))| bytes.set(range, origin));
            Footprint { usage, bytes }
        })
    }

    /// The bytes on which a store races, unless one of its rivals is no store.
    #[cold]
    fn contested_by_stores(
        &self,
        order: &Order,
        store: &Operation,
        region: &Region,
    ) -> Option<Vec<Range<u64>>> {
        let mut rivals = Vec::new();
        for &((agent, usage), ref operations) in &self.running.0 {
            let complete = order.complete(agent, store.agent);
            let met = region.runs().flat_map(|run| operations.within(run));
            let open = met.filter(|(_, earlier)| earlier.number > complete && earlier != store);
            rivals.extend(open.map(|(bytes, _)| (usage, bytes)));
        }
        let locked = order.has_locked(store.agent.core);
        for &((usage, released), ref blocks) in &self.ended.0 {
            if !(released && locked) {
                let met = region.runs().flat_map(|run| blocks.within(run));
                rivals.extend(met.map(|(bytes, _)| (usage, bytes)));
            }
        }
        let of_store = |(usage, bytes)| (usage == Use::Write).then_some(bytes);
        rivals.into_iter().map(of_store).collect()
    }

    fn race_within_block(
        &self,
        order: &Order,
        operation: &Operation,
        usage: Use,
        region: &Region,
    ) -> Option<GlobalRace> {
        let mut layers = self
            .running
            .0
            .iter()
            .filter(|((_, other), _)| usage.conflicts_with(*other));
        layers.find_map(|&((agent, usage), ref operations)| {
            let complete = order.complete(agent, operation.agent);
            let is_open = |earlier: &Operation| earlier.number > complete && earlier != operation;
            let (address, earlier) = find(operations, region, is_open)?;
            Some(GlobalRace {
                rival: Rival::Agent(agent),
                usage,
                origin: earlier.origin,
                address,
                only_with_stores: None,
            })
        })
    }

    fn race_with_other_block(
        &self,
        locked: bool,
        usage: Use,
        region: &Region,
    ) -> Option<GlobalRace> {
        let layers = self
            .ended
            .0
            .iter()
            .filter(|((other, _), _)| usage.conflicts_with(*other));
        layers
            .filter(|((_, released), _)| !(*released && locked))
            .find_map(|&((usage, _), ref blocks)| {
                let (address, (block, origin)) = find(blocks, region, |_| true)?;
                Some(GlobalRace {
                    rival: Rival::Block(block),
                    usage,
                    origin,
                    address,
                    only_with_stores: None,
                })
            })
    }
}

/// A byte of the region whose value is wanted.
fn find<T: Copy + PartialEq>(
    values: &Intervals<T>,
    region: &Region,
    wanted: impl Fn(&T) -> bool,
) -> Option<(u64, T)> {
    if !values.meets(region.extent()) {
        return None;
    }
    let mut met = region.runs().flat_map(|run| values.within(run));
    met.find(|(_, value)| wanted(value))
        .map(|(range, value)| (range.start, value))
}
