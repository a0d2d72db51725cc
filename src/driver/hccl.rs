//! A communicator's handle, and a checked collective as a call of HCCL.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use ascend_aot_sys::{self as sys, Acl, Hccl, HcclResult};

use super::{Handle, Session};
use crate::element::DType;
use crate::error::AclError;

/// How the ranks' elements combine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduction {
    /// The order of the additions is HCCL's, and on an A2 may differ from run to run.
    Sum,
    /// Not for `i16` or `bf16`.
    Product,
    /// The largest.
    Max,
    /// The smallest.
    Min,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Exchange {
    AllReduce(Reduction),
    ReduceScatter(Reduction),
    AllGather,
    Broadcast { root: u32 },
    AllToAll,
}

#[derive(Debug)]
pub(crate) struct Rank {
    pub(crate) acl: Acl,
    pub(crate) hccl: Hccl,
    pub(crate) raw: Handle,
    /// The stream that it was made for, and the device that destroys it. An engine's has neither.
    pub(crate) home: Option<(u64, Arc<Session>)>,
    pub(crate) timeout_ms: AtomicI32,
}

/// HCCL's own call leaves its text where ACL's do.
pub(crate) fn check_hccl(
    acl: &Acl,
    call: &'static str,
    status: HcclResult,
) -> Result<(), AclError> {
    match status {
        sys::HCCL_SUCCESS => Ok(()),
        status => Err(AclError::take(acl, call, status.cast_signed())),
    }
}

impl Rank {
    pub(crate) fn timeout_ms(&self) -> i32 {
        self.timeout_ms.load(Ordering::Relaxed)
    }

    /// `count` is the elements of one rank's part.
    ///
    /// # Safety
    ///
    /// The rank's context is current, and `stream` is of it. The buffers have the sizes that the
    /// exchange needs, and they and the rank stay until the work has finished.
    pub(crate) unsafe fn enqueue(
        &self,
        exchange: Exchange,
        [from, to]: [u64; 2],
        count: u64,
        dtype: DType,
        stream: *mut c_void,
    ) -> Result<(), AclError> {
        let (hccl, comm, element) = (&self.hccl, self.raw.0, element_code(dtype));
        let (from, to) = (from as *mut c_void, to as *mut c_void);
        // SAFETY: the caller's duty is the same.
        let (call, status) = unsafe {
            match exchange {
                Exchange::AllReduce(by) => (
                    "HcclAllReduce",
                    hccl.HcclAllReduce(from, to, count, element, reduction_code(by), comm, stream),
                ),
                Exchange::ReduceScatter(by) => (
                    "HcclReduceScatter",
                    hccl.HcclReduceScatter(
                        from,
                        to,
                        count,
                        element,
                        reduction_code(by),
                        comm,
                        stream,
                    ),
                ),
                Exchange::AllGather => (
                    "HcclAllGather",
                    hccl.HcclAllGather(from, to, count, element, comm, stream),
                ),
                Exchange::Broadcast { root } => (
                    "HcclBroadcast",
                    hccl.HcclBroadcast(to, count, element, root, comm, stream),
                ),
                Exchange::AllToAll => (
                    "HcclAlltoAll",
                    hccl.HcclAlltoAll(from, count, element, to, count, element, comm, stream),
                ),
            }
        };
        check_hccl(&self.acl, call, status)
    }
}

impl Drop for Rank {
    fn drop(&mut self) {
        if let Some((_, session)) = &self.home {
            session.release(|acl| {
                // SAFETY: `release` binds the context, and no work or graph holds the rank any more.
                let status = unsafe { self.hccl.HcclCommDestroy(self.raw.0) };
                check_hccl(acl, "HcclCommDestroy", status)
            });
        }
    }
}

fn reduction_code(reduction: Reduction) -> sys::HcclReduceOp {
    match reduction {
        Reduction::Sum => sys::HCCL_REDUCE_SUM,
        Reduction::Product => sys::HCCL_REDUCE_PROD,
        Reduction::Max => sys::HCCL_REDUCE_MAX,
        Reduction::Min => sys::HCCL_REDUCE_MIN,
    }
}

fn element_code(dtype: DType) -> sys::HcclDataType {
    match dtype {
        DType::F16 => sys::HCCL_DATA_TYPE_FP16,
        DType::Bf16 => sys::HCCL_DATA_TYPE_BFP16,
        DType::F32 => sys::HCCL_DATA_TYPE_FP32,
        DType::F64 => sys::HCCL_DATA_TYPE_FP64,
        DType::I8 => sys::HCCL_DATA_TYPE_INT8,
        DType::I16 => sys::HCCL_DATA_TYPE_INT16,
        DType::I32 => sys::HCCL_DATA_TYPE_INT32,
        DType::I64 => sys::HCCL_DATA_TYPE_INT64,
        DType::U8 => sys::HCCL_DATA_TYPE_UINT8,
        DType::U16 => sys::HCCL_DATA_TYPE_UINT16,
        DType::U32 => sys::HCCL_DATA_TYPE_UINT32,
        DType::U64 => sys::HCCL_DATA_TYPE_UINT64,
    }
}
