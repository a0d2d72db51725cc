//! Copies to, from and within the device.

use ascend_aot_sys::{
    ACL_MEMCPY_DEVICE_TO_DEVICE, ACL_MEMCPY_DEVICE_TO_HOST, ACL_MEMCPY_HOST_TO_DEVICE,
    aclrtMemcpyKind,
};
use ndarray::{ArrayD, ArrayRef, Dimension};

use super::handle::Stream;
use super::lane::Turn;
use super::state::CAPTURING;
use crate::driver::call;
use crate::element::Element;
use crate::error::{Error, Result};
use crate::kernel::Memory;
use crate::tensor::{Region, Tensor, TensorRef};

/// CANN 8.5 requires this of both addresses of an asynchronous copy, and does not check it.
const ASYNC_ALIGNMENT: u64 = 64;

impl Stream {
    /// Allocates a tensor and enqueues filling it with zeros.
    ///
    /// # Errors
    ///
    /// As for [`empty`](Self::empty).
    pub fn zeros<T: Element>(&self, shape: &[usize]) -> Result<Tensor<T>> {
        let mut tensor = self.empty(shape)?;
        self.clear(&mut tensor)?;
        Ok(tensor)
    }

    /// Copies an array of any layout into a new tensor. It returns when the copy is done, without
    /// waiting for the stream's other work.
    ///
    /// # Errors
    ///
    /// If memory runs out or the copy fails.
    pub fn upload<T: Element, D: Dimension>(&self, array: &ArrayRef<T, D>) -> Result<Tensor<T>> {
        if let Some(data) = array.as_slice() {
            return self.upload_slice(data, array.shape());
        }
        // A broadcast array can be far larger than any memory.
        let tensor = self.empty(array.shape())?;
        let mut data = host_vec(tensor.region(), "upload the array in slices")?;
        (data.iter_mut().zip(array.iter())).for_each(|(to, from)| *to = *from);
        self.initialise(tensor, &data)
    }

    /// As [`upload`](Self::upload), from elements in row-major order.
    ///
    /// # Errors
    ///
    /// Also if `data` does not have as many elements as `shape`.
    pub fn upload_slice<T: Element>(&self, data: &[T], shape: &[usize]) -> Result<Tensor<T>> {
        check_len("data", data.len(), &Region::dense(shape, size_of::<T>())?)?;
        self.initialise(self.empty(shape)?, data)
    }

    /// `tensor` is new, and as long as `data`.
    fn initialise<T: Element>(&self, tensor: Tensor<T>, data: &[T]) -> Result<Tensor<T>> {
        let (to, turn) = (tensor.region(), self.lane.enter()?);
        // SAFETY: `data` has the tensor's size, and no work uses a new tensor.
        unsafe { turn.copy_now(&to.on_host(data.as_ptr()), to, ACL_MEMCPY_HOST_TO_DEVICE) }?;
        Ok(tensor)
    }

    /// Waits for the stream, then overwrites `to` with elements in row-major order.
    ///
    /// # Errors
    ///
    /// If the sizes differ, `to` belongs to another stream, or earlier work failed.
    pub fn write<T: Element>(&self, data: &[T], to: &mut TensorRef<T>) -> Result<()> {
        let to = to.region();
        check_len("data", data.len(), to)?;
        self.lane.admit("to", Memory::of(to), true)?;
        let mut turn = self.lane.enter()?;
        turn.synchronize()?;
        // SAFETY: `data` has the tensor's size, and the only stream that may use it is idle.
        unsafe { turn.copy_now(&to.on_host(data.as_ptr()), to, ACL_MEMCPY_HOST_TO_DEVICE) }
    }

    /// Waits for the stream, then copies a tensor into a new array.
    ///
    /// # Errors
    ///
    /// If the tensor belongs to another stream, or earlier work failed.
    pub fn download<T: Element>(&self, tensor: &TensorRef<T>) -> Result<ArrayD<T>> {
        ArrayD::from_shape_vec(tensor.shape(), self.download_vec(tensor)?)
            .map_err(|error| Error::invalid("tensor", "of a shape that ndarray takes", error))
    }

    /// As [`download`](Self::download), into elements in row-major order.
    ///
    /// # Errors
    ///
    /// The same, and if the host has no memory for them.
    pub fn download_vec<T: Element>(&self, tensor: &TensorRef<T>) -> Result<Vec<T>> {
        let from = tensor.region();
        self.lane.admit("tensor", Memory::of(from), false)?;
        let mut data = host_vec::<T>(from, "download the tensor in slices")?;
        let mut turn = self.lane.enter()?;
        turn.synchronize()?;
        // SAFETY: `data` has the tensor's size, and the only stream that may write it is idle.
        unsafe {
            turn.copy_now(
                from,
                &from.on_host(data.as_mut_ptr()),
                ACL_MEMCPY_DEVICE_TO_HOST,
            )
        }?;
        Ok(data)
    }

