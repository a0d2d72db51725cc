//! Turns the machine's events into steps.

use std::collections::BTreeMap;

use crate::machine::{Core, Event, Factor, Flag, Pipe, Site, Space, Transfer, View, Work};

use super::cost::{self, Cost};
use super::runs::Runs;
use super::step::{Action, Channel, Recording, Step, Steps, Traffic};

/// How many steps of a block are kept. A whole wave of blocks is in memory at once.
pub const KEPT_STEPS: usize = 1 << 19;

pub struct Recorder<'a> {
    /// The cores that run each block.
    cores: &'a [Core],
    steps: Steps,
    block: Recording,
    /// For each core, the scalar work since its last step.
    scalar_cycles: [u64; Core::ALL.len()],
    /// The scalar data cache, reduced to the line that each core touched last through each pointer.
    cached_lines: BTreeMap<(Core, Option<u16>), u64>,
}

impl<'a> Recorder<'a> {
    pub fn new(cores: &'a [Core]) -> Self {
        Self {
            cores,
            steps: Steps::default(),
            block: Recording::default(),
            scalar_cycles: Default::default(),
            cached_lines: BTreeMap::new(),
        }
    }

    pub fn steps(&self) -> &Steps {
        &self.steps
    }

    pub fn end_block(&mut self) -> Recording {
        self.cached_lines.clear();
        std::mem::take(&mut self.block)
    }

    pub fn event(&mut self, site: Site, event: &Event<'_>) {
        let core = site.core;
        self.spend(core, u64::from(site.scalar_ops) * cost::SCALAR_OP);
        let pipes = |flag: Flag| Channel::Pipes {
            core,
            flag: flag.index() as u16,
        };
        let peers = self.cores.iter().copied();
        let peers = peers.filter(|&peer| (peer == Core::Cube) != (core == Core::Cube));
        match *event {
            Event::ScalarLoad(element) => self.scalar_access(site, element, false),
            Event::ScalarStore(element, _) => self.scalar_access(site, element, true),
            Event::Transfer(ref transfer) => self.transfer(site, transfer),
            Event::Vector(ref call) if call.work == Work::ScalarLoop => {
                let accesses: u64 = cost::operands(call).map(View::len).sum();
                let cost = Cost::blocking(accesses * cost::SCALAR_ACCESS);
                self.sync(core, Pipe::S, Action::Join(Some(call.pipe)));
                self.call(site, call.symbol, Pipe::S, cost, None);
            }
            Event::Vector(ref call) => match cost::vector(call) {
                Some(cost) => self.call(site, call.symbol, call.pipe, cost, None),
                None => self.spend(core, cost::CALL),
            },
            Event::Stage(ref stage) => {
                let name = match stage.factor {
                    Factor::Left => "L1 to L0A",
                    Factor::Right => "L1 to L0B",
                };
                self.call(site, name, Pipe::Mte1, cost::stage(stage), None);
            }
            Event::Multiply(ref multiply) => {
                self.call(
                    site,
                    multiply.symbol,
                    Pipe::M,
                    cost::multiply(multiply),
                    None,
                );
            }
            Event::SetFlag(flag) => {
                self.sync(
                    core,
                    flag.from,
                    Action::Signal {
                        channel: pipes(flag),
                        delay: 0,
                    },
                );
            }
            Event::WaitFlag(flag) => self.sync(core, flag.to, Action::Wait(pipes(flag))),
            Event::SetCoreFlag { id, pipe } => peers.for_each(|to| {
                let channel = Channel::Cores { from: core, to, id };
                self.sync(
                    core,
                    pipe,
                    Action::Signal {
                        channel,
                        delay: cost::ROUND_TRIP,
                    },
                );
            }),
            Event::WaitCoreFlag { id } => peers.for_each(|from| {
                let channel = Channel::Cores { from, to: core, id };
                self.sync(core, Pipe::S, Action::Wait(channel));
            }),
            Event::Barrier(Some(pipe)) => self.sync(core, pipe, Action::Barrier),
            Event::Barrier(None) | Event::End => self.sync(core, Pipe::S, Action::Join(None)),
            Event::Lock | Event::Unlock => self.spend(core, cost::ROUND_TRIP),
            Event::TaintedControl(_) => {}
        }
    }

