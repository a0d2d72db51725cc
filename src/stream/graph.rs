//! Recording launches once, to replay them with one call.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::sync::Arc;
use std::{fmt, mem};

use ascend_aot_sys::ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL;

use super::handle::Stream;
use super::held::Held;
use super::state::CAPTURING;
use crate::driver::{Cores, Handle, Session, call, create};
use crate::element::Element;
use crate::error::{Error, Result};
use crate::kernel::Collective;
use crate::kernel::{Arg, Kernel, Permit, Queue, Submit, Table};
use crate::memory::Owner;
use crate::tensor::{TensorRef, TensorView, TensorViewMut};

/// Recorded work, which [`Stream::replay`] runs again on whatever its tensors then hold.
///
/// It keeps its tensors, workspace and kernels alive. Addresses, sizes and scalars are fixed.
///
/// ```
/// # let mut stream = ascend_aot::Device::auto()?.stream()?;
/// let mut x = stream.zeros::<i32>(&[2])?;
/// let mut y = stream.zeros::<i32>(&[2])?;
/// let graph = stream.capture(|capture| capture.copy(&x, &mut y))?;
///
/// stream.write(&[7, 8], &mut x)?;
/// stream.replay(&graph)?;
/// assert_eq!(stream.download_vec(&y)?, [7, 8]);
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Clone)]
pub struct Graph(Arc<[Arc<Recording>]>);

/// An ACL graph. It is the whole of a [`Graph`], unless the device waits after every launch: then
/// each launch has its own.
struct Recording {
    session: Arc<Session>,
    raw: Handle,
    owner: Owner,
    held: Held,
}

impl Drop for Recording {
    fn drop(&mut self) {
        // SAFETY: no stream holds the graph any more. What it uses is dropped after this.
        self.session
            .release(|acl| unsafe { call!(acl, aclmdlRIDestroy(self.raw.0)) });
    }
}

/// The [`Queue`] that records a graph. It cannot allocate, download or wait, and it stays on the
/// thread that began the capture.
pub struct Capture<'a> {
    stream: &'a Stream,
    /// Whether ACL is capturing the stream.
    is_open: Cell<bool>,
    recorded: RefCell<Vec<Arc<Recording>>>,
    one_thread: PhantomData<*const ()>,
}

impl Stream {
    /// Records the work that `record` gives to its [`Capture`], without running it. It first waits
    /// for the stream's earlier work.
    ///
    /// # Errors
    ///
    /// If `record` fails, which leaves the stream as it was, earlier work failed, or the runtime
    /// refuses the capture.
    pub fn capture(&mut self, record: impl FnOnce(&Capture<'_>) -> Result<()>) -> Result<Graph> {
        self.try_capture(record)
    }

    /// As [`capture`](Self::capture), for a `record` with an error type of its own.
    ///
    /// ```
    /// # let mut stream = ascend_aot::Device::auto()?.stream()?;
    /// let mut x = stream.zeros::<i32>(&[2])?;
    /// let graph = stream.try_capture(|capture| -> Result<(), Box<dyn std::error::Error>> {
    ///     let columns: usize = "1".parse()?;
    ///     Ok(capture.clear(&mut x.slice_columns_mut(..columns)?)?)
    /// })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The same.
    pub fn try_capture<E: From<Error>>(
        &mut self,
        record: impl FnOnce(&Capture<'_>) -> Result<(), E>,
    ) -> Result<Graph, E> {
        let capture = Capture {
            stream: self,
            is_open: Cell::new(false),
            recorded: RefCell::default(),
            one_thread: PhantomData,
        };
        let _closer = Closer(&capture);
        capture.begin()?;
        record(&capture)?;
        capture.end()?;
        self.lane.state.lock().batch.spare.clear();
        Ok(Graph(capture.recorded.take().into()))
    }

    /// Enqueues a graph.
    ///
    /// # Errors
    ///
    /// If another stream captured it, or it uses a tensor that this stream has since given up.
    pub fn replay(&self, graph: &Graph) -> Result<()> {
        let (recordings, mut turn) = (&graph.0, self.lane.enter()?);
        if recordings.iter().any(|each| each.owner != self.lane.owner) {
            return Err(Error::invalid(
                "graph",
                "captured by this stream",
                "another stream's",
            ));
        }
        let mut blocks = recordings.iter().flat_map(|each| each.held.blocks());
        if !blocks.all(|used| self.lane.admits(&used.block, used.written)) {
            let found = "over one that was sent away, or one that it writes and that was shared";
            return Err(Error::invalid(
                "graph",
                "over tensors that this stream still has",
                found,
            ));
        }
        for (index, recording) in recordings.iter().enumerate() {
            turn.held().add(recording);
            turn.held().limit_waits(recording.held.wait_limit);
            for kernel in recording.held.kernels() {
                turn.held().add_kernel(kernel);
            }
            // SAFETY: the graph is held, and it holds all that it uses.
            unsafe {
                call!(
                    turn.acl,
                    aclmdlRIExecuteAsync(recording.raw.0, self.as_raw())
                )
            }?;
            turn.after_launch(Some((index + 1, recordings.len())))?;
        }
        Ok(())
    }
}

/// Ends a capture that an error or a panic has cut short.
struct Closer<'a>(&'a Capture<'a>);

impl Drop for Closer<'_> {
    fn drop(&mut self) {
        if self.0.is_open.get() && self.0.end().is_err() {
            drop(self.0.close());
        }
    }
}

impl Capture<'_> {
    fn begin(&self) -> Result<()> {
        if CAPTURING.get() {
            return Err(Error::unsupported(
                "this thread is already capturing a graph",
                "capture one at a time",
            ));
        }
        let (raw, mut turn) = (self.stream.as_raw(), self.stream.lane.enter()?);
        // Nobody can wait for a capturing stream, be it for a transfer or for its memory.
        if turn.held().len() > 0 {
            turn.synchronize()?;
        }
        // SAFETY: the stream is ours.
        unsafe {
            call!(
                turn.acl,
                aclmdlRICaptureBegin(raw, ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL)
            )
        }?;
        CAPTURING.set(true);
        self.is_open.set(true);
        turn.state.batch.is_capture = true;
        Ok(())
    }

