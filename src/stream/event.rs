//! Points in a stream's work.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use ascend_aot_sys::{ACL_EVENT_SYNC, ACL_EVENT_TIME_LINE};

use super::handle::Stream;
use super::lane::{Lane, Turn};
use super::state::CAPTURING;
use crate::driver::{Handle, Session, call, create};
use crate::error::{Error, Result};

/// An ACL event, recorded once. Each stream that records or waits for it holds it.
#[derive(Debug)]
pub(super) struct Marker {
    session: Arc<Session>,
    raw: Handle,
    /// That of the work before it.
    wait_limit: Option<i32>,
}

impl Drop for Marker {
    fn drop(&mut self) {
        // SAFETY: no stream holds the event any more.
        self.session
            .release(|acl| unsafe { call!(acl, aclrtDestroyEvent(self.raw.0)) });
    }
}

impl Turn<'_> {
    pub(super) fn record(&mut self, flags: u32) -> Result<Arc<Marker>> {
        let marker = Arc::new(Marker {
            // SAFETY: `create` gives a pointer that is valid for the write.
            raw: create(|out| unsafe { call!(self.acl, aclrtCreateEventExWithFlag(out, flags)) })?,
            session: Arc::clone(self.lane.device.session()),
            wait_limit: self.state.batch.held.wait_limit,
        });
        self.held().add(&marker);
        // SAFETY: the event is held.
        unsafe { call!(self.acl, aclrtRecordEvent(marker.raw.0, self.lane.raw.0)) }?;
        Ok(marker)
    }

    pub(super) fn wait(&mut self, name: &str, marker: &Arc<Marker>) -> Result<()> {
        if !Arc::ptr_eq(&marker.session, self.lane.device.session()) {
            return Err(Error::invalid(
                name,
                "from a stream of this device",
                "from another device",
            ));
        }
        self.held().add(marker);
        self.held().limit_waits(marker.wait_limit);
        // SAFETY: the event is held.
        Ok(unsafe {
            call!(
                self.acl,
                aclrtStreamWaitEvent(self.lane.raw.0, marker.raw.0)
            )
        }?)
    }
}

/// A point in a stream's work, to wait for or to time. It keeps its stream alive.
///
/// ```
/// # let stream = ascend_aot::Device::auto()?.stream()?;
/// let start = stream.record()?;
/// let zeros = stream.zeros::<f32>(&[1024, 1024])?;
/// let end = stream.record()?;
/// println!("{:?}", end.elapsed_since(&start)?);
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Clone)]
pub struct Event {
    marker: Arc<Marker>,
    lane: Arc<Lane>,
    waits_before: u64,
}

impl Stream {
    /// Marks the end of the work so far.
    ///
    /// # Errors
    ///
    /// If the device has no more events.
    pub fn record(&self) -> Result<Event> {
        self.mark(&mut self.lane.enter()?)
    }

    pub(super) fn mark(&self, turn: &mut Turn<'_>) -> Result<Event> {
        Ok(Event {
            marker: turn.record(ACL_EVENT_SYNC | ACL_EVENT_TIME_LINE)?,
            lane: Arc::clone(&self.lane),
            waits_before: turn.state.waits,
        })
    }

    /// Makes this stream's later work wait for another stream's event. The host does not wait.
    ///
    /// # Errors
    ///
    /// If the event is of another device.
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.lane.enter()?.wait("event", &event.marker)
    }
}

impl Event {
    /// Waits until the stream reaches this point. Only a wait for the stream itself reports a
    /// fault in the work before it.
    ///
    /// # Errors
    ///
    /// If the wait fails, which poisons the stream, or the stream is poisoned already.
    pub fn synchronize(&self) -> Result<()> {
        // The turn ends at once, so that other threads can enqueue meanwhile.
        let waits = self.lane.enter()?.state.waits;
        if CAPTURING.get() {
            return Err(Error::Capturing);
        }
        // A capture begins with a wait, so this keeps us from asking ACL about a capturing stream.
        if waits > self.waits_before {
            return Ok(());
        }
        let acl = &self.marker.session.acl;
        // SAFETY: the event is alive, and `enter` bound its context.
        let waited = unsafe {
            match self.marker.wait_limit {
                None => call!(acl, aclrtSynchronizeEvent(self.marker.raw.0)),
                Some(limit) => call!(
                    acl,
                    aclrtSynchronizeEventWithTimeout(self.marker.raw.0, limit)
                ),
            }
        };
        waited.map_err(|cause| self.lane.state.lock().poison(cause))
    }

    /// Waits for both events, then gives the device's time from `start` to this one. On the
    /// emulator that says nothing about a card.
    ///
    /// # Errors
    ///
    /// If `start` is of another stream or comes later, or a wait fails.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        if !Arc::ptr_eq(&self.lane, &start.lane) {
            return Err(Error::invalid(
                "start",
                "an event of the same stream",
                "of another",
            ));
        }
        start.synchronize()?;
        self.synchronize()?;
        let (acl, mut ms) = (&self.marker.session.acl, 0.0);
        // SAFETY: both events are alive, and `ms` is valid for the write.
        unsafe {
            call!(
                acl,
                aclrtEventElapsedTime(&mut ms, start.marker.raw.0, self.marker.raw.0)
            )
        }?;
        Duration::try_from_secs_f64(f64::from(ms) / 1e3)
            .map_err(|_| Error::invalid("start", "the earlier event", "the later one"))
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event({:p} on {})", self.marker.raw.0, self.lane.device)
    }
}
