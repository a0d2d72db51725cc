//! An emulator's bookkeeping.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::Duration;

use ascend_aot_sys as sys;
use parking_lot::MutexGuard;

use super::collective::{Communicator, Group, Waits};
use super::failure::{Failure, Outcome};
use super::objects::{Handle, Object, Table};
use super::pinned::Pinned;
use super::task::{Mark, Resource, Task, Work};
use crate::checker::{Stamp, Timelines};
use crate::machine::Kernel;

pub type Locked<'a> = MutexGuard<'a, State>;

#[derive(Default)]
pub struct State {
    pub init_count: u64,
    pub threads: HashMap<ThreadId, Thread>,
    pub contexts: Table<Context>,
    pub streams: Table<Stream>,
    pub events: Table<Event>,
    pub graphs: Table<Graph>,
    pub binaries: Table<Binary>,
    pub functions: Table<Function>,
    pub groups: Table<Group>,
    pub communicators: Table<Communicator>,
    pub waits: Waits,
    /// The device of each allocation, by address.
    pub allocations: BTreeMap<u64, usize>,
    pub pinned: BTreeMap<u64, Arc<Pinned>>,
    /// Streams and allocations that went with their context or device, never released.
    pub abandoned_streams: usize,
    pub abandoned_allocations: usize,
    pub timelines: Timelines,
    pub peak_device_bytes: u64,
    pub launches: u64,
    /// The value of `launches` at which a launch is made to fault.
    pub faulty_launch: Option<u64>,
    /// The streams that tests hold, with `None` for all of them and null for the default ones.
    pub holds: Vec<Option<Handle>>,
    pub misuses: Vec<String>,
}

#[derive(Clone, Copy, Default)]
pub struct Thread {
    pub context: Option<Handle>,
    pub capture_mode: CaptureMode,
    /// The time-out of the wait that it is in.
    pub wait_limit: Option<Duration>,
}

pub struct Context {
    pub device: usize,
    pub default_stream: Handle,
    /// For a device's default context, how many `aclrtSetDevice` calls are not yet reset.
    pub set_count: Option<u64>,
}

pub struct Stream {
    pub context: Handle,
    pub queue: VecDeque<Queued>,
    /// A thread is running the task that was at the front.
    pub running: bool,
    pub completed: u64,
    /// That of the latest task.
    pub stamp: Stamp,
    /// What the next sync reports.
    pub fault: Option<Failure>,
    pub capture: Option<Capture>,
    /// Whether it skips its work while it has a fault.
    pub stops_on_failure: bool,
    /// The other ranks' work that its finished collectives came after.
    pub learned: Stamp,
}

impl Stream {
    /// How many tasks have not finished.
    pub fn backlog(&self) -> usize {
        self.queue.len() + usize::from(self.running)
    }

    pub fn submitted(&self) -> u64 {
        self.completed + self.backlog() as u64
    }

    /// The graph that is being captured from the stream.
    pub fn captured_graph(&self) -> Option<Handle> {
        self.capture.as_ref().map(|capture| capture.graph)
    }
}

pub struct Queued {
    pub task: Arc<Task>,
    pub stamp: Stamp,
    /// The graph whose replay this is part of.
    pub graph: Option<Handle>,
}

pub struct Capture {
    pub graph: Handle,
    pub mode: CaptureMode,
    pub thread: ThreadId,
}

/// Which threads a capture bars from blocking copies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CaptureMode {
    #[default]
    Global,
    ThreadLocal,
    Relaxed,
}

pub struct Event {
    pub device: usize,
    pub flags: u32,
    pub record: Record,
}

#[derive(Clone)]
pub enum Record {
    Never,
    At(Arc<Mark>),
    /// While this graph was being captured.
    Captured(Handle),
}

pub struct Graph {
    pub context: Handle,
    pub tasks: Vec<Arc<Task>>,
}

pub struct Binary {
    pub context: Handle,
    pub magic: u32,
    pub functions: Vec<Handle>,
}

pub struct Function {
    pub binary: Handle,
    pub kernel: Arc<Kernel>,
    pub witness: Option<Arc<dyn super::Witness>>,
}

macro_rules! objects {
    ($($type:ty: $kind:literal),*) => {
        $(impl Object for $type {
            const KIND: &'static str = $kind;
        })*
    };
}

objects!(
    Context: "context", Stream: "stream", Event: "event", Graph: "graph", Binary: "binary",
    Function: "function", Group: "group", Communicator: "communicator"
);

impl State {
    pub fn thread(&self) -> Thread {
        self.threads
            .get(&thread::current().id())
            .copied()
            .unwrap_or_default()
    }

    pub fn thread_mut(&mut self) -> &mut Thread {
        self.threads.entry(thread::current().id()).or_default()
    }