    fn end(&self) -> Result<()> {
        let session = self.stream.device().session();
        let acl = session.bind()?;
        // SAFETY: this thread began the capture, and `out` is valid for the write.
        let raw =
            create(|out| unsafe { call!(acl, aclmdlRICaptureEnd(self.stream.as_raw(), out)) })?;
        self.recorded.borrow_mut().push(Arc::new(Recording {
            session: Arc::clone(session),
            raw,
            owner: self.stream.lane.owner,
            held: self.close(),
        }));
        Ok(())
    }

    /// Makes the stream an ordinary one again, and returns what the capture used.
    fn close(&self) -> Held {
        CAPTURING.set(false);
        self.is_open.set(false);
        let batch = &mut self.stream.lane.state.lock().batch;
        batch.is_capture = false;
        mem::take(&mut batch.held)
    }

    fn has_launch(&self) -> bool {
        let state = self.stream.lane.state.lock();
        !state.batch.held.kernels().is_empty()
    }
}

impl Capture<'_> {
    /// Records [`Stream::copy`].
    ///
    /// # Errors
    ///
    /// The same, and if a view is not aligned, since a capture cannot wait.
    pub fn copy<T: Element>(&self, from: &TensorRef<T>, to: &mut TensorRef<T>) -> Result<()> {
        self.stream.copy(from, to)
    }

    /// Records [`Stream::clear`].
    ///
    /// # Errors
    ///
    /// The same.
    pub fn clear<T: Element>(&self, tensor: &mut TensorRef<T>) -> Result<()> {
        self.stream.clear(tensor)
    }
}

impl Queue for Capture<'_> {
    fn cores(&self) -> Cores {
        self.stream.cores()
    }
}

impl Submit for Capture<'_> {
    unsafe fn collective(&self, collective: &Collective<'_>) -> Result<()> {
        // SAFETY: the caller's duty is the same.
        unsafe { self.stream.collective(collective) }
    }

    unsafe fn submit(&self, kernel: &Kernel, grid: [u32; 3], args: &[Arg<'_>]) -> Result<()> {
        if self.stream.device().syncs_launches() && self.has_launch() {
            self.end()?;
            self.begin()?;
        }
        // SAFETY: the caller's duty is the same.
        unsafe { self.stream.submit(kernel, grid, args) }
    }

    fn lend(&self, permit: Permit, bytes: usize) -> Result<TensorViewMut<'_, u8>> {
        self.stream.lend(permit, bytes)
    }

    fn take_back(&self, permit: Permit, bytes: &TensorRef<u8>) {
        self.stream.take_back(permit, bytes);
    }

    fn constant(&self, table: Table) -> Result<TensorView<'_, u8>> {
        self.stream.constant(table)
    }
}

impl fmt::Debug for Capture<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Capture").field(self.stream).finish()
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kernels = self.0.iter().flat_map(|each| each.held.kernels());
        let kernels = kernels.map(|kernel| kernel.name());
        f.debug_tuple("Graph")
            .field(&kernels.collect::<Vec<_>>())
            .finish()
    }
}
