//! Each ACL function, in terms of the runtime.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use ascend_aot_sys::*;

use super::EntryPoints;
use super::arguments::{
    address, capture_mode, capture_mode_code, copy_of, elements, fill_with, handle, magic, pointer,
    require, store, store_handle, store_if_wanted, transfer,
};
use crate::runtime::{Failure, Handle};

impl AclCalls for EntryPoints {
    unsafe fn aclInit(&self, _config_path: *const c_char) -> aclError {
        self.call("aclInit", |runtime| runtime.init())
    }

    unsafe fn aclFinalize(&self) -> aclError {
        self.call("aclFinalize", |runtime| {
            runtime.finalize(u64::MAX).map(drop)
        })
    }

    unsafe fn aclFinalizeReference(&self, remaining: *mut u64) -> aclError {
        self.call("aclFinalizeReference", |runtime| {
            let count = runtime.finalize(1)?;
            // SAFETY: the caller's pointer.
            unsafe { store_if_wanted(remaining, count) };
            Ok(())
        })
    }

    unsafe fn aclGetRecentErrMsg(&self) -> *const c_char {
        self.lend_error_text()
    }

    unsafe fn aclrtGetSocName(&self) -> *const c_char {
        match self.call("aclrtGetSocName", |_| Ok(())) {
            ACL_SUCCESS => self.soc_name.as_ptr(),
            _ => ptr::null(),
        }
    }

    unsafe fn aclrtGetDeviceCount(&self, count: *mut u32) -> aclError {
        self.call("aclrtGetDeviceCount", |runtime| {
            // SAFETY: the caller's pointer.
            unsafe { store(count, || Ok(runtime.settings.devices)) }
        })
    }

    unsafe fn aclrtGetDeviceInfo(
        &self,
        device: u32,
        attribute: aclrtDevAttr,
        value: *mut i64,
    ) -> aclError {
        self.call("aclrtGetDeviceInfo", |runtime| {
            // SAFETY: the caller's pointer.
            unsafe { store(value, || runtime.device_info(device.into(), attribute)) }
        })
    }

    unsafe fn aclrtSetDevice(&self, device: i32) -> aclError {
        self.call("aclrtSetDevice", |runtime| {
            runtime.set_device(device.into())
        })
    }

    unsafe fn aclrtResetDevice(&self, device: i32) -> aclError {
        self.call("aclrtResetDevice", |runtime| {
            runtime.reset_device(device.into())
        })
    }

    unsafe fn aclrtGetDevice(&self, device: *mut i32) -> aclError {
        self.call("aclrtGetDevice", |runtime| {
            // SAFETY: the caller's pointer.
            unsafe { store(device, || Ok(runtime.current_device()? as i32)) }
        })
    }

    unsafe fn aclrtSynchronizeDevice(&self) -> aclError {
        self.call("aclrtSynchronizeDevice", |runtime| {
            runtime.synchronize_device()
        })
    }

    unsafe fn aclrtCreateContext(&self, context: *mut aclrtContext, device: i32) -> aclError {
        self.call("aclrtCreateContext", |runtime| {
            // SAFETY: the caller's pointer.
            unsafe { store_handle(context, || runtime.create_context(device.into())) }
        })
    }

    unsafe fn aclrtDestroyContext(&self, context: aclrtContext) -> aclError {
        self.call("aclrtDestroyContext", |runtime| {
            runtime.destroy_context(handle(context))
        })
    }

    unsafe fn aclrtSetCurrentContext(&self, context: aclrtContext) -> aclError {
        self.call("aclrtSetCurrentContext", |runtime| {
            runtime.set_context(handle(context))
        })
    }

    unsafe fn aclrtGetCurrentContext(&self, context: *mut aclrtContext) -> aclError {
        self.call("aclrtGetCurrentContext", |runtime| {
            // SAFETY: the caller's pointer.
            unsafe { store_handle(context, || runtime.current_context()) }
        })
    }

    unsafe fn aclrtCreateStream(&self, stream: *mut aclrtStream) -> aclError {
        self.call("aclrtCreateStream", |runtime| {
            // SAFETY: the caller's pointer.
            unsafe { store_handle(stream, || runtime.create_stream()) }
        })
    }