    pub fn require_init(&self) -> Outcome {
        if self.init_count == 0 {
            let message = "ACL is not initialised: call aclInit first, and finalise last";
            return Err(Failure::new(sys::ACL_ERROR_UNINITIALIZE, message));
        }
        Ok(())
    }

    /// The calling thread's context, if it has one that is live.
    pub fn bound_context(&self) -> Option<(Handle, &Context)> {
        let handle = self.thread().context?;
        Some((handle, self.contexts.find(handle)?))
    }

    pub fn context(&self) -> Outcome<(Handle, &Context)> {
        let bound = self.bound_context().ok_or_else(|| {
            let message =
                "this thread has no context: call aclrtSetCurrentContext or aclrtSetDevice";
            Failure::new(sys::ACL_ERROR_RT_CONTEXT_NULL, message)
        })?;
        self.require_init()?;
        Ok(bound)
    }

    pub fn device(&self) -> Outcome<usize> {
        Ok(self.context()?.1.device)
    }

    /// The stream that a caller means by `handle`, which must be of the thread's context.
    pub fn resolve_stream(&self, handle: Handle) -> Outcome<Handle> {
        let (current, context) = self.context()?;
        if handle == Handle::NULL {
            if self.captures(current).next().is_some() {
                let message = "the default stream cannot be used while its context is capturing";
                return Err(Failure::new(
                    sys::ACL_ERROR_RT_STREAM_CAPTURE_IMPLICIT,
                    message,
                ));
            }
            return Ok(context.default_stream);
        }
        if self.streams.get(handle)?.context != current {
            let message = format!("stream {handle} does not belong to this thread's context");
            return Err(Failure::new(sys::ACL_ERROR_RT_STREAM_CONTEXT, message));
        }
        Ok(handle)
    }

    /// A stream of the thread's context, for the calls that do not take the default one.
    pub fn explicit_stream(&self, handle: Handle) -> Outcome<&Stream> {
        let stream = self.streams.get(handle)?;
        self.resolve_stream(handle)?;
        Ok(stream)
    }

    /// Whether a test keeps the stream from starting tasks.
    pub fn is_held(&self, handle: Handle) -> bool {
        let is_default =
            || (self.contexts.values()).any(|context| context.default_stream == handle);
        self.holds.iter().any(|&held| match held {
            None => true,
            Some(Handle::NULL) => is_default(),
            Some(held) => held == handle,
        })
    }

    pub fn add_stream(&mut self, context: Handle) -> Handle {
        self.streams.add(Stream {
            context,
            queue: VecDeque::new(),
            running: false,
            completed: 0,
            stamp: self.timelines.open(),
            fault: None,
            capture: None,
            stops_on_failure: false,
            learned: Stamp::default(),
        })
    }

    pub fn enqueue(&mut self, handle: Handle, task: Arc<Task>, graph: Option<Handle>) -> Outcome {
        let stream = self.streams.get_mut(handle)?;
        let awaited = match &task.work {
            Work::Wait(mark) => Some(&mark.stamp),
            _ => None,
        };
        let stamp = self.timelines.submit(&mut stream.stamp, awaited);
        stream.queue.push_back(Queued {
            task: Arc::clone(&task),
            stamp,
            graph,
        });
        match &task.work {
            Work::Collective(collective) => self.expect_collective(collective, handle),
            _ => Ok(()),
        }
    }

    pub fn streams_of(&self, context: Handle) -> impl Iterator<Item = (Handle, &Stream)> {
        self.streams
            .iter()
            .filter(move |(_, stream)| stream.context == context)
    }

    pub fn captures(&self, context: Handle) -> impl Iterator<Item = &Capture> {
        self.streams_of(context)
            .filter_map(|(_, stream)| stream.capture.as_ref())
    }

    pub fn is_capturing(&self, graph: Handle) -> bool {
        self.streams
            .values()
            .any(|stream| stream.captured_graph() == Some(graph))
    }

    pub fn require_not_capturing(&self, stream: Handle) -> Outcome {
        if self.streams.get(stream)?.capture.is_some() {
            let message = format!("this is not allowed while stream {stream} is being captured");
            return Err(Failure::new(sys::ACL_ERROR_RT_STREAM_CAPTURED, message));
        }
        Ok(())
    }

    pub fn is_live(&self, resource: Resource) -> bool {
        match resource {
            Resource::Allocation(address) => self.allocations.contains_key(&address),
            Resource::Pinned(address) => self.pinned.contains_key(&address),
            Resource::Binary(handle) => self.binaries.find(handle).is_some(),
            Resource::Graph(handle) => self.graphs.find(handle).is_some(),
        }
    }

    /// Remembers a failure if it is a misuse. The first few tell the story.
    pub fn note(&mut self, failure: &Failure) {
        if failure.is_misuse && self.misuses.len() < 100 {
            self.misuses.push(failure.message.clone());
        }
    }
}
