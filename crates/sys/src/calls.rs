//! The one list of the ACL functions that we bind.

use crate::bindings::types::*;
use std::ffi::{c_char, c_void};

/// Expands `$callback! { fn name(argument: Type, ...) -> Type; ... }` with every bound function.
///
/// Each of them is in CANN 8.5.0. The compiler checks the signatures against bindgen's.
#[doc(hidden)]
#[macro_export]
macro_rules! with_acl_functions {
    ($callback:ident) => {
        $callback! {
            fn aclInit(config_path: *const c_char) -> aclError;
            fn aclFinalize() -> aclError;
            fn aclFinalizeReference(remaining: *mut u64) -> aclError;
            fn aclGetRecentErrMsg() -> *const c_char;

            fn aclrtGetSocName() -> *const c_char;
            fn aclrtGetDeviceCount(count: *mut u32) -> aclError;
            fn aclrtGetDeviceInfo(device: u32, attribute: aclrtDevAttr, value: *mut i64) -> aclError;
            fn aclrtSetDevice(device: i32) -> aclError;
            fn aclrtResetDevice(device: i32) -> aclError;
            fn aclrtGetDevice(device: *mut i32) -> aclError;
            fn aclrtSynchronizeDevice() -> aclError;

            fn aclrtCreateContext(context: *mut aclrtContext, device: i32) -> aclError;
            fn aclrtDestroyContext(context: aclrtContext) -> aclError;
            fn aclrtSetCurrentContext(context: aclrtContext) -> aclError;
            fn aclrtGetCurrentContext(context: *mut aclrtContext) -> aclError;

            fn aclrtCreateStream(stream: *mut aclrtStream) -> aclError;
            fn aclrtDestroyStream(stream: aclrtStream) -> aclError;
            fn aclrtSynchronizeStream(stream: aclrtStream) -> aclError;
            fn aclrtSynchronizeStreamWithTimeout(stream: aclrtStream, ms: i32) -> aclError;
            fn aclrtSetStreamFailureMode(stream: aclrtStream, mode: u64) -> aclError;
            fn aclrtStreamQuery(stream: aclrtStream, status: *mut aclrtStreamStatus) -> aclError;
            fn aclrtStreamWaitEvent(stream: aclrtStream, event: aclrtEvent) -> aclError;

            fn aclrtCreateEventExWithFlag(event: *mut aclrtEvent, flags: u32) -> aclError;
            fn aclrtDestroyEvent(event: aclrtEvent) -> aclError;
            fn aclrtRecordEvent(event: aclrtEvent, stream: aclrtStream) -> aclError;
            fn aclrtQueryEventStatus(
                event: aclrtEvent, status: *mut aclrtEventRecordedStatus
            ) -> aclError;
            fn aclrtSynchronizeEvent(event: aclrtEvent) -> aclError;
            fn aclrtSynchronizeEventWithTimeout(event: aclrtEvent, ms: i32) -> aclError;
            fn aclrtEventElapsedTime(ms: *mut f32, start: aclrtEvent, end: aclrtEvent) -> aclError;

            fn aclrtGetMemInfo(kind: aclrtMemAttr, free: *mut usize, total: *mut usize) -> aclError;
            fn aclrtMalloc(
                address: *mut *mut c_void, size: usize, policy: aclrtMemMallocPolicy
            ) -> aclError;
            fn aclrtFree(address: *mut c_void) -> aclError;
            fn aclrtMallocHost(address: *mut *mut c_void, size: usize) -> aclError;
            fn aclrtFreeHost(address: *mut c_void) -> aclError;
            fn aclrtMemcpy(
                to: *mut c_void, capacity: usize, from: *const c_void, size: usize,
                kind: aclrtMemcpyKind
            ) -> aclError;
            fn aclrtMemcpyAsync(
                to: *mut c_void, capacity: usize, from: *const c_void, size: usize,
                kind: aclrtMemcpyKind, stream: aclrtStream
            ) -> aclError;
            fn aclrtMemset(to: *mut c_void, capacity: usize, value: i32, size: usize) -> aclError;
            fn aclrtMemsetAsync(
                to: *mut c_void, capacity: usize, value: i32, size: usize, stream: aclrtStream
            ) -> aclError;

            fn aclrtBinaryLoadFromData(
                data: *const c_void, size: usize, options: *const aclrtBinaryLoadOptions,
                binary: *mut aclrtBinHandle
            ) -> aclError;
            fn aclrtBinaryUnLoad(binary: aclrtBinHandle) -> aclError;
            fn aclrtBinaryGetFunction(
                binary: aclrtBinHandle, name: *const c_char, function: *mut aclrtFuncHandle
            ) -> aclError;
            fn aclrtGetHardwareSyncAddr(address: *mut *mut c_void) -> aclError;
            fn aclrtLaunchKernelWithHostArgs(
                function: aclrtFuncHandle, blocks: u32, stream: aclrtStream,
                config: *mut aclrtLaunchKernelCfg, arguments: *mut c_void, size: usize,
                placeholders: *mut aclrtPlaceHolderInfo, placeholder_count: usize
            ) -> aclError;

            fn aclmdlRICaptureBegin(stream: aclrtStream, mode: aclmdlRICaptureMode) -> aclError;
            fn aclmdlRICaptureGetInfo(
                stream: aclrtStream, status: *mut aclmdlRICaptureStatus, graph: *mut aclmdlRI
            ) -> aclError;
            fn aclmdlRICaptureThreadExchangeMode(mode: *mut aclmdlRICaptureMode) -> aclError;
            fn aclmdlRICaptureEnd(stream: aclrtStream, graph: *mut aclmdlRI) -> aclError;
            fn aclmdlRIExecuteAsync(graph: aclmdlRI, stream: aclrtStream) -> aclError;
            fn aclmdlRIDestroy(graph: aclmdlRI) -> aclError;
        }
    };
}

/// The functions that a table may lack, since callers' own tables were written without them. They
/// then return `ACL_ERROR_RT_FEATURE_NOT_SUPPORT`.
pub(crate) const OPTIONAL: &[&str] = &[
    "aclrtSetStreamFailureMode",
    "aclrtSynchronizeEventWithTimeout",
    "aclrtSynchronizeStreamWithTimeout",
];

/// Marks our own providers of [`AclCalls`] and [`HcclCalls`](crate::HcclCalls).
pub trait Sealed {}

macro_rules! declare_calls {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        /// The ACL functions, under their C names. CANN's library and the emulator both provide
        /// them; the receiver tells apart the emulators of one process.
        ///
        /// Later releases add functions, so only ascend-aot's own crates may implement it.
        #[allow(non_snake_case, clippy::too_many_arguments)]
        pub trait AclCalls: Sealed + Send + Sync {
            $(
                #[doc = concat!("CANN's `", stringify!($name), "`.")]
                ///
                /// # Safety
                ///
                /// The caller meets the C function's contract: pointers are valid for what it
                /// reads and writes, until the stream has run it if it only enqueues, and handles
                /// are live.
                unsafe fn $name(&self, $($argument: $type),*) -> $result;
            )*
        }

        $(const _: unsafe extern "C" fn($($type),*) -> $result = crate::bindings::functions::$name;)*
    };
}

with_acl_functions!(declare_calls);
