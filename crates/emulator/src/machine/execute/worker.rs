//! Runs blocks on one host thread. The cores of a mixed block take turns on it.

use std::cell::Cell;

use super::interpreter::{Pause, Registers, Surroundings};
use super::schedule::Schedule;
use super::signals::Signals;
use crate::machine::fault::{Awaited, Fault, FaultKind};
use crate::machine::library::{Context, CoreState, Global, OnChip};
use crate::machine::observer::{CLEAN, Observer, Site};
use crate::machine::program::Kernel;
use crate::machine::types::{Core, Type};

/// The steps that a core runs at a time: some tens of microseconds.
pub(super) const TURN: u64 = 4096;

/// What the threads of a launch share.
pub(super) struct Job<'a> {
    pub kernel: &'a Kernel,
    pub blocks: u32,
    /// At least as long as the kernel needs.
    pub arguments: &'a [u8],
    pub step_budget: u64,
    pub global: Global<'a>,
    pub schedule: Schedule,
}

/// The storage of one core, which a thread keeps from launch to launch.
#[derive(Default)]
struct Storage {
    registers: Registers,
    chip: OnChip,
}

thread_local! {
    static STORAGE: Cell<Option<Box<[Storage; 3]>>> = const { Cell::new(None) };
}

/// Runs blocks until none is left. `on_progress` is told the steps of each turn.
pub(super) fn work(
    job: &Job<'_>,
    observer: Option<&mut dyn Observer>,
    on_progress: &mut dyn FnMut(u64),
) {
    let mut claimed = job.schedule.claim();
    if claimed.is_none() {
        return;
    }
    // A thread that is ending has no storage any more, but may still flush a stream.
    let storage = STORAGE
        .try_with(Cell::take)
        .ok()
        .flatten()
        .unwrap_or_default();
    let mut worker = Worker {
        job,
        storage,
        observer,
        on_progress,
    };
    worker.prepare();
    while let Some(block) = claimed {
        job.schedule.finish(block, worker.run_block(block));
        claimed = job.schedule.claim();
    }
    let _ = STORAGE.try_with(|slot| slot.set(Some(worker.storage)));
}

struct Worker<'a, 'o> {
    job: &'a Job<'a>,
    storage: Box<[Storage; 3]>,
    observer: Option<&'a mut (dyn Observer + 'o)>,
    on_progress: &'a mut dyn FnMut(u64),
}

impl Worker<'_, '_> {
    /// Sets constants and parameters. No instruction changes them, so they serve every block.
    fn prepare(&mut self) {
        let Job {
            kernel, arguments, ..
        } = *self.job;
        for &core in kernel.cores() {
            let (code, _) = kernel.code(core);
            let Storage { registers, chip } = &mut self.storage[core as usize];
            chip.poison(&code.footprint);
            registers.scalars.clone_from(&code.scalars);
            registers.views.clone_from(&code.views);
            registers.taints.clear();
            if self.observer.is_some() {
                registers.taints.resize(code.scalars.len(), CLEAN);
            }
            for (index, &register) in code.parameters.iter().enumerate() {
                let value = kernel.argument(index, arguments).unwrap_or_default();
                if let Type::Scalar(_) = kernel.parameters()[index].ty {
                    registers.scalars[register as usize] = value;
                } else {
                    let view = &mut registers.views[register as usize];
                    (view.base, view.parameter) = (value as u64, Some(index as u16));
                }
            }
        }
    }

    fn run_block(&mut self, block: u32) -> Result<(), Fault> {
        let (cores, schedule) = (self.job.kernel.cores(), &self.job.schedule);
        let vector_cores = cores.iter().filter(|&&core| core != Core::Cube).count();
        let mut signals = Signals::new(vector_cores);
        let mut states = Core::ALL.map(|core| start_state(block, core, vector_cores as u32));
        let mut pauses = [Pause::Ended; 3];
        for &core in cores {
            let storage = &mut self.storage[core as usize];
            storage.registers.next = 0;
            storage.chip.clear_flags();
            pauses[core as usize] = Pause::Preempted;
        }
        if let Some(observer) = &mut self.observer {
            observer.begin_block(block);
        }

        // Once true, nothing outside the block can unblock a core any more.
        let mut alone = false;
        loop {
            let mut progress = 0;
            for &core in cores {
                let (state, pause) = (&mut states[core as usize], &mut pauses[core as usize]);
                if *pause != Pause::Ended {
                    let before = state.steps;
                    *pause = self
                        .turn(state, &mut signals)
                        .map_err(|kind| self.fault(kind, block, core))?;
                    progress += state.steps - before;
                }
            }
            (self.on_progress)(progress);
            if pauses == [Pause::Ended; 3] {
                break;
            }
            if schedule.is_cancelled(block) {
                return Ok(());
            }
            if let Some((core, awaited)) = blocked(&pauses).filter(|_| progress == 0) {
                if alone || !matches!(awaited, Awaited::Lock { .. }) {
                    return Err(self.fault(FaultKind::Deadlock(awaited), block, core));
                }
                alone = schedule.is_oldest(block);
                std::thread::yield_now();
            }
        }
        if let Some(observer) = &mut self.observer {
            observer.end_block(block);
        }
        Ok(())
    }

    fn turn(&mut self, state: &mut CoreState, signals: &mut Signals) -> Result<Pause, FaultKind> {
        let Job {
            kernel,
            blocks,
            step_budget,
            ref global,
            ..
        } = *self.job;
        if state.steps >= step_budget {
            return Err(FaultKind::BudgetExhausted(step_budget));
        }
        let until = step_budget.min(state.steps + TURN);
        let (code, first_instruction) = kernel.code(state.site.core);
        let Storage { registers, chip } = &mut self.storage[state.site.core as usize];
        let observer = self.observer.as_deref_mut();
        let mut context = Context {
            chip,
            global,
            strings: kernel.strings(),
            observer,
            state,
        };
        registers.run(
            code,
            &mut context,
            &mut Surroundings {
                signals,
                blocks,
                first_instruction,
            },
            until,
        )
    }

    fn fault(&self, kind: FaultKind, block: u32, core: Core) -> Fault {
        let kernel = self.job.kernel;
        let location =
            kernel.code(core).0.locations[self.storage[core as usize].registers.next].clone();
        Fault {
            kind,
            kernel: kernel.name().into(),
            place: Some((block, core)),
            location,
        }
    }
}

fn start_state(block: u32, core: Core, vector_cores: u32) -> CoreState {
    let sub_block = match core {
        Core::Cube => (0, 1),
        Core::Vector0 => (0, vector_cores),
        Core::Vector1 => (1, vector_cores),
    };
    let site = Site {
        core,
        instruction: 0,
        scalar_ops: 0,
    };
    CoreState {
        block,
        sub_block,
        steps: 0,
        atomic: None,
        site,
        taint: CLEAN,
    }
}

/// A core that waits: by preference one that waits for a lock, since the others may wait for it.
fn blocked(pauses: &[Pause; 3]) -> Option<(Core, Awaited)> {
    let waiting = Core::ALL
        .into_iter()
        .zip(pauses)
        .filter_map(|(core, pause)| match pause {
            Pause::Blocked(awaited) => Some((core, *awaited)),
            Pause::Ended | Pause::Preempted => None,
        });
    waiting.min_by_key(|(_, awaited)| !matches!(awaited, Awaited::Lock { .. }))
}
