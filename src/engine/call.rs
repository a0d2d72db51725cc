//! Launching on the engine's stream.

use std::ffi::c_void;
use std::ptr;

use ascend_aot_sys::ACL_MODEL_RI_CAPTURE_STATUS_NONE;

use super::prepared::Prepared;
use super::stack::Stack;
use crate::driver::{Cores, Handle, LaunchMemory, Module, call};
use crate::error::{Error, Fault, Result};
use crate::kernel::Collective;
use crate::kernel::{Arg, Kernel, Permit, Queue, Submit, Table};
use crate::tensor::{Region, TensorRef, TensorView, TensorViewMut};

/// Device memory of the engine's that launches and ops may scribble on. It needs no initial value.
///
/// Launches on one stream may share it; launches on different streams may not.
#[derive(Clone, Copy, Debug)]
pub struct Workspace {
    start: Handle,
    bytes: usize,
}

impl Workspace {
    /// For launches whose workspace size is 0.
    pub const NONE: Self = Self::new(ptr::null_mut(), 0);

    /// `bytes` of device memory at `pointer`, which must be a multiple of 64.
    #[inline]
    pub const fn new(pointer: *mut c_void, bytes: usize) -> Self {
        Self {
            start: Handle(pointer),
            bytes,
        }
    }

    /// The address of the start, if `user` may have the first `needed` bytes.
    #[inline]
    fn address_for(self, user: &str, needed: usize) -> Result<u64> {
        let address = self.start.0.addr();
        if needed > self.bytes {
            return Err(Error::WorkspaceTooSmall {
                kernel: user.to_owned(),
                needed,
                given: self.bytes,
            });
        }
        let misplaced = address == 0
            || !address.is_multiple_of(LaunchMemory::ALIGNMENT)
            || address.checked_add(needed).is_none();
        if needed > 0 && misplaced {
            let expected = "a device address that is a multiple of 64";
            return Err(Error::invalid(
                "workspace",
                expected,
                format!("{address:#x}"),
            ));
        }
        Ok(address as u64)
    }
}

/// The [`Queue`] that launches prepared kernels on the engine's stream. It tracks nothing.
#[derive(Debug)]
pub struct Call<'a> {
    prepared: &'a Prepared,
    stream: *mut c_void,
    workspace: Workspace,
    stack: Stack,
}

impl Prepared {
    /// Pairs these kernels with an `aclrtStream` and a workspace. It makes no ACL call.
    ///
    /// # Safety
    ///
    /// For every launch on the result:
    ///
    /// - The thread's current context is the one that this was prepared under, and `stream` is a
    ///   live stream of it, or null for its default stream.
    /// - The tensors and the workspace are memory of that context's device.
    /// - They stay allocated, and `self` is neither dropped nor released, until the work has
    ///   finished and no graph that captured it will be replayed.
    /// - Meanwhile no other stream writes the inputs, or touches the outputs or the workspace.
    /// - While the result lends a [`Scratch`](crate::extend::Scratch), no other is used with the
    ///   same workspace.
    #[inline]
    pub unsafe fn on(&self, stream: *mut c_void, workspace: Workspace) -> Call<'_> {
        Call {
            prepared: self,
            stream,
            workspace,
            stack: Stack::default(),
        }
    }
}

impl Call<'_> {
    #[cold]
    fn wait_for(&self, module: &Module) -> Result<()> {
        let acl = &self.prepared.context().chip.acl;
        let (mut status, mut graph) = (ACL_MODEL_RI_CAPTURE_STATUS_NONE, ptr::null_mut());
        // The default stream cannot be captured.
        if !self.stream.is_null() {
            // SAFETY: the stream is live, and the pointers are valid for the writes.
            unsafe {
                call!(
                    acl,
                    aclmdlRICaptureGetInfo(self.stream, &mut status, &mut graph)
                )
            }?;
        }
        if status != ACL_MODEL_RI_CAPTURE_STATUS_NONE {
            return Ok(());
        }
        // SAFETY: the stream is live.
        unsafe { call!(acl, aclrtSynchronizeStream(self.stream)) }
            .map_err(|cause| Error::Fault(Fault::new(vec![module.name().to_owned()], cause)))
    }
}

impl Queue for Call<'_> {
    #[inline]
    fn cores(&self) -> Cores {
        self.prepared.context().cores()
    }
}

impl Submit for Call<'_> {
    unsafe fn collective(&self, collective: &Collective<'_>) -> Result<()> {
        if collective.rank.home.is_some() {
            return Err(crate::Error::invalid(
                "queue",
                "the stream that the communicator was made for",
                "an engine's; use `Communicator::from_raw`",
            ));
        }
        // SAFETY: whoever made this call and the communicator vouched for the context and lifetimes.
        unsafe { collective.enqueue(self.stream) }
    }

    unsafe fn submit(&self, kernel: &Kernel, grid: [u32; 3], args: &[Arg<'_>]) -> Result<()> {
        let context = self.prepared.context();
        let module = self.prepared.module(kernel)?;
        let (lent, own) = (self.stack.top(), module.scratch(grid.iter().product()));
        let needed = lent.saturating_add(own.bytes());
        let scratch = self.workspace.address_for(module.name(), needed)? + lent as u64;
        if let Some(subject) = module.dump() {
            subject.pass_over(
                grid,
                args,
                "an engine ran it on a card, with tensors of unknown extent",
            )?;
        }
        let fields = args.iter().map(Arg::field);
        // SAFETY: the callers of `on` and of `launch` vouch for all but the scratch size.
        unsafe { module.launch(&context.chip, Handle(self.stream), grid, scratch, fields) }?;
        if context.sync_launches {
            self.wait_for(module)?;
        }
        Ok(())
    }

    #[inline]
    fn lend(&self, _: Permit, bytes: usize) -> Result<TensorViewMut<'_, u8>> {
        let needed = self.stack.after(bytes);
        let start = self.workspace.address_for("a scratch tensor", needed)?;
        let address = start + self.stack.push(bytes) as u64;
        Ok(TensorViewMut::new(Region::bytes_at(address, bytes)))
    }

    #[inline]
    fn take_back(&self, _: Permit, bytes: &TensorRef<u8>) {
        let offset = bytes.as_ptr().addr() - self.workspace.start.0.addr();
        self.stack.pop(offset, bytes.len());
    }

    #[inline]
    fn constant(&self, table: Table) -> Result<TensorView<'_, u8>> {
        let address = self.prepared.constant(table)?;
        let region = Region::bytes_at(address, table.bytes.len());
        Ok(TensorView::new(region))
    }
}
