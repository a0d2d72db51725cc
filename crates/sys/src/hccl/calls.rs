//! The one list of the HCCL functions that we bind.

use crate::bindings::{hccl_functions, hccl_types::*, types::aclrtStream};
use crate::calls::Sealed;
use std::ffi::{c_char, c_void};

/// Expands `$callback! { fn name(argument: Type, ...) -> Type; ... }` with every function of
/// [`HcclCalls`](crate::HcclCalls), for a library that exports them.
///
/// Each of them is in CANN 8.5.0. The compiler checks the signatures against bindgen's.
#[macro_export]
macro_rules! with_hccl_functions {
    ($callback:ident) => {
        $callback! {
            fn HcclGetErrorString(code: HcclResult) -> *const c_char;

            fn HcclGetRootInfo(root: *mut HcclRootInfo) -> HcclResult;
            fn HcclCommInitRootInfo(
                ranks: u32, root: *const HcclRootInfo, rank: u32, comm: *mut HcclComm
            ) -> HcclResult;
            fn HcclCommInitAll(ranks: u32, devices: *mut i32, comms: *mut HcclComm) -> HcclResult;
            fn HcclCommDestroy(comm: HcclComm) -> HcclResult;
            fn HcclGetRankId(comm: HcclComm, rank: *mut u32) -> HcclResult;
            fn HcclGetRankSize(comm: HcclComm, ranks: *mut u32) -> HcclResult;
            fn HcclGetCommAsyncError(comm: HcclComm, error: *mut HcclResult) -> HcclResult;

            fn HcclAllReduce(
                from: *mut c_void, to: *mut c_void, count: u64, element: HcclDataType,
                reduction: HcclReduceOp, comm: HcclComm, stream: aclrtStream
            ) -> HcclResult;
            fn HcclAllGather(
                from: *mut c_void, to: *mut c_void, count: u64, element: HcclDataType,
                comm: HcclComm, stream: aclrtStream
            ) -> HcclResult;
            fn HcclReduceScatter(
                from: *mut c_void, to: *mut c_void, count: u64, element: HcclDataType,
                reduction: HcclReduceOp, comm: HcclComm, stream: aclrtStream
            ) -> HcclResult;
            fn HcclBroadcast(
                buffer: *mut c_void, count: u64, element: HcclDataType, root: u32,
                comm: HcclComm, stream: aclrtStream
            ) -> HcclResult;
            fn HcclAlltoAll(
                from: *const c_void, sent: u64, sent_element: HcclDataType,
                to: *const c_void, received: u64, received_element: HcclDataType,
                comm: HcclComm, stream: aclrtStream
            ) -> HcclResult;
        }
    };
}

macro_rules! declare_calls {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        /// The HCCL functions, under their C names. CANN's library and the emulator both provide
        /// them.
        ///
        /// Later releases add functions, so only ascend-aot's own crates may implement it.
        #[allow(non_snake_case, clippy::too_many_arguments)]
        pub trait HcclCalls: Sealed + Send + Sync {
            $(
                #[doc = concat!("CANN's `", stringify!($name), "`.")]
                ///
                /// # Safety
                ///
                /// The caller meets the C function's contract: pointers are valid for what it
                /// reads and writes, until the stream has run it if it only enqueues, handles are
                /// live, and no other thread is calling HCCL for the same device.
                unsafe fn $name(&self, $($argument: $type),*) -> $result;
            )*
        }

        $(const _: unsafe extern "C" fn($($type),*) -> $result = hccl_functions::$name;)*
    };
}

with_hccl_functions!(declare_calls);
