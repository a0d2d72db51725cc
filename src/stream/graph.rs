//! Recording launches once, to replay them with one call.

use std::marker::PhantomData;
use std::sync::Arc;
use std::{fmt, mem};

use ascend_aot_sys::ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL;

use super::handle::Stream;
use super::held::Held;
use super::lane::{Batch, CAPTURING};
use crate::driver::{Cores, Handle, Session, call, create};
use crate::element::Element;
use crate::error::{Error, Result};
use crate::kernel::{Arg, Kernel, Queue, Submit};
use crate::memory::Owner;
use crate::tensor::TensorRef;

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
pub struct Graph(Arc<Recording>);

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
#[derive(Debug)]
pub struct Capture<'a> {
    stream: &'a Stream,
    one_thread: PhantomData<*const ()>,
}

impl Stream {
    /// Records the work that `record` gives to its [`Capture`], without running it.
    ///
    /// # Errors
    ///
    /// If `record` fails, which leaves the stream as it was, or the runtime refuses the capture.
    pub fn capture(&mut self, record: impl FnOnce(&Capture<'_>) -> Result<()>) -> Result<Graph> {
        let mut capturing = Capturing::begin(self)?;
        record(&Capture {
            stream: self,
            one_thread: PhantomData,
        })?;
        capturing.end()
    }

    /// Enqueues a graph.
    ///
    /// # Errors
    ///
    /// If another stream captured it, or it uses a tensor that this stream has since given up.
    pub fn replay(&self, graph: &Graph) -> Result<()> {
        let (recording, mut turn) = (&graph.0, self.lane.enter()?);
        if recording.owner != self.lane.owner {
            return Err(Error::invalid(
                "graph",
                "captured by this stream",
                "another stream's",
            ));
        }
        if !recording
            .held
            .blocks()
            .all(|used| self.lane.admits(&used.block, used.written))
        {
            let found = "over one that was sent away, or one that it writes and that was shared";
            return Err(Error::invalid(
                "graph",
                "over tensors that this stream still has",
                found,
            ));
        }
        turn.held().add(recording);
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
        if self.device().syncs_launches() && turn.state.may_wait() {
            turn.synchronize()?;
        }
        Ok(())
    }
}

/// A capture under way. Dropping it, as an error or a panic does, discards the graph.
struct Capturing<'a> {
    stream: &'a Stream,
    /// The stream's own batch, set aside until the capture ends.
    interrupted: Option<Batch>,
}

impl<'a> Capturing<'a> {
    fn begin(stream: &'a Stream) -> Result<Self> {
        if CAPTURING.get() {
            return Err(Error::unsupported(
                "this thread is already capturing a graph",
                "capture one at a time",
            ));
        }
        stream.device().constants()?;
        let mut turn = stream.lane.enter()?;
        // SAFETY: the stream is ours.
        unsafe {
            call!(
                turn.acl,
                aclmdlRICaptureBegin(stream.as_raw(), ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL)
            )
        }?;
        CAPTURING.set(true);
        let recorded = Batch {
            is_capture: true,
            ..Batch::default()
        };
        let interrupted = Some(mem::replace(&mut turn.state.batch, recorded));
        Ok(Self {
            stream,
            interrupted,
        })
    }

    /// If this fails, the drop tries once more to get the stream out of capture.
    fn end(&mut self) -> Result<Graph> {
        let session = self.stream.device().session();
        let acl = session.bind()?;
        // SAFETY: this thread began the capture, and `out` is valid for the write.
        let raw =
            create(|out| unsafe { call!(acl, aclmdlRICaptureEnd(self.stream.as_raw(), out)) })?;
        Ok(Graph(Arc::new(Recording {
            session: Arc::clone(session),
            raw,
            owner: self.stream.lane.owner,
            held: self.resume(),
        })))
    }

    /// Gives the stream its own batch back, and returns what the capture used.
    fn resume(&mut self) -> Held {
        let Some(interrupted) = self.interrupted.take() else {
            return Held::default();
        };
        CAPTURING.set(false);
        mem::replace(&mut self.stream.lane.state.lock().batch, interrupted).held
    }
}

impl Drop for Capturing<'_> {
    fn drop(&mut self) {
        if self.interrupted.is_some() {
            drop(self.end());
            drop(self.resume());
        }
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
    unsafe fn submit(&self, kernel: &Kernel, grid: [u32; 3], args: &[Arg<'_>]) -> Result<()> {
        // SAFETY: the caller's duty is the same.
        unsafe { self.stream.submit(kernel, grid, args) }
    }

    fn constants(&self) -> Result<&TensorRef<u8>> {
        self.stream.constants()
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kernels = self.0.held.kernels().iter().map(|kernel| kernel.name());
        f.debug_tuple("Graph")
            .field(&kernels.collect::<Vec<_>>())
            .finish()
    }
}
