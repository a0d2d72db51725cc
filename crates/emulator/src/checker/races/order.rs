//! What a block's flags and barriers order, as one vector clock for each pipe.

use std::collections::VecDeque;

use crate::checker::access::{Agent, Origin};
use crate::machine::{CORE_FLAG_IDS, Core, Flag, Pipe};

/// For each agent, how many of its operations are known to be complete.
#[derive(Clone, Copy, Default)]
struct Clock([u32; Agent::COUNT]);

impl Clock {
    fn join(&mut self, other: &Self) {
        for (own, &other) in self.0.iter_mut().zip(&other.0) {
            *own = other.max(*own);
        }
    }
}

/// A piece of work that a pipe has been given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Operation {
    pub agent: Agent,
    /// Its place among the agent's operations, from 1.
    pub number: u32,
    pub origin: Origin,
}

/// A flag that is set, by this instruction.
#[derive(Clone, Copy)]
struct Signal {
    clock: Clock,
    instruction: u32,
}

/// The ordering within one block.
#[derive(Default)]
pub struct Order {
    issued: [u32; Agent::COUNT],
    clocks: [Clock; Agent::COUNT],
    /// The flags that are set and not yet waited for, which are few, by core.
    flags: [Vec<(Flag, Signal)>; Core::ALL.len()],
    /// By id, the signals that each core has sent and the other side has not taken. The cube's
    /// are queued once for each vector core.
    to_cube: [[VecDeque<Signal>; Core::ALL.len()]; CORE_FLAG_IDS],
    from_cube: [[VecDeque<Signal>; Core::ALL.len()]; CORE_FLAG_IDS],
    /// What was complete when a lock was last released.
    released: Clock,
    has_locked: [bool; Core::ALL.len()],
}

impl Order {
    pub fn issue(&mut self, agent: Agent, origin: Origin) -> Operation {
        let index = agent.index();
        // Pipe S runs in order, and so do multiplications. Other pipes overlap their own work.
        if matches!(agent.pipe, Pipe::S | Pipe::M) {
            self.clocks[index].0[index] = self.issued[index];
        }
        self.issued[index] = self.issued[index].saturating_add(1);
        self.latest(agent, origin)
    }

    /// The operation that the agent was given last.
    pub fn latest(&self, agent: Agent, origin: Origin) -> Operation {
        Operation {
            agent,
            number: self.issued[agent.index()],
            origin,
        }
    }

    /// How many operations of `agent` are complete before the newest one of `observer` starts.
    pub fn complete(&self, agent: Agent, observer: Agent) -> u32 {
        self.clocks[observer.index()].0[agent.index()]
    }

    pub fn barrier(&mut self, core: Core, pipe: Option<Pipe>) {
        match pipe {
            Some(pipe) => {
                let index = Agent::new(core, pipe).index();
                self.clocks[index].0[index] = self.issued[index];
            }
            None => {
                let mut all = Clock::default();
                for pipe in Pipe::ALL {
                    all.join(&self.after(Agent::new(core, pipe)));
                }
                self.learn(Agent::new(core, Pipe::S), &all);
            }
        }
    }

    /// Fails with the instruction that set the flag before, if it is still set.
    pub fn set_flag(&mut self, core: Core, flag: Flag, instruction: u32) -> Result<(), u32> {
        let clock = self.after(Agent::new(core, flag.from));
        let earlier = self.take_flag(core, flag);
        self.flags[core as usize].push((flag, Signal { clock, instruction }));
        earlier.map_or(Ok(()), |earlier| Err(earlier.instruction))
    }

    pub fn wait_flag(&mut self, core: Core, flag: Flag) {
        if let Some(signal) = self.take_flag(core, flag) {
            self.learn(Agent::new(core, flag.to), &signal.clock);
        }
    }

    /// `cores` are those that run the block.
    pub fn set_core_flag(&mut self, agent: Agent, id: u8, instruction: u32, cores: &[Core]) {
        let (clock, id) = (self.after(agent), usize::from(id));
        let signal = Signal { clock, instruction };
        if agent.core == Core::Cube {
            for &core in cores.iter().filter(|&&core| core != Core::Cube) {
                self.from_cube[id][core as usize].push_back(signal);
            }
        } else {
            self.to_cube[id][agent.core as usize].push_back(signal);
        }
    }

    pub fn wait_core_flag(&mut self, core: Core, id: u8) {
        let queues = match core {
            Core::Cube => &mut self.to_cube[usize::from(id)][..],
            _ => &mut self.from_cube[usize::from(id)][core as usize..=core as usize],
        };
        let mut clock = Clock::default();
        for signal in queues.iter_mut().filter_map(VecDeque::pop_front) {
            clock.join(&signal.clock);
        }
        self.learn(Agent::new(core, Pipe::S), &clock);
    }

    pub fn lock(&mut self, core: Core) {
        self.has_locked[core as usize] = true;
        let released = self.released;
        self.learn(Agent::new(core, Pipe::S), &released);
    }

    pub fn unlock(&mut self, core: Core) {
        self.released.join(&self.after(Agent::new(core, Pipe::S)));
    }

    /// Whether the core is ordered after what other blocks did before they released a lock.
    pub fn has_locked(&self, core: Core) -> bool {
        self.has_locked[core as usize]
    }

    /// Whether the operation was complete when this block released a lock.
    pub fn was_released(&self, operation: &Operation) -> bool {
        operation.number <= self.released.0[operation.agent.index()]
    }

    /// A flag that is set and was never waited for, with the instruction that set it.
    pub fn leftover_flag(&self) -> Option<(String, u32)> {
        let within = self.flags.iter().flatten().next();
        within
            .map(|(flag, signal)| (flag.to_string(), signal.instruction))
            .or_else(|| {
                (0..CORE_FLAG_IDS).find_map(|id| {
                    let signal = self.to_cube[id]
                        .iter()
                        .chain(&self.from_cube[id])
                        .flatten()
                        .next()?;
                    Some((format!("cross-core flag {id}"), signal.instruction))
                })
            })
    }

    fn take_flag(&mut self, core: Core, flag: Flag) -> Option<Signal> {
        let flags = &mut self.flags[core as usize];
        let position = flags.iter().position(|(set, _)| *set == flag)?;
        Some(flags.swap_remove(position).1)
    }

    /// What is complete once the agent has finished all that it was given.
    fn after(&self, agent: Agent) -> Clock {
        let mut clock = self.clocks[agent.index()];
        clock.0[agent.index()] = self.issued[agent.index()];
        clock
    }

    /// Pipe S issues the work of the others, so what it waits for holds them back too.
    fn learn(&mut self, agent: Agent, clock: &Clock) {
        let pipes = if agent.pipe == Pipe::S {
            &Pipe::ALL[..]
        } else {
            &[agent.pipe]
        };
        for &pipe in pipes {
            self.clocks[Agent { pipe, ..agent }.index()].join(clock);
        }
    }
}
