//! One block on its cores: pipes that run in order, and wait for each other only where told to.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use crate::machine::{Core, Pipe};
use crate::profiler::cost::Cost;
use crate::profiler::step::{Action, Channel, Recording, StepId, Steps};

use super::memory::{Flight, SharedMemory};

/// How many steps a core hands out ahead of its pipes. This bounds memory, and costs no cycles.
const LOOKAHEAD: usize = 512;

/// Cycles for each pipe of each core of a block.
pub type PipeCycles = [[u64; Pipe::ALL.len()]; Core::ALL.len()];

/// A stretch of time for which a pipe is busy. Those of one pipe do not overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub core: Core,
    pub pipe: Pipe,
    pub start: u64,
    pub end: u64,
    pub activity: Activity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    BlockStart,
    Scalar,
    Work(StepId),
}

/// A pipe that wants global memory from cycle `at`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    pub at: u64,
    core: Core,
    pipe: Pipe,
}

pub struct Block {
    recording: Rc<Recording>,
    cores: [CoreState; Core::ALL.len()],
    signals: BTreeMap<Channel, VecDeque<u64>>,
    busy: PipeCycles,
    spans: Vec<Span>,
    /// No more spans than this are kept.
    span_limit: usize,
    /// When the first instruction ran.
    running_from: u64,
}

#[derive(Default)]
struct CoreState {
    next_step: usize,
    next_address: usize,
    pipes: [PipeState; Pipe::ALL.len()],
}

#[derive(Default)]
struct PipeState {
    queue: VecDeque<Issued>,
    /// When the next step can start.
    free_at: u64,
    /// When all work so far has its result.
    done_at: u64,
    /// The first step in the queue has made a request.
    awaits_memory: bool,
    /// When that step started and what is left of it, once its first piece has moved.
    flight: Option<(u64, Flight)>,
}

#[derive(Clone, Copy)]
struct Issued {
    step: StepId,
    at: u64,
    address: u64,
}

impl Block {
    /// A block that its cores take at cycle `taken`, and that runs `start_cycles` later.
    pub fn new(recording: Rc<Recording>, taken: u64, start_cycles: u64, span_limit: usize) -> Self {
        let mut block = Self {
            recording,
            cores: Default::default(),
            signals: BTreeMap::new(),
            busy: PipeCycles::default(),
            spans: Vec::new(),
            span_limit,
            running_from: taken + start_cycles,
        };
        for core in Core::ALL {
            if !block.recording.cores[core as usize].steps.is_empty() {
                block.occupy(
                    core,
                    Pipe::S,
                    taken,
                    Cost::blocking(start_cycles),
                    Activity::BlockStart,
                );
            }
        }
        block
    }

    /// Runs until every pipe has ended, or waits for memory or for a pipe that does.
    pub fn advance(&mut self, steps: &Steps, mut request: impl FnMut(Request)) {
        let mut progressed = true;
        while std::mem::take(&mut progressed) {
            for core in Core::ALL {
                progressed |= self.issue(core, steps);
                for pipe in Pipe::ALL {
                    while self.run_next(core, pipe, steps, &mut request) {
                        progressed = true;
                    }
                }
            }
        }
    }

    /// Moves a piece of the transfer that made a request. Returns the request for its next piece.
    pub fn serve(
        &mut self,
        request: Request,
        steps: &Steps,
        memory: &mut SharedMemory,
    ) -> Option<Request> {
        let Request { at, core, pipe } = request;
        let state = self.pipe(core, pipe);
        let Issued { step, address, .. } = *state.queue.front()?;
        let Action::Work {
            cost,
            traffic: Some(traffic),
            ..
        } = &steps.get(step).action
        else {
            return None;
        };
        let begin = || (at, memory.begin(address, traffic, cost.occupancy));
        let (start, mut flight) = state.flight.take().unwrap_or_else(begin);
        let at = memory.move_piece(at, &mut flight);
        if flight.pieces > 0 {
            state.flight = Some((start, flight));
            return Some(Request { at, ..request });
        }
        state.awaits_memory = false;
        state.queue.pop_front();
        self.occupy(
            core,
            pipe,
            start,
            Cost {
                occupancy: at - start,
                ..*cost
            },
            Activity::Work(step),
        );
        None
    }

    /// After [`Block::advance`], a block that does not has ended.
    pub fn awaits_memory(&self) -> bool {
        self.pipes().any(|pipe| pipe.awaits_memory)
    }

    /// The cycle at which the block ends, and what its pipes did.
    pub fn finish(self) -> (u64, PipeCycles, Vec<Span>) {
        let end = self
            .pipes()
            .map(PipeState::idle_at)
            .fold(self.running_from, u64::max);
        let end = self.running_from + self.recording.extrapolate(end - self.running_from);
        let busy = self
            .busy
            .map(|core| core.map(|cycles| self.recording.extrapolate(cycles)));
        (end, busy, self.spans)
    }

