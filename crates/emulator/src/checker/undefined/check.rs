//! Moves definedness along with a launch's data, and reports where undefined data escapes.

use std::collections::BTreeMap;

use super::cube::Factors;
use super::flow;
use super::lanes::Lanes;
use super::shadow::Shadow;
use super::source;
use crate::checker::access::Names;
use crate::checker::intervals::Intervals;
use crate::checker::region::Region;
use crate::checker::scene::Scene;
use crate::checker::waiver::Kind;
use crate::machine::{CLEAN, Core, Event, Kernel, Purpose, Site, Space, Taint, View};

pub struct DataCheck {
    /// By core: UB or L1.
    buffers: [Shadow; Core::ALL.len()],
    l0c: Shadow,
    factors: Factors,
    workspace: Workspace,
    /// For each instruction that loaded undefined data, where it last did so.
    loads: BTreeMap<u32, (Option<u16>, u64)>,
}

/// The workspace starts every launch undefined, and may hold undefined data.
struct Workspace {
    parameter: Option<u16>,
    undefined: Intervals<()>,
    /// The source of the undefined data that was stored last.
    source: Option<Taint>,
}

/// The undefined elements of a view, and their source.
type Undefined = Option<(Lanes, Taint)>;

impl DataCheck {
    pub fn new(kernel: &Kernel) -> Self {
        let shadow = |core, space: Space| {
            Shadow::new(if kernel.cores().contains(&core) {
                space.capacity()
            } else {
                0
            })
        };
        let workspace = kernel
            .parameters()
            .iter()
            .position(|p| p.purpose == Purpose::Workspace);
        Self {
            buffers: Core::ALL.map(|core| {
                shadow(
                    core,
                    if core == Core::Cube {
                        Space::L1
                    } else {
                        Space::Ub
                    },
                )
            }),
            l0c: shadow(Core::Cube, Space::L0c),
            factors: Factors::default(),
            workspace: Workspace {
                parameter: workspace.map(|index| index as u16),
                undefined: Intervals::of(0..u64::MAX, ()),
                source: None,
            },
            loads: BTreeMap::new(),
        }
    }

    pub fn begin_block(&mut self) {
        self.buffers
            .iter_mut()
            .chain([&mut self.l0c])
            .for_each(Shadow::reset);
    }

    pub fn event(&mut self, scene: &mut Scene<'_>, site: Site, event: &Event<'_>) {
        let buffer = &mut self.buffers[site.core as usize];
        match event {
            &Event::ScalarStore(view, taint) => {
                let undefined =
                    marked(taint).map(|source| (Lanes::filled(view.sizes(), true), source));
                self.write(scene, site, view, undefined);
            }
            &Event::TaintedControl(source) => {
                scene.report(Kind::Uninitialised, site.instruction, |names| {
                    let source = self.describe(names, source);
                    format!("uninitialised data decides a branch, a size or an address; {source}")
                })
            }
            Event::Transfer(transfer) => {
                for view in transfer.padding {
                    self.shadow(site, view)
                        .set_all(view, marked(transfer.padding_taint));
                }
                for (from, to) in transfer.moves.iter().filter(|(from, _)| !from.is_empty()) {
                    let mut undefined = self.read(scene, site, from);
                    if transfer.kind.is_atomic() {
                        undefined = undefined
                            .or_else(|| self.read(scene, site, to))
                            .map(|(lanes, from)| (lanes, source::computed(from)));
                    }
                    self.write(scene, site, to, undefined);
                }
            }
            Event::Vector(call) => flow::follow(buffer, call, source::at(site.instruction)),
            Event::Stage(stage) => self.factors.stage(buffer, stage),
            Event::Multiply(multiply) => self.factors.multiply(buffer, &mut self.l0c, multiply),
            _ => {}
        }
    }

    pub fn loaded_taint(&mut self, scene: &mut Scene<'_>, site: Site, element: &View) -> Taint {
        self.read(scene, site, element)
            .map_or(CLEAN, |(_, from)| source::computed(from))
    }

