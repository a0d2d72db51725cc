//! Initialisation, devices, threads, and the switches that tests use.

use std::ffi::CStr;
use std::ptr;

use ascend_aot_emulator::{Cann, Emulator};
use ascend_aot_sys::*;

use crate::host::Host;
use crate::{assert_says, code, on_another_thread, plain};

#[test]
fn a_repeated_init_fails_and_still_counts() {
    let host = Host::new(Emulator::builder());
    assert_eq!(code(acl!(host, aclrtSetDevice(0))), ACL_ERROR_UNINITIALIZE);
    acl!(host, aclInit(ptr::null())).unwrap();
    assert_eq!(
        code(acl!(host, aclInit(ptr::null()))),
        ACL_ERROR_REPEAT_INITIALIZE
    );
    assert_eq!(acl!(host, aclFinalizeReference(OUT)), Ok(1));
    assert_eq!(acl!(host, aclFinalizeReference(OUT)), Ok(0));
    assert_eq!(
        code(acl!(host, aclFinalizeReference(OUT))),
        ACL_ERROR_REPEAT_FINALIZE
    );
}

#[test]
fn finalize_ends_acl_for_everyone() {
    let host = plain();
    acl!(host, aclInit(ptr::null())).unwrap_err();
    acl!(host, aclFinalize()).unwrap();
    assert_eq!(
        code(acl!(host, aclrtCreateStream(OUT))),
        ACL_ERROR_UNINITIALIZE
    );
}

#[test]
fn the_chip_is_known_before_init() {
    let host = Host::new(Emulator::builder().soc(Soc::DEFAULT_A3).devices(2));
    // SAFETY: the name is a C string that lives as long as the emulator.
    let name = unsafe { CStr::from_ptr(host.acl.aclrtGetSocName()) };
    assert_eq!(name, c"Ascend910_9382");
    assert_eq!(acl!(host, aclrtGetDeviceCount(OUT)), Ok(2));
    let cores = |device| acl!(host, aclrtGetDeviceInfo(device, ACL_DEV_ATTR_VECTOR_CORE_NUM; OUT));
    assert_eq!(cores(1), Ok(48));
    assert_eq!(code(cores(2)), ACL_ERROR_RT_INVALID_DEVICEID);
}

#[test]
fn the_last_reset_takes_streams_and_memory_with_it() {
    let host = plain();
    acl!(host, aclrtSetDevice(0)).unwrap();
    let (stream, buffer) = (host.stream(), host.allocate(4));
    acl!(host, aclrtResetDevice(0)).unwrap();
    host.sync(stream).unwrap();
    acl!(host, aclrtResetDevice(0)).unwrap();
    assert_eq!(
        code(acl!(host, aclrtResetDevice(0))),
        ACL_ERROR_RT_CONTEXT_RELEASE_ERROR
    );

    acl!(host, aclrtSetDevice(0)).unwrap();
    assert_eq!(code(host.sync(stream)), ACL_ERROR_RT_INVALID_HANDLE);
    assert_eq!(code(host.write(buffer, &[0u8])), ACL_ERROR_RT_PARAM_INVALID);
    let leaked = host.emulator.usage();
    assert_eq!(
        (leaked.streams, leaked.allocations, leaked.device_bytes),
        (1, 1, 0)
    );
}

#[test]
fn a_new_thread_has_no_context() {
    for cann in [Cann::V8_5, Cann::V9] {
        let host = Host::open(Emulator::builder().cann(cann).devices(2));
        let context = acl!(host, aclrtCreateContext(OUT, 1)).unwrap();
        on_another_thread(|| {
            let current = acl!(host, aclrtGetCurrentContext(OUT));
            match cann {
                Cann::V8_5 => assert_eq!(current, Ok(ptr::null_mut())),
                _ => assert_eq!(code(current), ACL_ERROR_RT_CONTEXT_NULL),
            }
            assert_eq!(
                code(acl!(host, aclrtMalloc(OUT, 4, 0))),
                ACL_ERROR_RT_CONTEXT_NULL
            );
            acl!(host, aclrtSetCurrentContext(context)).unwrap();
            acl!(host, aclrtSetCurrentContext(ptr::null_mut())).unwrap_err();
            assert_eq!(acl!(host, aclrtGetDevice(OUT)), Ok(1));
        });
    }
}

#[test]
fn a_stream_belongs_to_its_context() {
    let host = plain();
    let stream = host.stream();
    acl!(host, aclrtCreateContext(OUT, 0)).unwrap();
    assert_eq!(code(host.sync(stream)), ACL_ERROR_RT_STREAM_CONTEXT);
    assert_eq!(
        code(acl!(host, aclrtDestroyStream(stream))),
        ACL_ERROR_RT_STREAM_CONTEXT
    );
}

#[test]
fn emulators_on_one_thread_share_nothing() {
    let (first, second) = (plain(), Host::new(Emulator::builder()));
    acl!(second, aclInit(ptr::null())).unwrap();
    assert_eq!(
        code(acl!(second, aclrtGetDevice(OUT))),
        ACL_ERROR_RT_CONTEXT_NULL
    );
    acl!(second, aclrtSetDevice(0)).unwrap();
    assert_eq!(
        code(second.sync(first.stream())),
        ACL_ERROR_RT_INVALID_HANDLE
    );
    assert_eq!(first.emulator.misuses(), [""; 0]);
}

#[test]
fn error_text_piles_up_for_its_thread_and_clears_on_read() {
    let host = plain();
    // SAFETY: these calls take no pointer.
    unsafe { (host.acl.aclrtSetDevice(7), host.acl.aclrtSetDevice(8)) };
    on_another_thread(|| assert_eq!(host.acl.take_error_message(), None));
    assert_says(host.outcome(1), &["no device 7", "no device 8"]);
    assert_eq!(host.acl.take_error_message(), None);
}

#[test]
fn the_chosen_call_fails_once_and_has_no_effect() {
    let host = plain();
    host.emulator.record_calls();
    host.emulator.fail_call(1);
    host.stream();
    assert_eq!(host.emulator.failed_call(), None);
    assert_eq!(
        code(acl!(host, aclrtMalloc(OUT, 4, 0))),
        ACL_ERROR_RT_INTERNAL_ERROR
    );
    host.allocate(4);
    assert_eq!(host.emulator.failed_call(), Some("aclrtMalloc"));
    assert_eq!(host.emulator.usage().allocations, 1);
    assert_eq!(
        host.emulator.take_calls(),
        ["aclrtCreateStream", "aclrtMalloc", "aclrtMalloc"]
    );
}

#[test]
fn a_tidy_program_leaves_nothing() {
    let host = plain();
    let (stream, buffer, kernel) = (host.stream(), host.allocate(4), host.load("add_one"));
    let event = host.recorded_event(ACL_EVENT_SYNC, stream);
    host.sync(stream).unwrap();
    acl!(host, aclrtDestroyEvent(event)).unwrap();
    acl!(host, aclrtBinaryUnLoad(kernel.binary)).unwrap();
    acl!(host, aclrtFree(buffer)).unwrap();
    acl!(host, aclrtDestroyStream(stream)).unwrap();
    acl!(host, aclrtResetDevice(0)).unwrap();
    assert!(!host.emulator.usage().is_idle());
    acl!(host, aclFinalizeReference(ptr::null_mut())).unwrap();
    assert!(host.emulator.usage().is_idle());
    assert_eq!(host.emulator.misuses(), [""; 0]);
}
