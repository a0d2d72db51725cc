//! Capturing a stream into a graph, and replaying it.

use std::{mem, thread};

use ascend_aot_sys as sys;

use super::Runtime;
use super::failure::{Failure, Outcome};
use super::objects::Handle;
use super::state::{Capture, CaptureMode, Graph, State};

impl Runtime {
    pub fn begin_capture(&self, stream: Handle, mode: CaptureMode) -> Outcome {
        let mut state = self.state.lock();
        let context = state.explicit_stream(stream)?.context;
        state.require_not_capturing(stream)?;
        let graph = state.graphs.add(Graph {
            context,
            tasks: Vec::new(),
        });
        let thread = thread::current().id();
        state.streams.get_mut(stream)?.capture = Some(Capture {
            graph,
            mode,
            thread,
        });
        Ok(())
    }

    /// The graph that is being captured from the stream.
    pub fn capture_info(&self, stream: Handle) -> Outcome<Option<Handle>> {
        Ok(self.state.lock().explicit_stream(stream)?.captured_graph())
    }

    pub fn exchange_capture_mode(&self, mode: CaptureMode) -> CaptureMode {
        mem::replace(&mut self.state.lock().thread_mut().capture_mode, mode)
    }

    pub fn end_capture(&self, stream: Handle) -> Outcome<Handle> {
        let mut state = self.state.lock();
        state.explicit_stream(stream)?;
        let Some(capture) = state.streams.get_mut(stream)?.capture.take() else {
            let message = format!("stream {stream} is not being captured");
            return Err(Failure::new(sys::ACL_ERROR_RT_STREAM_NOT_CAPTURED, message));
        };
        if capture.mode != CaptureMode::Relaxed && capture.thread != thread::current().id() {
            // CANN ends the capture all the same, and discards it.
            state.graphs.remove(capture.graph)?;
            let message = "a capture must end on the thread that began it, unless it is relaxed";
            return Err(Failure::new(
                sys::ACL_ERROR_RT_STREAM_CAPTURE_WRONG_THREAD,
                message,
            ));
        }
        Ok(capture.graph)
    }

    pub fn replay(&self, graph: Handle, stream: Handle) -> Outcome {
        let mut state = self.state.lock();
        let stream = state.resolve_stream(stream)?;
        state.require_not_capturing(stream)?;
        if finished(&state, graph)?.context != state.context()?.0 {
            let message = format!("graph {graph} does not belong to this thread's context");
            return Err(Failure::new(sys::ACL_ERROR_RT_MODEL_CONTEXT, message));
        }
        // A replay is one task to a card, so its parts all go in however many they are.
        self.make_room(&mut state, stream)?;
        let tasks = state.graphs.get(graph)?.tasks.clone();
        let enqueued =
            (tasks.into_iter()).try_for_each(|task| state.enqueue(stream, task, Some(graph)));
        // Another rank may be waiting for one of them.
        self.progress.notify_all();
        enqueued
    }

    pub fn destroy_graph(&self, graph: Handle) -> Outcome {
        let mut state = self.state.lock();
        finished(&state, graph)?;
        state.graphs.remove(graph).map(drop)
    }
}

/// Refuses a blocking copy or memset if a capture in the thread's context bars it.
pub(super) fn check_blocking_allowed(state: &State) -> Outcome {
    let own_mode = state.thread().capture_mode;
    let bars = |capture: &Capture| match (own_mode, capture.mode) {
        (CaptureMode::Relaxed, _) | (_, CaptureMode::Relaxed) => false,
        (CaptureMode::Global, CaptureMode::Global) => true,
        _ => capture.thread == thread::current().id(),
    };
    if state.captures(state.context()?.0).any(bars) {
        let message = "a blocking copy or memset is not allowed during a capture";
        return Err(Failure::new(
            sys::ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT,
            message,
        ));
    }
    Ok(())
}

fn finished(state: &State, graph: Handle) -> Outcome<&Graph> {
    if state.is_capturing(graph) {
        let message = format!("graph {graph} is still being captured");
        return Err(Failure::new(sys::ACL_ERROR_RT_MODEL_CAPTURED, message));
    }
    state.graphs.get(graph)
}