    unsafe fn aclrtDestroyStream(&self, stream: aclrtStream) -> aclError {
        self.call("aclrtDestroyStream", |runtime| {
            runtime.destroy_stream(handle(stream))
        })
    }

    unsafe fn aclrtSynchronizeStream(&self, stream: aclrtStream) -> aclError {
        self.call("aclrtSynchronizeStream", |runtime| {
            runtime.synchronize_stream(handle(stream))
        })
    }

    unsafe fn aclrtSynchronizeStreamWithTimeout(&self, stream: aclrtStream, ms: i32) -> aclError {
        self.call("aclrtSynchronizeStreamWithTimeout", |runtime| {
            runtime.within(ms, || runtime.synchronize_stream(handle(stream)))
        })
    }

    unsafe fn aclrtSynchronizeEventWithTimeout(&self, event: aclrtEvent, ms: i32) -> aclError {
        self.call("aclrtSynchronizeEventWithTimeout", |runtime| {
            runtime.within(ms, || runtime.synchronize_event(handle(event)))
        })
    }

    unsafe fn aclrtSetStreamFailureMode(&self, stream: aclrtStream, mode: u64) -> aclError {
        self.call("aclrtSetStreamFailureMode", |runtime| {
            runtime.set_failure_mode(handle(stream), mode)
        })
    }

    unsafe fn aclrtStreamQuery(
        &self,
        stream: aclrtStream,
        status: *mut aclrtStreamStatus,
    ) -> aclError {
        self.call("aclrtStreamQuery", |runtime| {
            let query = || {
                Ok(match runtime.query_stream(handle(stream))? {
                    true => ACL_STREAM_STATUS_COMPLETE,
                    false => ACL_STREAM_STATUS_NOT_READY,
                })
            };
            // SAFETY: the caller's pointer.
            unsafe { store(status, query) }
        })
    }

    unsafe fn aclrtStreamWaitEvent(&self, stream: aclrtStream, event: aclrtEvent) -> aclError {
        self.call("aclrtStreamWaitEvent", |runtime| {
            runtime.wait_for_event(handle(stream), handle(event))
        })
    }

    unsafe fn aclrtCreateEventExWithFlag(&self, event: *mut aclrtEvent, flags: u32) -> aclError {
        self.call("aclrtCreateEventExWithFlag", |runtime| {
            // SAFETY: the caller's pointer.
            unsafe { store_handle(event, || runtime.create_event(flags)) }
        })
    }

    unsafe fn aclrtDestroyEvent(&self, event: aclrtEvent) -> aclError {
        self.call("aclrtDestroyEvent", |runtime| {
            runtime.destroy_event(handle(event))
        })
    }

    unsafe fn aclrtRecordEvent(&self, event: aclrtEvent, stream: aclrtStream) -> aclError {
        self.call("aclrtRecordEvent", |runtime| {
            runtime.record_event(handle(event), handle(stream))
        })
    }

    unsafe fn aclrtQueryEventStatus(
        &self,
        event: aclrtEvent,
        status: *mut aclrtEventRecordedStatus,
    ) -> aclError {
        self.call("aclrtQueryEventStatus", |runtime| {
            let query = || {
                Ok(match runtime.query_event(handle(event))? {
                    true => ACL_EVENT_RECORDED_STATUS_COMPLETE,
                    false => ACL_EVENT_RECORDED_STATUS_NOT_READY,
                })
            };
            // SAFETY: the caller's pointer.
            unsafe { store(status, query) }
        })
    }

    unsafe fn aclrtSynchronizeEvent(&self, event: aclrtEvent) -> aclError {
        self.call("aclrtSynchronizeEvent", |runtime| {
            runtime.synchronize_event(handle(event))
        })
    }

    unsafe fn aclrtEventElapsedTime(
        &self,
        ms: *mut f32,
        start: aclrtEvent,
        end: aclrtEvent,
    ) -> aclError {
        self.call("aclrtEventElapsedTime", |runtime| {
            // SAFETY: the caller's pointer.
            unsafe { store(ms, || runtime.elapsed_ms(handle(start), handle(end))) }
        })
    }

