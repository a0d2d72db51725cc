//! The handle to a stream, and the tensors that it makes.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use super::lane::Lane;
use crate::device::Device;
use crate::driver::Cores;
use crate::element::Element;
use crate::error::Result;
use crate::tensor::{Region, Tensor};

/// A queue of work on one device, run in order while the host goes on.
///
/// A stream keeps every tensor and kernel that it is given until the work has finished, so
/// anything may be dropped or forgotten at any time. To keep that backlog small it waits by itself
/// now and then: at 1024 things held, or 256 MiB of tensors and pinned buffers taken on, since
/// the last wait.
///
/// A fault on the device is reported by the next wait, as [`Error::Fault`](crate::Error::Fault).
/// From then on every call fails with [`Error::Poisoned`](crate::Error::Poisoned). Dropping a
/// stream waits for it but cannot report a fault, so end with a download or a
/// [`synchronize`](Self::synchronize), or [`close`](Device::close) the device.
///
/// ```
/// use ascend_aot::{Device, ndarray::array};
///
/// let stream = Device::auto()?.stream()?;
/// let x = stream.upload(&array![[1.0_f32, 2.0], [3.0, 4.0]])?;
/// let mut y = stream.zeros(&[2, 3])?;
/// stream.copy(&x, &mut y.slice_columns_mut(1..)?)?;
/// assert_eq!(stream.download(&y)?, array![[0.0, 1.0, 2.0], [0.0, 3.0, 4.0]].into_dyn());
/// # Ok::<(), ascend_aot::Error>(())
/// ```
pub struct Stream {
    pub(super) lane: Arc<Lane>,
}

impl Device {
    /// Makes a stream.
    ///
    /// # Errors
    ///
    /// If the device has no more streams.
    pub fn stream(&self) -> Result<Stream> {
        Ok(Stream {
            lane: Arc::new(Lane::new(self)?),
        })
    }
}

impl Stream {
    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.lane.device
    }

    /// The numbers of that device's cores.
    pub fn cores(&self) -> Cores {
        self.device().cores()
    }

    /// The `aclrtStream`, for enqueuing other libraries' work. This stream does not know what
    /// that work uses, and must be the only one to wait for or destroy the handle.
    pub fn as_raw(&self) -> *mut c_void {
        self.lane.raw.0
    }

    /// Waits for all the work so far, and lets go of what it used.
    ///
    /// # Errors
    ///
    /// If any of the work failed, now or earlier.
    pub fn synchronize(&self) -> Result<()> {
        self.lane.enter()?.synchronize()
    }

    /// Allocates a tensor whose elements are arbitrary until they are written.
    ///
    /// # Errors
    ///
    /// If the shape is too large, or memory runs out even after the cache is freed and every
    /// stream of the device is waited for.
    pub fn empty<T: Element>(&self, shape: &[usize]) -> Result<Tensor<T>> {
        let region = Region::dense(shape, size_of::<T>())?;
        Ok(Tensor::new(match region.bytes() {
            0 => region,
            bytes => region.within(self.lane.allocate(bytes)?),
        }))
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({:p} on {})", self.as_raw(), self.device())
    }
}