    /// Lets the scalar pipe hand out steps until it reaches one of its own.
    fn issue(&mut self, core: Core, steps: &Steps) -> bool {
        let pipes = &self.cores[core as usize].pipes;
        let queued: usize = pipes.iter().map(|pipe| pipe.queue.len()).sum();
        let mut issued = 0;
        while queued + issued < LOOKAHEAD && self.pipe(core, Pipe::S).queue.is_empty() {
            let state = &mut self.cores[core as usize];
            let recording = &self.recording.cores[core as usize];
            let Some(&id) = recording.steps.get(state.next_step) else {
                break;
            };
            let step = steps.get(id);
            state.next_step += 1;
            let mut address = 0;
            if let Action::Work {
                traffic: Some(_), ..
            } = step.action
            {
                address = recording.addresses[state.next_address];
                state.next_address += 1;
            }
            let now = self.pipe(core, Pipe::S).free_at;
            self.occupy(
                core,
                Pipe::S,
                now,
                Cost::blocking(step.scalar_cycles),
                Activity::Scalar,
            );
            let at = now + step.scalar_cycles;
            self.pipe(core, step.pipe).queue.push_back(Issued {
                step: id,
                at,
                address,
            });
            issued += 1;
        }
        issued > 0
    }

    /// Runs the first step in a pipe's queue, unless it has to wait.
    fn run_next(
        &mut self,
        core: Core,
        pipe: Pipe,
        steps: &Steps,
        request: &mut impl FnMut(Request),
    ) -> bool {
        let state = self.pipe(core, pipe);
        let Some(&Issued { step, at, .. }) = state.queue.front() else {
            return false;
        };
        let (now, idle_at) = (state.free_at.max(at), state.idle_at().max(at));
        let resume_at = match steps.get(step).action {
            Action::Work {
                traffic: Some(_), ..
            } => {
                if !std::mem::replace(&mut state.awaits_memory, true) {
                    request(Request {
                        at: now,
                        core,
                        pipe,
                    });
                }
                None
            }
            Action::Work { cost, .. } => {
                self.occupy(core, pipe, now, cost, Activity::Work(step));
                Some(now + cost.occupancy)
            }
            Action::Signal { channel, delay } => {
                self.signals
                    .entry(channel)
                    .or_default()
                    .push_back(idle_at + delay);
                Some(now)
            }
            Action::Wait(channel) => self.signals.get_mut(&channel).and_then(VecDeque::pop_front),
            Action::Barrier => Some(idle_at),
            Action::Join(which) => self.drained_at(core, |other| {
                other != pipe && which.is_none_or(|which| which == other)
            }),
        };
        let Some(resume_at) = resume_at else {
            return false;
        };
        let state = self.pipe(core, pipe);
        state.free_at = now.max(resume_at);
        state.queue.pop_front();
        true
    }

    /// When the chosen pipes have done all their work, if that is known yet.
    fn drained_at(&self, core: Core, chosen: impl Fn(Pipe) -> bool) -> Option<u64> {
        Pipe::ALL
            .into_iter()
            .filter(|&pipe| chosen(pipe))
            .try_fold(0, |latest, pipe| {
                let state = &self.cores[core as usize].pipes[pipe as usize];
                state.queue.is_empty().then(|| state.idle_at().max(latest))
            })
    }

    fn occupy(&mut self, core: Core, pipe: Pipe, from: u64, cost: Cost, activity: Activity) {
        let state = self.pipe(core, pipe);
        // Where work overlaps the latency of earlier work, that time belongs to the earlier.
        let start = from.max(state.done_at);
        state.free_at = from + cost.occupancy;
        state.done_at = start.max(state.free_at + cost.latency);
        let end = state.done_at;
        self.busy[core as usize][pipe as usize] += end - start;
        match self.spans.last_mut() {
            Some(last)
                if activity == Activity::Scalar
                    && (last.core, last.activity, last.end) == (core, activity, start) =>
            {
                last.end = end;
            }
            _ if start == end => {}
            _ => self.keep(Span {
                core,
                pipe,
                start,
                end,
                activity,
            }),
        }
    }

    fn keep(&mut self, span: Span) {
        if self.spans.len() < self.span_limit {
            self.spans.push(span);
        }
    }

    fn pipe(&mut self, core: Core, pipe: Pipe) -> &mut PipeState {
        &mut self.cores[core as usize].pipes[pipe as usize]
    }

    fn pipes(&self) -> impl Iterator<Item = &PipeState> {
        self.cores.iter().flat_map(|core| &core.pipes)
    }
}

impl PipeState {
    fn idle_at(&self) -> u64 {
        self.free_at.max(self.done_at)
    }
}
