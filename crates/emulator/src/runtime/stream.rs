//! Creating, waiting for and destroying streams.

use std::time::Duration;

use ascend_aot_sys as sys;

use super::Runtime;
use super::failure::{Failure, Outcome};
use super::objects::Handle;
use super::state::Locked;

const STREAMS_PER_DEVICE: usize = 1984;

impl Runtime {
    pub fn create_stream(&self) -> Outcome<Handle> {
        let mut state = self.state.lock();
        let (context, device) = (state.context()?.0, state.device()?);
        let contexts = state
            .streams
            .values()
            .filter_map(|s| state.contexts.find(s.context));
        if contexts.filter(|context| context.device == device).count() >= STREAMS_PER_DEVICE {
            let message = format!("a device has at most {STREAMS_PER_DEVICE} streams");
            return Err(Failure::new(sys::ACL_ERROR_RT_NO_STREAM_RESOURCE, message));
        }
        Ok(state.add_stream(context))
    }

    pub fn destroy_stream(&self, stream: Handle) -> Outcome {
        let mut state = self.state.lock();
        state.explicit_stream(stream)?;
        self.remove_stream(&mut state, stream)
    }

    /// Reports a fault once, and then forgets it.
    pub fn synchronize_stream(&self, stream: Handle) -> Outcome {
        let mut state = self.state.lock();
        let stream = state.resolve_stream(stream)?;
        state.require_not_capturing(stream)?;
        self.drain(&mut state, stream)?;
        state
            .streams
            .get_mut(stream)?
            .fault
            .take()
            .map_or(Ok(()), Err)
    }

    /// Limits how long `wait` waits for other ranks. The emulator's own work does not count.
    pub fn within(&self, milliseconds: i32, wait: impl FnOnce() -> Outcome) -> Outcome {
        if milliseconds < -1 {
            return Err(Failure::invalid(
                "a time-out is -1, for none, or not negative",
            ));
        }
        let limit = u64::try_from(milliseconds).ok().map(Duration::from_millis);
        self.state.lock().thread_mut().wait_limit = limit;
        let outcome = wait();
        self.state.lock().thread_mut().wait_limit = None;
        outcome
    }

    pub fn set_failure_mode(&self, stream: Handle, mode: u64) -> Outcome {
        let mut state = self.state.lock();
        state.explicit_stream(stream)?;
        state.streams.get_mut(stream)?.stops_on_failure =
            mode == u64::from(sys::ACL_STOP_ON_FAILURE);
        Ok(())
    }

    /// Waits for every stream of the thread's context, and reports one fault.
    pub fn synchronize_device(&self) -> Outcome {
        let mut state = self.state.lock();
        let streams = state.streams_of(state.context()?.0);
        let streams: Vec<_> = streams.map(|(stream, _)| stream).collect();
        streams
            .iter()
            .try_for_each(|&stream| state.require_not_capturing(stream))?;
        let mut fault = None;
        for stream in streams {
            // Another thread may destroy a stream while we wait.
            if self.drain(&mut state, stream).is_ok() && fault.is_none() {
                fault = state.streams.get_mut(stream)?.fault.take();
            }
        }
        fault.map_or(Ok(()), Err)
    }

    /// Runs at most one task, and says whether the stream is then idle.
    pub fn query_stream(&self, stream: Handle) -> Outcome<bool> {
        let mut state = self.state.lock();
        let stream = state.resolve_stream(stream)?;
        state.require_not_capturing(stream)?;
        self.step(&mut state, stream)?;
        let idle = state.streams.get(stream)?.backlog() == 0;
        if idle {
            // Nothing is left to run, but the host has now seen that.
            self.drain(&mut state, stream)?;
        }
        Ok(idle)
    }

    pub(super) fn remove_stream(&self, state: &mut Locked<'_>, stream: Handle) -> Outcome {
        while state.streams.get(stream)?.backlog() > 0 {
            self.drain(state, stream)?;
        }
        let stream = state.streams.remove(stream)?;
        state.timelines.close(&stream.stamp);
        if let Some(capture) = stream.capture {
            state.graphs.remove(capture.graph)?;
        }
        Ok(())
    }
}
