//! The exact counts of one launch.

use std::collections::BTreeMap;

use ascend_aot_sys::Soc;

use crate::machine::{Core, Event, Parameter, Purpose, Space, Tile, Transfer, View, Work};

use super::byte_set::ByteSet;
use super::cost::operands;
use super::metrics::{ArgumentTraffic, Counts};
use super::runs::Runs;

#[derive(Default)]
pub struct Counter {
    counts: Counts,
    /// By the index of the pointer among the kernel's parameters. An address that the kernel made
    /// from an integer has none.
    pointers: BTreeMap<Option<u16>, Pointer>,
    /// Which cores of the current block have done work.
    at_work: [bool; Core::ALL.len()],
}

#[derive(Default)]
struct Pointer {
    read: Tally,
    written: Tally,
}

#[derive(Default)]
struct Tally {
    bytes: u64,
    distinct: ByteSet,
}

#[derive(Clone, Copy)]
enum Access {
    Read,
    Write,
}

impl Counter {
    pub fn event(&mut self, core: Core, event: &Event<'_>) {
        match event {
            Event::ScalarLoad(element) => self.scalar_access(core, element, Access::Read),
            Event::ScalarStore(element, _) => self.scalar_access(core, element, Access::Write),
            Event::Transfer(transfer) => self.transfer(core, transfer),
            Event::Vector(operation) => {
                operation
                    .views
                    .iter()
                    .for_each(|(_, view)| self.touch(core, view, Access::Read));
                if operation.work == Work::ScalarLoop {
                    self.counts.scalar_accesses += operands(operation).map(View::len).sum::<u64>();
                }
            }
            Event::Stage(stage) => self.touch_tile(&stage.tile),
            Event::Multiply(multiply) => {
                self.touch_tile(&multiply.product);
                self.at_work[core as usize] = true;
            }
            Event::Barrier(_) => self.counts.barriers += 1,
            Event::WaitFlag(_) | Event::WaitCoreFlag { .. } => self.counts.flag_waits += 1,
            Event::SetFlag(_) | Event::SetCoreFlag { .. } | Event::Lock | Event::Unlock => {}
            Event::TaintedControl(_) | Event::End => {}
        }
    }

    pub fn end_block(&mut self) {
        let [cube, first, second] = std::mem::take(&mut self.at_work).map(u32::from);
        self.counts.blocks += 1;
        self.counts.cube_cores = self.counts.cube_cores.saturating_add(cube);
        self.counts.vector_cores = self.counts.vector_cores.saturating_add(first + second);
    }

    pub fn finish(self, soc: Soc, parameters: &[Parameter]) -> (Counts, Vec<ArgumentTraffic>) {
        let mut counts = self.counts;
        counts.cube_cores = counts.cube_cores.min(soc.cube_cores());
        counts.vector_cores = counts.vector_cores.min(soc.vector_cores());
        let mut arguments = Vec::new();
        for (index, Pointer { read, written }) in self.pointers {
            let parameter = index.and_then(|index| parameters.get(usize::from(index)));
            counts.gm_bytes_read += read.bytes;
            counts.gm_bytes_written += written.bytes;
            match parameter.map(|parameter| parameter.purpose) {
                Some(Purpose::Workspace) => counts.workspace_bytes += read.bytes + written.bytes,
                Some(Purpose::Lock | Purpose::SyncAddress) => {}
                Some(Purpose::Argument(_)) | None => {
                    counts.floor_bytes += read.distinct.len() + written.distinct.len();
                }
            }
            let (name, position) = describe(parameter);
            arguments.push(ArgumentTraffic {
                name,
                position,
                bytes_read: read.bytes,
                bytes_written: written.bytes,
                distinct_bytes_read: read.distinct.len(),
                distinct_bytes_written: written.distinct.len(),
            });
        }
        (counts, arguments)
    }

    fn scalar_access(&mut self, core: Core, element: &View, access: Access) {
        self.counts.scalar_accesses += 1;
        self.touch(core, element, access);
    }

    fn transfer(&mut self, core: Core, transfer: &Transfer<'_>) {
        let (mut elements, mut gm_bytes) = (0, 0);
        for (source, target) in transfer.moves {
            self.touch(core, source, Access::Read);
            self.touch(core, target, Access::Write);
            elements += source.len();
            let global = if source.space == Space::Gm {
                source
            } else {
                target
            };
            gm_bytes += global.len() * global.element.bytes() as u64;
        }
        transfer
            .padding
            .iter()
            .for_each(|view| self.touch(core, view, Access::Write));
        if transfer.by_scalar {
            self.counts.scalar_accesses += 2 * elements;
        } else if gm_bytes > 0 {
            self.counts.dma_transfers += 1;
            *self
                .counts
                .dma_sizes
                .entry(gm_bytes.next_power_of_two())
                .or_default() += 1;
        }
    }

    fn touch_tile(&mut self, tile: &Tile) {
        tile.views()
            .iter()
            .for_each(|view| self.touch(Core::Cube, view, Access::Read));
    }

    fn touch(&mut self, core: Core, view: &View, access: Access) {
        if view.is_empty() {
            return;
        }
        let highest = match view.space {
            Space::Gm => return self.touch_global(view, access),
            Space::Ub => &mut self.counts.ub_bytes,
            Space::L1 => &mut self.counts.l1_bytes,
            Space::L0c => &mut self.counts.l0c_bytes,
        };
        *highest = view
            .extent()
            .map_or(0, |extent| extent.end as u64)
            .max(*highest);
        self.at_work[core as usize] |= core != Core::Cube;
    }

    fn touch_global(&mut self, view: &View, access: Access) {
        let pointer = self.pointers.entry(view.parameter).or_default();
        let tally = match access {
            Access::Read => &mut pointer.read,
            Access::Write => &mut pointer.written,
        };
        let (start, runs) = Runs::of(view);
        tally.bytes += runs.bytes();
        runs.for_each(start, |run| tally.distinct.insert(run));
    }
}

fn describe(parameter: Option<&Parameter>) -> (String, Option<usize>) {
    let Some(parameter) = parameter else {
        return ("computed addresses".into(), None);
    };
    match (parameter.purpose, &parameter.name) {
        (Purpose::SyncAddress, _) => ("sync".into(), None),
        (Purpose::Lock, _) => ("lock".into(), None),
        (Purpose::Workspace, _) => ("workspace".into(), None),
        (Purpose::Argument(position), Some(name)) => (name.to_string(), Some(position)),
        (Purpose::Argument(position), None) => (format!("argument {position}"), Some(position)),
    }
}
