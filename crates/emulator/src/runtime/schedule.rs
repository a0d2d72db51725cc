//! Deferred execution: a task runs when something waits for it, or when its queue is full.

use std::sync::Arc;
use std::time::Instant;

use ascend_aot_sys as sys;

use super::Runtime;
use super::collective::Meeting;
use super::failure::{Failure, Outcome};
use super::objects::Handle;
use super::state::{Locked, Queued, State};
use super::task::{Resource, Task, Work};

/// How many tasks a stream takes before submission blocks.
const QUEUE_DEPTH: usize = 2048;

impl Runtime {
    /// Stops one stream, or all, from running tasks until [`Runtime::release`].
    pub fn hold(&self, stream: Option<Handle>) {
        self.state.lock().holds.push(stream);
    }

    pub fn release(&self, stream: Option<Handle>) {
        let mut state = self.state.lock();
        if let Some(position) = state.holds.iter().position(|&held| held == stream) {
            state.holds.swap_remove(position);
        }
        self.note_progress(&mut state);
    }

    /// Adds a task to the stream, or to the graph that is being captured from it.
    pub(super) fn submit(&self, state: &mut Locked<'_>, stream: Handle, task: Task) -> Outcome {
        let task = Arc::new(task);
        match state.streams.get(stream)?.captured_graph() {
            Some(graph) => state.graphs.get_mut(graph)?.tasks.push(task),
            None => {
                self.make_room(state, stream)?;
                state.enqueue(stream, task, None)?;
                // Another rank may be waiting for it.
                self.progress.notify_all();
            }
        }
        Ok(())
    }

    pub(super) fn make_room(&self, state: &mut Locked<'_>, stream: Handle) -> Outcome {
        while state.streams.get(stream)?.backlog() >= QUEUE_DEPTH {
            self.advance(state, stream)?;
        }
        Ok(())
    }

    /// Returns when everything submitted so far has run.
    pub(super) fn drain(&self, state: &mut Locked<'_>, stream: Handle) -> Outcome {
        let submitted = state.streams.get(stream)?.submitted();
        let stamp = state.streams.get(stream)?.stamp.clone();
        while state.streams.get(stream)?.completed < submitted {
            self.advance(state, stream)?;
        }
        let learned = state.streams.get(stream)?.learned.clone();
        [stamp, learned]
            .iter()
            .for_each(|each| state.timelines.observe(each));
        Ok(())
    }

    /// Takes a step, or sleeps until another thread may have made one possible.
    pub(super) fn advance(&self, state: &mut Locked<'_>, stream: Handle) -> Outcome {
        if !self.step(state, stream)? {
            match next(state, stream)? {
                Next::Ranks(group) => self.await_ranks(state, group)?,
                _ => self.progress.wait(state),
            }
        }
        Ok(())
    }

    /// Runs the stream's next task, or that of the stream that it waits for. Returns whether there
    /// was one that could run.
    pub(super) fn step(&self, state: &mut Locked<'_>, stream: Handle) -> Outcome<bool> {
        let (handle, is_crossed) = match next(state, stream)? {
            Next::Run(handle) => (handle, false),
            Next::Crossed(handle) => (handle, true),
            Next::Busy | Next::Ranks(_) => return Ok(false),
        };
        let stream = state.streams.get_mut(handle)?;
        if let Some(task) = stream.queue.front().map(|queued| Arc::clone(&queued.task))
            && let Work::Collective(collective) = &task.work
        {
            if is_crossed {
                self.fail_crossed(state, collective)?;
            }
            return self.meet(state, handle, collective).map(|()| true);
        }
        let is_stopped = stream.stops_on_failure && stream.fault.is_some();
        let Some(queued) = stream.queue.pop_front() else {
            return Ok(false);
        };
        stream.running = true;

        let mut outcome = check_needs(state, &queued);
        if let Work::Record(mark) = &queued.task.work {
            mark.reached.get_or_init(Instant::now);
        } else if outcome.is_ok() && !is_stopped {
            // SAFETY: a queued task names only pinned host memory, which it keeps allocated.
            let execute = || unsafe { self.execute(&queued.task.work, &queued.stamp) };
            outcome = Locked::unlocked(state, execute);
            outcome = check_needs(state, &queued).and(outcome);
        }
        self.complete(state, handle, outcome).map(|()| true)
    }

    /// Ends the task that the stream is running.
    pub(super) fn complete(
        &self,
        state: &mut State,
        handle: Handle,
        mut outcome: Outcome,
    ) -> Outcome {
        if let Err(fault) = &mut outcome {
            // Noted now, since no sync may come to report it, and not again by one that does.
            state.note(fault);
            fault.is_misuse = false;
        }

        let stream = state.streams.get_mut(handle)?;
        stream.running = false;
        stream.completed += 1;
        // A card may report a later fault instead, but the first is the one that explains.
        stream.fault = stream.fault.take().or(outcome.err());
        self.note_progress(state);
        Ok(())
    }
}

/// What must happen for a stream to advance.
enum Next {
    /// This stream's front task must run.
    Run(Handle),
    /// This stream's collective waits for itself, by way of another communicator.
    Crossed(Handle),
    /// Some rank of this group must enqueue a collective.
    Ranks(Handle),
    /// A stream must be released, or finish its task.
    Busy,
}

fn next(state: &State, mut handle: Handle) -> Outcome<Next> {
    // A wait only refers to a record that was queued before it, so any circle has a collective.
    let mut collectives = Vec::new();
    loop {
        let stream = state.streams.get(handle)?;
        if stream.running || state.is_held(handle) {
            return Ok(Next::Busy);
        }
        match stream.queue.front().map(|queued| &queued.task.work) {
            Some(Work::Wait(mark)) if mark.reached.get().is_none() => handle = mark.stream,
            Some(Work::Collective(_)) if collectives.contains(&handle) => {
                return Ok(Next::Crossed(handle));
            }
            Some(Work::Collective(collective)) => match state.meeting(collective)? {
                Meeting::Now => return Ok(Next::Run(handle)),
                Meeting::Incomplete(group) => return Ok(Next::Ranks(group)),
                Meeting::After(other) => collectives.push(std::mem::replace(&mut handle, other)),
            },
            _ => return Ok(Next::Run(handle)),
        }
    }
}

pub(super) fn check_needs(state: &State, queued: &Queued) -> Outcome {
    let mut needs = queued
        .task
        .needs
        .iter()
        .copied()
        .chain(queued.graph.map(Resource::Graph));
    needs
        .find(|&resource| !state.is_live(resource))
        .map_or(Ok(()), |released| {
            let work = &queued.task.work;
            let message = format!("{released} while {work} still needed it; synchronise first");
            Err(Failure::misuse(
                sys::ACL_ERROR_RT_SUSPECT_REMOTE_ERROR,
                message,
            ))
        })
}
