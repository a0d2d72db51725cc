//! Turns a launch's events into accesses and ordering, and races into findings.

use std::mem;
use std::sync::Arc;

use super::global::{GlobalRace, Rival, Traffic};
use super::on_chip::OnChipAccesses;
use super::order::{Operation, Order};
use super::overwritten::Overwritten;
use crate::checker::access::{Agent, Finding, Names, Origin, Use};
use crate::checker::region::Region;
use crate::checker::scene::Scene;
use crate::checker::streams::{Stamp, Visitor};
use crate::checker::waiver::Kind;
use crate::machine::{Core, Event, Pipe, Purpose, Role, Site, Space, Transfer, View};

#[derive(Default)]
pub struct RaceCheck {
    order: Order,
    /// By core: UB or L1.
    buffers: [OnChipAccesses; Core::ALL.len()],
    l0c: OnChipAccesses,
    /// By the scene's index of each allocation.
    traffic: Vec<Traffic>,
    second_core: SecondCore,
    /// The races of the latest store, where it meets only other stores. It has yet to take effect.
    stores: Vec<(Operation, GlobalRace, Overwritten)>,
}

/// Where the compiler cannot split a tile, both vector cores do all the work and only the first
/// stores. A race on what the second one reads matters only if it stores too.
#[derive(Default)]
struct SecondCore {
    has_stored: bool,
    /// The instruction and the description of the first such race.
    race: Option<(u32, String)>,
}

impl RaceCheck {
    pub fn begin_block(&mut self) {
        self.order = Order::default();
        self.buffers
            .iter_mut()
            .chain([&mut self.l0c])
            .for_each(OnChipAccesses::clear);
    }

    pub fn event(&mut self, scene: &mut Scene<'_>, site: Site, event: &Event<'_>) {
        self.judge_stores(scene);
        let Site {
            core, instruction, ..
        } = site;
        let origin = Origin {
            instruction,
            parameter: None,
        };
        match event {
            Event::ScalarLoad(view) => self.scalar(scene, site, Use::Read, view),
            Event::ScalarStore(view, _) => self.scalar(scene, site, Use::Write, view),
            Event::Transfer(transfer) => self.transfer(scene, site, transfer),
            Event::Vector(call) => {
                let operation = self.order.issue(Agent::new(core, call.pipe), origin);
                for (role, view) in call.views {
                    let usage = match role {
                        Role::Read => Use::Read,
                        Role::Written => Use::Write,
                        Role::Scratch => Use::Scratch,
                    };
                    self.access(scene, operation, usage, view);
                }
            }
            Event::Stage(stage) => {
                let operation = self.order.issue(Agent::new(core, Pipe::Mte1), origin);
                for view in &stage.tile.views() {
                    self.access(scene, operation, Use::Read, view);
                }
            }
            Event::Multiply(multiply) => {
                if let Some(bias) = multiply.bias {
                    let staging = self.order.latest(Agent::new(core, Pipe::Mte1), origin);
                    self.access(scene, staging, Use::Read, bias);
                }
                let operation = self.order.issue(Agent::new(core, Pipe::M), origin);
                for view in &multiply.product.views() {
                    self.access(scene, operation, Use::Write, view);
                }
            }
            &Event::SetFlag(flag) => {
                if let Err(earlier) = self.order.set_flag(core, flag, instruction) {
                    scene.report(Kind::UnpairedFlag, instruction, |names| {
                        let earlier = names.line(earlier);
                        format!("unpaired flag: {flag} is set again, with no wait since {earlier}")
                    });
                }
            }
            &Event::WaitFlag(flag) => self.order.wait_flag(core, flag),
            &Event::Barrier(pipe) => self.order.barrier(core, pipe),
            &Event::SetCoreFlag { id, pipe } => {
                let cores = scene.names.kernel.cores();
                self.order
                    .set_core_flag(Agent::new(core, pipe), id, instruction, cores);
            }
            &Event::WaitCoreFlag { id } => self.order.wait_core_flag(core, id),
            Event::Lock => self.order.lock(core),
            Event::Unlock => self.order.unlock(core),
            Event::TaintedControl(_) | Event::End => {}
        }
    }

    /// Once a store has taken effect, tells whether it changed what its rivals had stored.
    #[inline]
    pub fn judge_stores(&mut self, scene: &mut Scene<'_>) {
        for (operation, race, overwritten) in self.stores.drain(..) {
            let (kind, start) = if overwritten.is_unchanged(scene.memory) {
                if is_handed_over_twice(&scene.names, &operation, &race) {
                    continue;
                }
                (
                    Kind::EqualStores,
                    "equal stores, which change no byte with these inputs, in a ",
                )
            } else {
                (Kind::Race, "")
            };
            scene.report(kind, operation.origin.instruction, |names| {
                format!(
                    "{start}{}",
                    describe_global(names, &operation, Use::Write, &race)
                )
            });
        }
    }

    pub fn end_block(&mut self, scene: &mut Scene<'_>) {
        self.judge_stores(scene);
        if let SecondCore {
            has_stored: true,
            race: Some((instruction, race)),
        } = mem::take(&mut self.second_core)
        {
            scene.report(Kind::Race, instruction, |_| race);
        }
        if let Some((flag, instruction)) = self.order.leftover_flag() {
            scene.report(Kind::UnpairedFlag, instruction, |_| {
                format!("unpaired flag: {flag} is still set when the block ends")
            });
        }
        for traffic in &mut self.traffic {
            traffic.end_block(&self.order, scene.block);
        }
    }

