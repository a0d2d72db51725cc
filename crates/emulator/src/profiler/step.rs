//! A block reduced to what its timing depends on.

use std::collections::HashMap;

use crate::machine::{Core, Pipe};

use super::cost::Cost;
use super::runs::Runs;

/// Scalar work, and then something that the scalar pipe hands to a pipe.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    pub scalar_cycles: u64,
    pub pipe: Pipe,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Work {
        instruction: u32,
        cost: Cost,
        traffic: Option<Traffic>,
    },
    /// Leaves a signal, `delay` cycles after the pipe's earlier work is done.
    Signal { channel: Channel, delay: u64 },
    /// Takes the oldest signal.
    Wait(Channel),
    /// Waits until the pipe's own earlier work is done.
    Barrier,
    /// Waits until the earlier work of another pipe of the core is done, or that of all of them.
    Join(Option<Pipe>),
}

/// A queue of signals within a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Channel {
    /// By `Flag::index`.
    Pipes {
        core: Core,
        flag: u16,
    },
    Cores {
        from: Core,
        to: Core,
        id: u8,
    },
}

/// The global memory that a piece of work moves. Its address is kept apart from the step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Traffic {
    pub writes: bool,
    /// Each with its distance from that address, which wraps.
    pub parts: Vec<(u64, Runs)>,
}

impl Traffic {
    pub fn bytes(&self) -> u64 {
        self.parts.iter().map(|(_, runs)| runs.bytes()).sum()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StepId(u32);

/// The distinct steps of a launch. Loops repeat a few hundred of them, so a recording needs only
/// four bytes a step.
#[derive(Default)]
pub struct Steps {
    ids: HashMap<Step, StepId>,
    named: Vec<(Step, Box<str>)>,
}

impl Steps {
    pub fn intern(&mut self, step: Step, name: &str) -> StepId {
        *self.ids.entry(step).or_insert_with_key(|step| {
            self.named.push((step.clone(), name.into()));
            StepId(self.named.len() as u32 - 1)
        })
    }

    pub fn get(&self, id: StepId) -> &Step {
        &self.named[id.0 as usize].0
    }

    pub fn name(&self, id: StepId) -> &str {
        &self.named[id.0 as usize].1
    }
}

/// The steps of one block.
#[derive(Default)]
pub struct Recording {
    /// By `Core as usize`.
    pub cores: [CoreRecording; Core::ALL.len()],
    /// How many further steps the block took, which were not kept.
    pub dropped: u64,
}

#[derive(Default)]
pub struct CoreRecording {
    pub steps: Vec<StepId>,
    /// One for each step that has traffic.
    pub addresses: Vec<u64>,
}

impl Recording {
    pub fn kept(&self) -> usize {
        self.cores.iter().map(|core| core.steps.len()).sum()
    }

    /// Scales cycles spent on the kept steps up to all steps.
    pub fn extrapolate(&self, cycles: u64) -> u64 {
        cycles + (cycles as f64 * self.dropped as f64 / self.kept().max(1) as f64) as u64
    }
}