    /// Enqueues a copy between two tensors of one shape. Rows with gaps are copied one by one.
    ///
    /// CANN enqueues only copies that start at multiples of 64 bytes, as whole tensors do. For any
    /// other view this waits for the stream and copies at once.
    ///
    /// # Errors
    ///
    /// If the shapes differ, or a tensor belongs to another stream.
    pub fn copy<T: Element>(&self, from: &TensorRef<T>, to: &mut TensorRef<T>) -> Result<()> {
        if from.shape() != to.shape() {
            let expected = format_args!("of shape {:?}, as `from` is", from.shape());
            return Err(Error::invalid(
                "to",
                expected,
                format_args!("{:?}", to.shape()),
            ));
        }
        let mut turn = self.lane.enter()?;
        turn.hold("from", Memory::of(from.region()), false)?;
        turn.hold("to", Memory::of(to.region()), true)?;
        // SAFETY: both are held, and have one shape.
        unsafe { turn.copy_later(from.region(), to.region(), ACL_MEMCPY_DEVICE_TO_DEVICE) }
    }

    /// Enqueues filling a tensor with zeros.
    ///
    /// # Errors
    ///
    /// If it belongs to another stream.
    pub fn clear<T: Element>(&self, tensor: &mut TensorRef<T>) -> Result<()> {
        let (region, mut turn) = (tensor.region(), self.lane.enter()?);
        turn.hold("tensor", Memory::of(region), true)?;
        for (to, _, size) in region.runs_to(region) {
            // SAFETY: the run lies within a block that is held.
            unsafe {
                call!(
                    turn.acl,
                    aclrtMemsetAsync(to as *mut _, size, 0, size, self.as_raw())
                )
            }?;
        }
        Ok(())
    }
}

/// Zeros for each element of `tensor`.
fn host_vec<T: Element>(tensor: &Region, fix: &'static str) -> Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(tensor.len()).map_err(|()| {
        let what = format_args!("the host has no memory for {} bytes", tensor.bytes());
        Error::unsupported(what, fix)
    })
}

pub(super) fn check_len(name: &str, len: usize, tensor: &Region) -> Result<()> {
    if len == tensor.len() {
        return Ok(());
    }
    let expected = format_args!(
        "{} elements long, for shape {:?}",
        tensor.len(),
        tensor.shape
    );
    Err(Error::invalid(name, expected, len))
}

impl Turn<'_> {
    /// A blocking copy, which ACL orders against no stream.
    ///
    /// # Safety
    ///
    /// Both regions are valid and alike in rows and columns, and no queued work conflicts.
    unsafe fn copy_now(&self, from: &Region, to: &Region, kind: aclrtMemcpyKind) -> Result<()> {
        if CAPTURING.get() {
            return Err(Error::Capturing);
        }
        for (from, to, size) in from.runs_to(to) {
            // SAFETY: the caller's duty.
            unsafe {
                call!(
                    self.acl,
                    aclrtMemcpy(to as *mut _, size, from as *const _, size, kind)
                )
            }?;
        }
        Ok(())
    }

    /// Whether the runtime can enqueue a copy. If not, the stream must be free to wait instead.
    pub(super) fn can_enqueue(&self, from: &Region, to: &Region) -> Result<bool> {
        let mut runs = from.runs_to(to);
        let is_aligned = runs.all(|(from, to, _)| (from | to).is_multiple_of(ASYNC_ALIGNMENT));
        if !is_aligned && !self.state.may_wait() {
            return Err(Error::unsupported(
                "during a capture a copy, and each row of one with gaps, must start at a \
                 multiple of 64 bytes",
                "copy whole tensors, or views at such offsets",
            ));
        }
        Ok(is_aligned)
    }

    /// Enqueues a copy, or makes it in stream order if the runtime cannot enqueue it.
    ///
    /// # Safety
    ///
    /// Both regions are held and alike in rows and columns, and host memory is pinned.
    pub(super) unsafe fn copy_later(
        &mut self,
        from: &Region,
        to: &Region,
        kind: aclrtMemcpyKind,
    ) -> Result<()> {
        if !self.can_enqueue(from, to)? {
            self.synchronize()?;
            // SAFETY: the caller still borrows both, and the only stream that may use them is idle.
            return unsafe { self.copy_now(from, to, kind) };
        }
        for (from, to, size) in from.runs_to(to) {
            let (from, to) = (from as *const _, to as *mut _);
            // SAFETY: the caller's duty.
            unsafe {
                call!(
                    self.acl,
                    aclrtMemcpyAsync(to, size, from, size, kind, self.lane.raw.0)
                )
            }?;
        }
        Ok(())
    }
}
