//! Graph capture and replay.

use ascend_aot_emulator::{Cann, Emulator};
use ascend_aot_sys::*;

use crate::host::{Host, Pointer};
use crate::{DEFAULT_STREAM, assert_says, code, on_another_thread, plain};

fn capturing(host: &Host, mode: aclmdlRICaptureMode) -> Pointer {
    let stream = host.stream();
    acl!(host, aclmdlRICaptureBegin(stream, mode)).unwrap();
    stream
}

/// A stream, a graph that adds one to a counter, and that counter.
fn captured_increment(host: &Host) -> [Pointer; 3] {
    let counter = host.upload(&[0f32]);
    let stream = capturing(host, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
    host.increment(stream, counter);
    [
        stream,
        acl!(host, aclmdlRICaptureEnd(stream; OUT)).unwrap(),
        counter,
    ]
}

#[test]
fn captured_work_runs_only_when_replayed() {
    let host = plain();
    let [stream, graph, counter] = captured_increment(&host);
    host.sync(stream).unwrap();
    assert_eq!(host.count(counter), 0.0);
    for _ in 0..2 {
        acl!(host, aclmdlRIExecuteAsync(graph, stream)).unwrap();
    }
    host.sync(stream).unwrap();
    assert_eq!(host.count(counter), 2.0);
}

#[test]
fn a_replay_faults_if_what_it_needs_is_gone() {
    let host = plain();
    let [stream, graph, counter] = captured_increment(&host);
    acl!(host, aclrtFree(counter)).unwrap();
    acl!(host, aclmdlRIExecuteAsync(graph, stream)).unwrap();
    assert_says(host.sync(stream), &["was freed"]);

    let [stream, graph, _] = captured_increment(&host);
    acl!(host, aclmdlRIExecuteAsync(graph, stream)).unwrap();
    acl!(host, aclmdlRIDestroy(graph)).unwrap();
    assert_says(host.sync(stream), &["was destroyed"]);
}

#[test]
fn nothing_may_wait_for_a_capturing_stream() {
    let host = plain();
    let earlier = host.recorded_event(ACL_EVENT_SYNC, host.stream());
    let stream = capturing(&host, ACL_MODEL_RI_CAPTURE_MODE_RELAXED);
    let event = host.recorded_event(ACL_EVENT_SYNC, stream);
    assert_eq!(code(host.sync(stream)), ACL_ERROR_RT_STREAM_CAPTURED);
    assert_eq!(
        code(acl!(host, aclrtStreamQuery(stream; OUT))),
        ACL_ERROR_RT_STREAM_CAPTURED
    );
    assert_eq!(
        code(acl!(host, aclrtSynchronizeDevice())),
        ACL_ERROR_RT_STREAM_CAPTURED
    );
    assert_eq!(
        code(acl!(host, aclrtSynchronizeEvent(event))),
        ACL_ERROR_RT_EVENT_CAPTURED
    );
    assert_eq!(
        code(acl!(host, aclrtStreamWaitEvent(stream, earlier))),
        ACL_ERROR_RT_CAPTURE_DEPENDENCY
    );
    assert_eq!(
        code(host.sync(DEFAULT_STREAM)),
        ACL_ERROR_RT_STREAM_CAPTURE_IMPLICIT
    );
    assert_eq!(
        code(acl!(host, aclmdlRICaptureBegin(DEFAULT_STREAM, 0))),
        ACL_ERROR_INVALID_PARAM
    );
}

#[test]
fn the_mode_decides_who_may_block_and_who_may_end() {
    let cases = [
        (ACL_MODEL_RI_CAPTURE_MODE_GLOBAL, false, false),
        (ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL, false, true),
        (ACL_MODEL_RI_CAPTURE_MODE_RELAXED, true, true),
    ];
    for (mode, own_may_copy, other_may_copy) in cases {
        let host = plain();
        let (buffer, stream) = (host.allocate(1), capturing(&host, mode));
        assert_eq!(host.write(buffer, &[0u8]).is_ok(), own_may_copy);
        on_another_thread(|| {
            acl!(host, aclrtSetDevice(0)).unwrap();
            assert_eq!(host.write(buffer, &[0u8]).is_ok(), other_may_copy);
            let mut exchanged = ACL_MODEL_RI_CAPTURE_MODE_RELAXED;
            acl!(host, aclmdlRICaptureThreadExchangeMode(&mut exchanged)).unwrap();
            assert_eq!(exchanged, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
            host.write(buffer, &[0u8]).unwrap();
            let ended = acl!(host, aclmdlRICaptureEnd(stream; OUT));
            assert_eq!(ended.is_ok(), mode == ACL_MODEL_RI_CAPTURE_MODE_RELAXED);
        });
        let again = acl!(host, aclmdlRICaptureEnd(stream; OUT));
        assert_eq!(code(again), ACL_ERROR_RT_STREAM_NOT_CAPTURED);
    }
}

#[test]
fn a_pageable_copy_cannot_be_captured() {
    for (cann, expected) in [
        (Cann::V8_5, ACL_ERROR_RT_STREAM_CAPTURED),
        (Cann::V9, ACL_ERROR_RT_PARAM_INVALID),
    ] {
        let host = Host::open(Emulator::builder().cann(cann));
        let (to, from) = (host.allocate(1), c"".as_ptr().cast());
        let stream = capturing(&host, ACL_MODEL_RI_CAPTURE_MODE_RELAXED);
        let copied = acl!(
            host,
            aclrtMemcpyAsync(to, 1, from, 1, ACL_MEMCPY_HOST_TO_DEVICE, stream)
        );
        assert_eq!(code(copied), expected);
    }
}
