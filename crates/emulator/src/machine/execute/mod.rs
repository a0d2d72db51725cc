//! Launches a kernel.

mod interpreter;
mod schedule;
mod signals;
mod taint;
mod threads;
mod worker;

use super::fault::{Fault, FaultKind};
use super::library::Global;
use super::memory::Memory;
use super::observer::Observer;
use super::program::Kernel;
use schedule::Schedule;
use worker::Job;

/// A budget that stops an endless loop within seconds, and is many times what one core needs for
/// its share of the largest tensors.
pub const DEFAULT_STEP_BUDGET: u64 = 1 << 30;

/// What a launch needs besides its kernel.
pub struct Launch<'a> {
    pub blocks: u32,
    /// The argument block, laid out as [`Kernel::parameters`] says.
    pub arguments: &'a [u8],
    pub memory: &'a Memory,
    /// The most steps that one core may take in one block. A step is an instruction, 256 bytes
    /// that a library call handles, or 1024 multiply-adds.
    pub step_budget: u64,
    /// Makes the blocks run in order on the calling thread.
    pub observer: Option<&'a mut dyn Observer>,
}

/// Called on each thread of a launch with that thread's work, to which it may give an observer.
type Equip<'a> = &'a (dyn Fn(&mut dyn FnMut(Option<&mut dyn Observer>)) + Sync);

impl Kernel {
    /// Runs all blocks to their end, on every core of the host, or on `RAYON_NUM_THREADS` threads.
    ///
    /// # Errors
    ///
    /// The fault of the first block that has one. Later blocks may or may not have run.
    pub fn launch(&self, launch: Launch<'_>) -> Result<(), Fault> {
        self.launch_with(launch, &|work| work(None))
    }

    /// The same, where `equip` starts each thread's work, unless the launch has an observer.
    pub(crate) fn launch_with(&self, launch: Launch<'_>, equip: Equip<'_>) -> Result<(), Fault> {
        let Launch {
            blocks,
            arguments,
            memory,
            step_budget,
            observer,
        } = launch;
        if arguments.len() < self.argument_bytes() {
            let (given, needed) = (arguments.len(), self.argument_bytes());
            let kind = FaultKind::ShortArguments { given, needed };
            return Err(Fault {
                kind,
                kernel: self.name().into(),
                place: None,
                location: None,
            });
        }
        let global = Global::new(memory, self.parameters(), self.pointers(arguments));
        let schedule = Schedule::new(blocks);
        let job = Job {
            kernel: self,
            blocks,
            arguments,
            step_budget,
            global,
            schedule,
        };
        if observer.is_some() {
            worker::work(&job, observer, &mut |_| {});
        } else if blocks == 1 {
            threads::work_alone(&job, equip);
        } else {
            threads::work_in_parallel(&job, equip);
        }
        job.schedule.into_outcome()
    }
}