    unsafe fn aclrtGetMemInfo(
        &self,
        _kind: aclrtMemAttr,
        free: *mut usize,
        total: *mut usize,
    ) -> aclError {
        self.call("aclrtGetMemInfo", |runtime| {
            let bytes = runtime.memory_info()?;
            // SAFETY: the caller's pointers.
            unsafe {
                store(free, || Ok(bytes.0 as usize))?;
                store(total, || Ok(bytes.1 as usize))
            }
        })
    }

    unsafe fn aclrtMalloc(
        &self,
        out: *mut *mut c_void,
        size: usize,
        _policy: aclrtMemMallocPolicy,
    ) -> aclError {
        self.call("aclrtMalloc", |runtime| {
            // SAFETY: the caller's pointer.
            unsafe { store(out, || runtime.allocate(size as u64).map(pointer)) }
        })
    }

    unsafe fn aclrtFree(&self, start: *mut c_void) -> aclError {
        self.call("aclrtFree", |runtime| runtime.free(address(start)))
    }

    unsafe fn aclrtMallocHost(&self, out: *mut *mut c_void, size: usize) -> aclError {
        self.call("aclrtMallocHost", |runtime| {
            // SAFETY: the caller's pointer.
            unsafe { store(out, || runtime.allocate_pinned(size as u64).map(pointer)) }
        })
    }

    unsafe fn aclrtFreeHost(&self, start: *mut c_void) -> aclError {
        self.call("aclrtFreeHost", |runtime| {
            runtime.free_pinned(address(start))
        })
    }

    unsafe fn aclrtMemcpy(
        &self,
        to: *mut c_void,
        capacity: usize,
        from: *const c_void,
        size: usize,
        kind: aclrtMemcpyKind,
    ) -> aclError {
        self.call("aclrtMemcpy", |runtime| {
            let transfer = transfer(to, capacity, copy_of(from, kind)?, size, None);
            // SAFETY: the caller vouches for its host memory.
            unsafe { runtime.transfer(&transfer) }
        })
    }

    unsafe fn aclrtMemcpyAsync(
        &self,
        to: *mut c_void,
        capacity: usize,
        from: *const c_void,
        size: usize,
        kind: aclrtMemcpyKind,
        stream: aclrtStream,
    ) -> aclError {
        self.call("aclrtMemcpyAsync", |runtime| {
            let transfer = transfer(to, capacity, copy_of(from, kind)?, size, Some(stream));
            // SAFETY: the caller vouches for its host memory.
            unsafe { runtime.transfer(&transfer) }
        })
    }

    unsafe fn aclrtMemset(
        &self,
        to: *mut c_void,
        capacity: usize,
        value: i32,
        size: usize,
    ) -> aclError {
        self.call("aclrtMemset", |runtime| {
            let transfer = transfer(to, capacity, fill_with(value), size, None);
            // SAFETY: the caller vouches for its host memory.
            unsafe { runtime.transfer(&transfer) }
        })
    }

    unsafe fn aclrtMemsetAsync(
        &self,
        to: *mut c_void,
        capacity: usize,
        value: i32,
        size: usize,
        stream: aclrtStream,
    ) -> aclError {
        self.call("aclrtMemsetAsync", |runtime| {
            let transfer = transfer(to, capacity, fill_with(value), size, Some(stream));
            // SAFETY: the caller vouches for its host memory.
            unsafe { runtime.transfer(&transfer) }
        })
    }

    unsafe fn aclrtBinaryLoadFromData(
        &self,
        data: *const c_void,
        size: usize,
        options: *const aclrtBinaryLoadOptions,
        binary: *mut aclrtBinHandle,
    ) -> aclError {
        self.call("aclrtBinaryLoadFromData", |runtime| {
            // SAFETY: the caller's pointers.
            unsafe {
                let (image, magic) = (elements(data.cast(), size)?, magic(options)?);
                store_handle(binary, || runtime.load_binary(image, magic))
            }
        })
    }