    fn read(&mut self, scene: &mut Scene<'_>, site: Site, view: &View) -> Undefined {
        if view.space != Space::Gm {
            let shadow = self.shadow(site, view);
            let source = shadow.source_in(view)?;
            return Some((shadow.lanes(view), source)).filter(|(lanes, _)| lanes.any());
        }
        let (address, lanes) = self.with_holes(scene, view, |holes| {
            let mut first = None;
            Region::for_each(view, |region| {
                if first.is_none() && holes.meets(region.extent()) {
                    first = region.runs().find_map(|run| holes.within(run).next());
                }
            });
            first.map(|(hole, ())| (hole.start, Lanes::meeting(holes, view)))
        })??;
        self.loads
            .insert(site.instruction, (view.parameter, address));
        let stored = self.workspace.source.filter(|_| self.is_workspace(view));
        Some((lanes, stored.unwrap_or(source::at(site.instruction))))
    }

    fn write(&mut self, scene: &mut Scene<'_>, site: Site, view: &View, undefined: Undefined) {
        if view.space != Space::Gm {
            return match undefined {
                Some((lanes, source)) => self.shadow(site, view).set_lanes(view, &lanes, source),
                None => self.shadow(site, view).set_all(view, None),
            };
        }
        self.with_holes(scene, view, |holes| {
            Region::for_each(view, |region| {
                if holes.meets(region.extent()) {
                    region.runs().for_each(|run| holes.remove(run));
                }
            });
        });
        let Some((lanes, source)) = undefined else {
            return;
        };
        if self.is_workspace(view) {
            self.workspace.source = Some(source);
        }
        if self.is_workspace(view) || self.is_put_back(view, source) {
            self.with_holes(scene, view, |holes| {
                lanes.for_each_marked(view, |bytes| holes.set(bytes, ()))
            });
        } else if !scene.knows(Kind::Uninitialised, site.instruction) {
            lanes.for_each_marked(view, |bytes| {
                scene.report(Kind::Uninitialised, site.instruction, |names| {
                    let place = names.place(view.parameter, bytes.start);
                    format!(
                        "uninitialised data reaches {place}; {}",
                        self.describe(names, source)
                    )
                });
            });
        }
    }

    /// Lends the undefined ranges of the global memory that holds a view.
    fn with_holes<T>(
        &mut self,
        scene: &mut Scene<'_>,
        view: &View,
        visit: impl FnOnce(&mut Intervals<()>) -> T,
    ) -> Option<T> {
        if self.is_workspace(view) {
            return Some(visit(&mut self.workspace.undefined));
        }
        let index = scene.allocation_of(view)?;
        Some(visit(&mut scene.allocations[index].undefined.lock()))
    }

    /// Whether undefined data only returns to where it was. A store under a computed mask does
    /// that: it compiles to a load, a select and a full store.
    fn is_put_back(&self, view: &View, from: Taint) -> bool {
        let load = source::instruction(from).and_then(|instruction| self.loads.get(&instruction));
        let is_here = |&(_, address): &(_, u64)| {
            view.extent()
                .is_some_and(|bytes| bytes.contains(&(address as i64)))
        };
        !source::is_computed(from) && load.is_some_and(is_here)
    }

    fn is_workspace(&self, view: &View) -> bool {
        view.parameter.is_some() && view.parameter == self.workspace.parameter
    }

    fn shadow(&mut self, site: Site, view: &View) -> &mut Shadow {
        match view.space {
            Space::L0c => &mut self.l0c,
            _ => &mut self.buffers[site.core as usize],
        }
    }

    fn describe(&self, names: &Names, source: Taint) -> String {
        let Some(instruction) = source::instruction(source) else {
            return "its likely source is on-chip memory that nothing wrote".into();
        };
        let line = names.line(instruction);
        match self.loads.get(&instruction) {
            Some(&(parameter, address)) => {
                let place = names.place(parameter, address);
                format!("its likely source is {place}, which nothing wrote, loaded at {line}")
            }
            None => format!(
                "its likely source is what a call at {line} left in its scratch space or beside its result"
            ),
        }
    }
}

fn marked(taint: Taint) -> Option<Taint> {
    (taint != CLEAN).then_some(taint)
}
