//! Each HCCL function, in terms of the runtime.

use std::ffi::{c_char, c_void};

use ascend_aot_sys::{
    self as sys, HcclCalls, HcclComm, HcclDataType, HcclReduceOp, HcclResult, HcclRootInfo,
    aclrtStream,
};

use super::EntryPoints;
use super::arguments::{address, elements, handle, pointer, store};
use crate::runtime::{Call, Failure, Kind, Outcome, Runtime};

impl EntryPoints {
    /// HCCL gives one code for any failure of the runtime beneath it.
    fn call_hccl(
        &self,
        name: &'static str,
        pointers: &[*const c_void],
        body: impl FnOnce(&Runtime) -> Outcome,
    ) -> HcclResult {
        let status = self.call(name, |runtime| {
            match pointers.iter().any(|each| each.is_null()) {
                true => Err(Failure::new(
                    sys::HCCL_E_PTR.cast_signed(),
                    "a pointer is null",
                )),
                false => body(runtime),
            }
        });
        Some(status.cast_unsigned())
            .filter(|&code| code < sys::HCCL_E_RESERVED)
            .unwrap_or(sys::HCCL_E_RUNTIME)
    }

    fn collective(
        &self,
        (kind, count, element): (Kind, u64, HcclDataType),
        buffers: [*const c_void; 2],
        comm: HcclComm,
        stream: aclrtStream,
    ) -> HcclResult {
        self.call_hccl(kind.name(), &[], |runtime| {
            runtime.collective(
                Call {
                    kind,
                    count,
                    element,
                },
                buffers.map(address),
                handle(comm),
                handle(stream),
            )
        })
    }

    /// # Safety
    ///
    /// `out` is null, or valid for a write.
    unsafe fn ask(
        &self,
        name: &'static str,
        comm: HcclComm,
        out: *mut u32,
        pick: fn((u32, u32)) -> u32,
    ) -> HcclResult {
        // SAFETY: the caller's pointer.
        self.call_hccl(name, &[out.cast()], |runtime| unsafe {
            store(out, || runtime.communicator_info(handle(comm)).map(pick))
        })
    }
}

impl HcclCalls for EntryPoints {
    unsafe fn HcclGetErrorString(&self, code: HcclResult) -> *const c_char {
        if code == sys::HCCL_SUCCESS {
            c"no error"
        } else {
            c"see aclGetRecentErrMsg"
        }
        .as_ptr()
    }

    unsafe fn HcclGetRootInfo(&self, root: *mut HcclRootInfo) -> HcclResult {
        self.call_hccl("HcclGetRootInfo", &[root.cast()], |runtime| {
            let words = runtime.root_info()?;
            // SAFETY: the caller's pointer, to far more bytes than these.
            unsafe {
                root.write_bytes(0, 1);
                root.cast::<[u64; 3]>().write_unaligned(words);
            }
            Ok(())
        })
    }

    unsafe fn HcclCommInitRootInfo(
        &self,
        ranks: u32,
        root: *const HcclRootInfo,
        rank: u32,
        comm: *mut HcclComm,
    ) -> HcclResult {
        // SAFETY: the caller's pointers.
        self.call_hccl(
            "HcclCommInitRootInfo",
            &[root.cast(), comm.cast()],
            |runtime| unsafe {
                let words = root.cast::<[u64; 3]>().read_unaligned();
                store(comm, || Ok(pointer(runtime.join(words, rank, ranks)?.0)))
            },
        )
    }

    unsafe fn HcclCommInitAll(
        &self,
        ranks: u32,
        devices: *mut i32,
        comms: *mut HcclComm,
    ) -> HcclResult {
        // SAFETY: the caller's arrays, of `ranks` elements each.
        self.call_hccl(
            "HcclCommInitAll",
            &[devices.cast(), comms.cast()],
            |runtime| unsafe {
                let made = runtime.join_all(elements(devices, ranks as usize)?)?;
                made.iter()
                    .enumerate()
                    .try_for_each(|(rank, each)| store(comms.add(rank), || Ok(pointer(each.0))))
            },
        )
    }

    unsafe fn HcclCommDestroy(&self, comm: HcclComm) -> HcclResult {
        self.call_hccl("HcclCommDestroy", &[], |runtime| {
            runtime.destroy_communicator(handle(comm))
        })
    }

    unsafe fn HcclGetRankId(&self, comm: HcclComm, rank: *mut u32) -> HcclResult {
        // SAFETY: the caller's pointer.
        unsafe { self.ask("HcclGetRankId", comm, rank, |(rank, _)| rank) }
    }

    unsafe fn HcclGetRankSize(&self, comm: HcclComm, ranks: *mut u32) -> HcclResult {
        // SAFETY: the caller's pointer.
        unsafe { self.ask("HcclGetRankSize", comm, ranks, |(_, ranks)| ranks) }
    }

    unsafe fn HcclGetCommAsyncError(&self, comm: HcclComm, error: *mut HcclResult) -> HcclResult {
        // On a card it reports broken links, and is no test for a failed peer. No link breaks here.
        // SAFETY: the caller's pointer.
        unsafe { self.ask("HcclGetCommAsyncError", comm, error, |_| sys::HCCL_SUCCESS) }
    }

    unsafe fn HcclAllReduce(
        &self,
        from: *mut c_void,
        to: *mut c_void,
        count: u64,
        element: HcclDataType,
        reduction: HcclReduceOp,
        comm: HcclComm,
        stream: aclrtStream,
    ) -> HcclResult {
        self.collective(
            (Kind::AllReduce(reduction), count, element),
            [from, to],
            comm,
            stream,
        )
    }

    unsafe fn HcclAllGather(
        &self,
        from: *mut c_void,
        to: *mut c_void,
        count: u64,
        element: HcclDataType,
        comm: HcclComm,
        stream: aclrtStream,
    ) -> HcclResult {
        self.collective((Kind::AllGather, count, element), [from, to], comm, stream)
    }

    unsafe fn HcclReduceScatter(
        &self,
        from: *mut c_void,
        to: *mut c_void,
        count: u64,
        element: HcclDataType,
        reduction: HcclReduceOp,
        comm: HcclComm,
        stream: aclrtStream,
    ) -> HcclResult {
        self.collective(
            (Kind::ReduceScatter(reduction), count, element),
            [from, to],
            comm,
            stream,
        )
    }

    unsafe fn HcclBroadcast(
        &self,
        buffer: *mut c_void,
        count: u64,
        element: HcclDataType,
        root: u32,
        comm: HcclComm,
        stream: aclrtStream,
    ) -> HcclResult {
        self.collective(
            (Kind::Broadcast { root }, count, element),
            [buffer, buffer],
            comm,
            stream,
        )
    }

    unsafe fn HcclAlltoAll(
        &self,
        from: *const c_void,
        sent: u64,
        sent_element: HcclDataType,
        to: *const c_void,
        received: u64,
        received_element: HcclDataType,
        comm: HcclComm,
        stream: aclrtStream,
    ) -> HcclResult {
        if (sent, sent_element) != (received, received_element) {
            let unequal =
                Failure::new(sys::HCCL_E_PARA.cast_signed(), "the counts or types differ");
            return self.call_hccl("HcclAlltoAll", &[], |_| Err(unequal));
        }
        self.collective(
            (Kind::AllToAll, sent, sent_element),
            [from, to],
            comm,
            stream,
        )
    }
}