    unsafe fn aclrtBinaryUnLoad(&self, binary: aclrtBinHandle) -> aclError {
        self.call("aclrtBinaryUnLoad", |runtime| {
            runtime.unload_binary(handle(binary))
        })
    }

    unsafe fn aclrtBinaryGetFunction(
        &self,
        binary: aclrtBinHandle,
        name: *const c_char,
        function: *mut aclrtFuncHandle,
    ) -> aclError {
        self.call("aclrtBinaryGetFunction", |runtime| {
            require(name)?;
            // SAFETY: the caller's string.
            let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
            // SAFETY: the caller's pointer.
            unsafe { store_handle(function, || runtime.function(handle(binary), &name)) }
        })
    }

    unsafe fn aclrtGetHardwareSyncAddr(&self, out: *mut *mut c_void) -> aclError {
        self.call("aclrtGetHardwareSyncAddr", |runtime| {
            // SAFETY: the caller's pointer.
            unsafe { store(out, || runtime.sync_address().map(pointer)) }
        })
    }

    unsafe fn aclrtLaunchKernelWithHostArgs(
        &self,
        function: aclrtFuncHandle,
        blocks: u32,
        stream: aclrtStream,
        config: *mut aclrtLaunchKernelCfg,
        arguments: *mut c_void,
        size: usize,
        _placeholders: *mut aclrtPlaceHolderInfo,
        placeholder_count: usize,
    ) -> aclError {
        self.call("aclrtLaunchKernelWithHostArgs", |runtime| {
            // SAFETY: the caller's pointers.
            let (config, arguments) =
                unsafe { (config.as_ref(), elements(arguments.cast(), size)?) };
            if config.is_some_and(|config| config.numAttrs > 0) || placeholder_count > 0 {
                return Err(Failure::unsupported("launch attributes or placeholders"));
            }
            runtime.launch(handle(function), blocks, handle(stream), arguments)
        })
    }

    unsafe fn aclmdlRICaptureBegin(
        &self,
        stream: aclrtStream,
        mode: aclmdlRICaptureMode,
    ) -> aclError {
        self.call("aclmdlRICaptureBegin", |runtime| {
            runtime.begin_capture(handle(stream), capture_mode(mode)?)
        })
    }

    unsafe fn aclmdlRICaptureGetInfo(
        &self,
        stream: aclrtStream,
        status: *mut aclmdlRICaptureStatus,
        graph: *mut aclmdlRI,
    ) -> aclError {
        self.call("aclmdlRICaptureGetInfo", |runtime| {
            let (code, captured) = match runtime.capture_info(handle(stream))? {
                Some(graph) => (ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE, graph),
                None => (ACL_MODEL_RI_CAPTURE_STATUS_NONE, Handle::NULL),
            };
            // SAFETY: the caller's pointers.
            unsafe {
                store_if_wanted(status, code);
                store_if_wanted(graph, pointer(captured.0));
            }
            Ok(())
        })
    }

    unsafe fn aclmdlRICaptureThreadExchangeMode(&self, mode: *mut aclmdlRICaptureMode) -> aclError {
        self.call("aclmdlRICaptureThreadExchangeMode", |runtime| {
            // SAFETY: the caller's pointer.
            unsafe {
                store(mode, || {
                    Ok(capture_mode_code(
                        runtime.exchange_capture_mode(capture_mode(*mode)?),
                    ))
                })
            }
        })
    }

    unsafe fn aclmdlRICaptureEnd(&self, stream: aclrtStream, graph: *mut aclmdlRI) -> aclError {
        self.call("aclmdlRICaptureEnd", |runtime| {
            // SAFETY: the caller's pointer.
            unsafe { store_handle(graph, || runtime.end_capture(handle(stream))) }
        })
    }

    unsafe fn aclmdlRIExecuteAsync(&self, graph: aclmdlRI, stream: aclrtStream) -> aclError {
        self.call("aclmdlRIExecuteAsync", |runtime| {
            runtime.replay(handle(graph), handle(stream))
        })
    }

    unsafe fn aclmdlRIDestroy(&self, graph: aclmdlRI) -> aclError {
        self.call("aclmdlRIDestroy", |runtime| {
            runtime.destroy_graph(handle(graph))
        })
    }
}