    /// Takes in the traffic of other blocks, unless it conflicts with that of these.
    pub fn absorb(&mut self, scene: &mut Scene<'_>, other: Self, others: &Scene<'_>) -> bool {
        let mut parts = other.traffic.into_iter().zip(&others.allocations);
        parts.all(|(traffic, allocation)| {
            let index = scene.allocation_at(allocation.range.start);
            self.traffic
                .resize_with(scene.allocations.len(), Traffic::default);
            index.is_none_or(|index| self.traffic[index].absorb(&traffic))
        })
    }

    pub fn finish(&self, scene: &Scene<'_>, stamp: &Stamp) -> Result<(), Finding> {
        let (visitor, mut outcome) = (Visitor::Kernel(Arc::clone(&scene.names)), Ok(()));
        for (traffic, allocation) in self.traffic.iter().zip(&scene.allocations) {
            for footprint in traffic.footprints() {
                outcome = outcome.and(allocation.history.lock().visit(stamp, &visitor, footprint));
            }
        }
        outcome
    }

    fn scalar(&mut self, scene: &mut Scene<'_>, site: Site, usage: Use, view: &View) {
        let origin = Origin {
            instruction: site.instruction,
            parameter: view.parameter,
        };
        let operation = self.order.issue(Agent::new(site.core, Pipe::S), origin);
        self.access(scene, operation, usage, view);
    }

    fn transfer(&mut self, scene: &mut Scene<'_>, site: Site, transfer: &Transfer<'_>) {
        let parameter = transfer
            .moves
            .iter()
            .find_map(|(from, to)| from.parameter.or(to.parameter));
        let agent = Agent::new(site.core, transfer.kind.pipe());
        let operation = self.order.issue(
            agent,
            Origin {
                instruction: site.instruction,
                parameter,
            },
        );
        let writing = if transfer.kind.is_atomic() {
            Use::Atomic
        } else {
            Use::Write
        };
        for (from, to) in transfer.moves {
            self.access(scene, operation, Use::Read, from);
            self.access(scene, operation, writing, to);
        }
        for view in transfer.padding {
            self.access(scene, operation, Use::Write, view);
        }
    }

    fn access(&mut self, scene: &mut Scene<'_>, operation: Operation, usage: Use, view: &View) {
        let instruction = operation.origin.instruction;
        let buffer = match view.space {
            Space::Gm => return self.access_global(scene, operation, usage, view),
            Space::L0c => &mut self.l0c,
            Space::Ub | Space::L1 => &mut self.buffers[operation.agent.core as usize],
        };
        Region::for_each(view, |region| {
            if let Some((earlier, earlier_use, byte)) =
                buffer.access(&self.order, operation, usage, region)
            {
                scene.report(Kind::Race, instruction, |names| {
                    format!(
                        "race between pipes at byte {byte} of {}: {} is not ordered after {} at {}",
                        view.space,
                        describe(names, &operation, usage),
                        describe(names, &earlier, earlier_use),
                        names.line(earlier.origin.instruction),
                    )
                });
            }
        });
    }

    fn access_global(
        &mut self,
        scene: &mut Scene<'_>,
        operation: Operation,
        usage: Use,
        view: &View,
    ) {
        let Some(index) = (!view.is_empty())
            .then(|| scene.allocation_of(view))
            .flatten()
        else {
            return;
        };
        self.traffic
            .resize_with(scene.allocations.len(), Traffic::default);
        self.second_core.has_stored |= operation.agent.core == Core::Vector1 && usage != Use::Read;
        Region::for_each(view, |region| {
            let Some(mut race) = self.traffic[index].access(&self.order, operation, usage, region)
            else {
                return;
            };
            let contested = race.only_with_stores.take();
            if let Some(before) = contested.and_then(|bytes| Overwritten::read(scene.memory, bytes))
            {
                return self.stores.push((operation, race, before));
            }
            let describe = |names: &Names| describe_global(names, &operation, usage, &race);
            let is_second_read =
                |agent: Agent, usage| (agent.core, usage) == (Core::Vector1, Use::Read);
            if is_second_read(operation.agent, usage)
                || matches!(race.rival, Rival::Agent(rival) if is_second_read(rival, race.usage))
            {
                let described = || (operation.origin.instruction, describe(&scene.names));
                self.second_core.race.get_or_insert_with(described);
            } else {
                scene.report(Kind::Race, operation.origin.instruction, describe);
            }
        });
    }
}

/// Both vector cores compute what the compiler cannot split, such as the `tl.exp` of a scalar, and
/// both hand it to the cube through the workspace. The kernel's author has no say in that.
fn is_handed_over_twice(names: &Names, store: &Operation, race: &GlobalRace) -> bool {
    let parameter = (store.origin.parameter)
        .and_then(|index| names.kernel.parameters().get(usize::from(index)));
    parameter.is_some_and(|parameter| parameter.purpose == Purpose::Workspace)
        && store.origin == race.origin
        && matches!(race.rival, Rival::Agent(rival) if rival.core != store.agent.core)
}

fn describe(names: &Names, operation: &Operation, usage: Use) -> String {
    let purpose = operation
        .origin
        .parameter
        .map(|index| format!(" for {}", names.parameter(Some(index))));
    format!(
        "{usage} by {}{}",
        operation.agent,
        purpose.unwrap_or_default()
    )
}

fn describe_global(names: &Names, operation: &Operation, usage: Use, race: &GlobalRace) -> String {
    let (parties, rival) = match race.rival {
        Rival::Block(block) => ("blocks", format!("block {block}")),
        Rival::Agent(agent) if agent.core == operation.agent.core => ("pipes", agent.to_string()),
        Rival::Agent(agent) => ("cores", agent.to_string()),
    };
    format!(
        "race between {parties} on {}: {usage} by {} is not ordered after {} by {rival} at {}",
        names.place(operation.origin.parameter, race.address),
        operation.agent,
        race.usage,
        names.line(race.origin.instruction),
    )
}
