//! Events: ordering between streams, and timing.

use std::sync::{Arc, OnceLock};

use ascend_aot_sys as sys;

use super::Runtime;
use super::failure::{Failure, Outcome};
use super::objects::Handle;
use super::state::{Event, Record, State};
use super::task::{Mark, Work};

const KNOWN_FLAGS: u32 =
    sys::ACL_EVENT_SYNC | sys::ACL_EVENT_CAPTURE_STREAM_PROGRESS | sys::ACL_EVENT_TIME_LINE;

impl Runtime {
    pub fn create_event(&self, flags: u32) -> Outcome<Handle> {
        let mut state = self.state.lock();
        let device = state.device()?;
        if flags == 0 || flags & !KNOWN_FLAGS != 0 {
            return Err(Failure::invalid(format!(
                "{flags:#x} is not a set of event flags"
            )));
        }
        Ok(state.events.add(Event {
            device,
            flags,
            record: Record::Never,
        }))
    }

    /// Records and waits that are queued stay valid.
    pub fn destroy_event(&self, event: Handle) -> Outcome {
        self.state.lock().events.remove(event).map(drop)
    }

    pub fn record_event(&self, event: Handle, stream: Handle) -> Outcome {
        let mut state = self.state.lock();
        let stream = state.resolve_stream(stream)?;
        if state.events.get(event)?.device != state.device()? {
            return Err(Failure::invalid(format!(
                "event {event} belongs to another device"
            )));
        }
        let record = if let Some(graph) = state.streams.get(stream)?.captured_graph() {
            Record::Captured(graph)
        } else {
            self.make_room(&mut state, stream)?;
            let stamp = state.streams.get(stream)?.stamp.clone();
            let mark = Arc::new(Mark {
                stream,
                stamp,
                reached: OnceLock::new(),
            });
            self.submit(&mut state, stream, Work::Record(Arc::clone(&mark)).into())?;
            Record::At(mark)
        };
        state.events.get_mut(event)?.record = record;
        Ok(())
    }

    pub fn wait_for_event(&self, stream: Handle, event: Handle) -> Outcome {
        let mut state = self.state.lock();
        let stream = state.resolve_stream(stream)?;
        let event = state.events.get(event)?;
        if event.flags & sys::ACL_EVENT_SYNC == 0 {
            let message = "a stream can only wait for an event made with ACL_EVENT_SYNC";
            return Err(Failure::new(sys::ACL_ERROR_RT_FEATURE_NOT_SUPPORT, message));
        }
        let capturing = state.streams.get(stream)?.captured_graph();
        match (event.record.clone(), capturing) {
            (Record::Never, _) => Ok(()),
            (Record::At(mark), None) => self.submit(&mut state, stream, Work::Wait(mark).into()),
            (Record::At(_), Some(_)) => Err(Failure::new(
                sys::ACL_ERROR_RT_CAPTURE_DEPENDENCY,
                "a capturing stream cannot wait for an event recorded outside the capture",
            )),
            (Record::Captured(graph), _) if capturing == Some(graph) => Ok(()),
            (Record::Captured(_), _) => Err(Failure::unsupported("capture across streams")),
        }
    }

    /// Runs at most one task, and says whether the event is then complete.
    pub fn query_event(&self, event: Handle) -> Outcome<bool> {
        let mut state = self.state.lock();
        let Some(mark) = mark_of(&state, event)? else {
            return Ok(true);
        };
        if mark.reached.get().is_none() {
            self.step(&mut state, mark.stream)?;
        }
        let complete = mark.reached.get().is_some();
        if complete {
            state.timelines.observe(&mark.stamp);
        }
        Ok(complete)
    }

    /// Leaves a fault for the stream's own sync to report.
    pub fn synchronize_event(&self, event: Handle) -> Outcome {
        let mut state = self.state.lock();
        let Some(mark) = mark_of(&state, event)? else {
            return Ok(());
        };
        while mark.reached.get().is_none() {
            self.advance(&mut state, mark.stream)?;
        }
        state.timelines.observe(&mark.stamp);
        Ok(())
    }

    /// The host's wall time between two records.
    pub fn elapsed_ms(&self, start: Handle, end: Handle) -> Outcome<f32> {
        let state = self.state.lock();
        let time = |event: Handle| {
            let timed = state.events.get(event)?.flags & sys::ACL_EVENT_TIME_LINE != 0;
            let reached = mark_of(&state, event)?.and_then(|mark| mark.reached.get().copied());
            reached.filter(|_| timed).ok_or_else(|| {
                let message = format!(
                    "event {event} has no time: make it with ACL_EVENT_TIME_LINE, record it and \
                     synchronise"
                );
                Failure::new(sys::ACL_ERROR_RT_INTERNAL_ERROR, message)
            })
        };
        let (start, end) = (time(start)?, time(end)?);
        // One of the two differences saturates at zero.
        Ok(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1e3)
    }
}

fn mark_of(state: &State, event: Handle) -> Outcome<Option<Arc<Mark>>> {
    match &state.events.get(event)?.record {
        Record::Never => Ok(None),
        Record::At(mark) => Ok(Some(Arc::clone(mark))),
        Record::Captured(_) => Err(Failure::new(
            sys::ACL_ERROR_RT_EVENT_CAPTURED,
            format!("event {event} was recorded during a capture, so the host cannot wait for it"),
        )),
    }
}
