//! Deferred execution: a task runs when something waits for it, or when its queue is full.

use std::sync::Arc;
use std::time::Instant;

use ascend_aot_sys as sys;

use super::Runtime;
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
        self.progress.notify_all();
    }

    /// Adds a task to the stream, or to the graph that is being captured from it.
    pub(super) fn submit(&self, state: &mut Locked<'_>, stream: Handle, task: Task) -> Outcome {
        let task = Arc::new(task);
        match state.streams.get(stream)?.captured_graph() {
            Some(graph) => state.graphs.get_mut(graph)?.tasks.push(task),
            None => {
                self.make_room(state, stream)?;
                state.enqueue(stream, task, None)?;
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
        state.timelines.observe(&stamp);
        Ok(())
    }

    /// Takes a step, or sleeps until another thread may have made one possible.
    pub(super) fn advance(&self, state: &mut Locked<'_>, stream: Handle) -> Outcome {
        if !self.step(state, stream)? {
            self.progress.wait(state);
        }
        Ok(())
    }

    /// Runs the stream's next task, or that of the stream that it waits for. Returns whether there
    /// was one that could run.
    pub(super) fn step(&self, state: &mut Locked<'_>, stream: Handle) -> Outcome<bool> {
        let Some(handle) = runnable(state, stream)? else {
            return Ok(false);
        };
        let stream = state.streams.get_mut(handle)?;
        let Some(queued) = stream.queue.pop_front() else {
            return Ok(false);
        };
        stream.running = true;

        let mut outcome = check_needs(state, &queued);
        if let Work::Record(mark) = &queued.task.work {
            mark.reached.get_or_init(Instant::now);
        } else if outcome.is_ok() {
            outcome = Locked::unlocked(state, || self.execute(&queued.task.work, &queued.stamp));
            outcome = check_needs(state, &queued).and(outcome);
        }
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
        self.progress.notify_all();
        Ok(true)
    }
}

/// The stream whose front task must run next for `handle` to advance, unless it is held or busy.
fn runnable(state: &State, mut handle: Handle) -> Outcome<Option<Handle>> {
    // This ends, because a wait only ever refers to a record that was queued before it.
    loop {
        let stream = state.streams.get(handle)?;
        if stream.running || state.is_held(handle) {
            return Ok(None);
        }
        match stream.queue.front().map(|queued| &queued.task.work) {
            Some(Work::Wait(mark)) if mark.reached.get().is_none() => handle = mark.stream,
            _ => return Ok(Some(handle)),
        }
    }
}

fn check_needs(state: &State, queued: &Queued) -> Outcome {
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