    fn scalar_access(&mut self, site: Site, element: &View, writes: bool) {
        self.spend(site.core, cost::SCALAR_ACCESS);
        if element.space != Space::Gm {
            return;
        }
        let line = element.address() & !(cost::SCALAR_LINE_BYTES - 1);
        if self
            .cached_lines
            .insert((site.core, element.parameter), line)
            != Some(line)
        {
            let parts = vec![(0, Runs::single(cost::SCALAR_LINE_BYTES))];
            let (cost, traffic) = (Cost::blocking(cost::ROUND_TRIP), Traffic { writes, parts });
            self.work(
                site,
                "scalar cache miss",
                Pipe::S,
                cost,
                Some((line, traffic)),
            );
        }
    }

    fn transfer(&mut self, site: Site, transfer: &Transfer<'_>) {
        let (pipe, traffic) = (transfer.kind.pipe(), traffic(transfer));
        if transfer.by_scalar {
            let elements: u64 = transfer.moves.iter().map(|(source, _)| source.len()).sum();
            let cost = Cost::blocking(cost::ROUND_TRIP + 2 * elements * cost::SCALAR_ACCESS);
            self.sync(site.core, Pipe::S, Action::Join(Some(pipe)));
            self.call(site, transfer.symbol, Pipe::S, cost, traffic);
        } else if traffic.is_none() && transfer.padding.iter().all(View::is_empty) {
            self.spend(site.core, cost::CALL);
        } else {
            self.call(
                site,
                transfer.symbol,
                pipe,
                cost::transfer(transfer),
                traffic,
            );
        }
    }

    fn call(&mut self, site: Site, name: &str, pipe: Pipe, cost: Cost, moved: Option<Placed>) {
        self.spend(site.core, cost::CALL);
        self.work(site, name, pipe, cost, moved);
    }

    fn work(&mut self, site: Site, name: &str, pipe: Pipe, cost: Cost, moved: Option<Placed>) {
        let (address, traffic) = moved.unzip();
        let action = Action::Work {
            instruction: site.instruction,
            cost,
            traffic,
        };
        self.push(site.core, name, pipe, action, address);
    }

    fn sync(&mut self, core: Core, pipe: Pipe, action: Action) {
        self.spend(core, cost::SYNC);
        self.push(core, "", pipe, action, None);
    }

    fn spend(&mut self, core: Core, cycles: u64) {
        self.scalar_cycles[core as usize] += cycles;
    }

    fn push(&mut self, core: Core, name: &str, pipe: Pipe, action: Action, address: Option<u64>) {
        let scalar_cycles = std::mem::take(&mut self.scalar_cycles[core as usize]);
        // Waits come after their signals, so a block that is cut anywhere still runs to its end.
        if self.block.kept() == KEPT_STEPS {
            self.block.dropped += 1;
            return;
        }
        let recording = &mut self.block.cores[core as usize];
        recording.steps.push(self.steps.intern(
            Step {
                scalar_cycles,
                pipe,
                action,
            },
            name,
        ));
        recording.addresses.extend(address);
    }
}

/// Traffic with its address.
type Placed = (u64, Traffic);

fn traffic(transfer: &Transfer<'_>) -> Option<Placed> {
    let writes = transfer.moves.first()?.1.space == Space::Gm;
    let views = transfer
        .moves
        .iter()
        .map(|(source, target)| if writes { target } else { source });
    let mut parts: Vec<_> = views
        .filter(|view| !view.is_empty())
        .map(Runs::of)
        .collect();
    let address = parts.first()?.0;
    parts
        .iter_mut()
        .for_each(|(start, _)| *start = start.wrapping_sub(address));
    Some((address, Traffic { writes, parts }))
}
