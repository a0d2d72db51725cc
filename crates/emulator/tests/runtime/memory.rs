//! Allocation and copies.

use ascend_aot_emulator::{Cann, Emulator};
use ascend_aot_sys::*;

use crate::host::{Host, Outcome, Pointer};
use crate::{assert_says, code, plain};

fn copy_async(host: &Host, to: Pointer, from: Pointer, stream: Pointer) -> Outcome {
    acl!(
        host,
        aclrtMemcpyAsync(to, 4, from, 4, ACL_MEMCPY_DEFAULT, stream)
    )
}

#[test]
fn memory_is_padded_poisoned_and_finite() {
    let host = Host::open(Emulator::builder().memory_bytes(1000));
    let buffer = host.allocate(100);
    assert!(host.count(buffer).is_nan());
    let (mut free, mut total) = (0, 0);
    acl!(host, aclrtGetMemInfo(ACL_HBM_MEM, &mut free, &mut total)).unwrap();
    assert_eq!((free, total), (840, 1000));
    assert_eq!(
        code(acl!(host, aclrtMalloc(OUT, 900, 0))),
        ACL_ERROR_RT_MEMORY_ALLOCATION
    );
    assert_eq!(
        code(acl!(host, aclrtMalloc(OUT, 0, 0))),
        ACL_ERROR_INVALID_PARAM
    );
    acl!(host, aclrtFree(buffer)).unwrap();
    host.allocate(900);
}

#[test]
fn a_double_free_is_remembered() {
    let host = plain();
    let buffer = host.allocate(4);
    acl!(host, aclrtFree(buffer)).unwrap();
    assert_says(acl!(host, aclrtFree(buffer)), &["freed twice"]);
    assert_eq!(host.emulator.misuses().len(), 1);
}

#[test]
fn a_free_in_flight_succeeds_and_faults_the_stream() {
    let host = plain();
    let (stream, counter) = host.pending_increment();
    acl!(host, aclrtFree(counter)).unwrap();
    assert_says(host.sync(stream), &["was freed while kernel `add_one"]);
    assert_eq!(host.emulator.misuses().len(), 1);
}

#[test]
fn bad_copies_are_refused() {
    let host = plain();
    let (buffer, mut value) = (host.allocate(4), 0u32);
    let value: Pointer = (&raw mut value).cast();
    assert_says(
        host.write(buffer, &[0u8; 5]),
        &["not within one allocation"],
    );
    assert_says(host.write(value, &[0u8]), &["it is host to host"]);
    assert_says(
        acl!(host, aclrtMemcpy(buffer, 3, value, 4, ACL_MEMCPY_DEFAULT)),
        &["do not fit"],
    );
    let pinned = acl!(host, aclrtMallocHost(OUT, 2)).unwrap();
    assert_says(
        copy_async(&host, pinned, buffer, host.stream()),
        &["overrun"],
    );
}

#[test]
fn an_empty_copy_depends_on_the_release() {
    for (cann, accepted) in [(Cann::V8_5, false), (Cann::V9, true)] {
        let host = Host::open(Emulator::builder().cann(cann));
        let buffer = host.allocate(4);
        assert_eq!(host.write::<u8>(buffer, &[]).is_ok(), accepted);
        assert_eq!(acl!(host, aclrtMemset(buffer, 4, 0, 0)).is_ok(), accepted);
    }
}

#[test]
fn a_pinned_copy_reads_its_source_when_the_stream_gets_there() {
    let host = plain();
    let (stream, buffer) = (host.stream(), host.allocate(4));
    let pinned: Pointer = acl!(host, aclrtMallocHost(OUT, 4)).unwrap();
    acl!(host, aclrtMemset(pinned, 4, 1, 4)).unwrap();
    copy_async(&host, buffer, pinned, stream).unwrap();
    acl!(host, aclrtMemset(pinned, 4, 2, 4)).unwrap();
    host.sync(stream).unwrap();
    assert_eq!(host.download::<[u8; 4]>(buffer), [2u8; 4]);

    copy_async(&host, pinned, buffer, stream).unwrap();
    acl!(host, aclrtFreeHost(pinned)).unwrap();
    assert_says(
        host.sync(stream),
        &["pinned host memory", "was freed while a copy"],
    );
}

#[test]
fn a_misaligned_async_copy_faults_where_the_release_forbids_it() {
    for (cann, pinned_is_accepted) in [(Cann::V8_5, false), (Cann::V9, true)] {
        let host = Host::open(Emulator::builder().cann(cann));
        let (stream, odd) = (host.stream(), host.allocate(64).wrapping_byte_add(32));
        copy_async(&host, odd, host.allocate(4), stream).unwrap();
        assert_says(host.sync(stream), &["aligned to 64 bytes"]);
        copy_async(
            &host,
            odd,
            acl!(host, aclrtMallocHost(OUT, 4)).unwrap(),
            stream,
        )
        .unwrap();
        assert_eq!(host.sync(stream).is_ok(), pinned_is_accepted);
    }
}

#[test]
fn a_pageable_copy_drains_its_stream_and_is_done_on_return() {
    let host = plain();
    let ((stream, counter), mut value) = (host.pending_increment(), 0f32);
    copy_async(&host, (&raw mut value).cast(), counter, stream).unwrap();
    assert_eq!(value, 1.0);
}

#[test]
fn devices_copy_from_each_other_but_kernels_stay_on_their_own() {
    let host = Host::open(Emulator::builder().devices(2));
    let first = host.upload(&[5f32]);
    acl!(host, aclrtSetDevice(1)).unwrap();
    let (stream, second) = (host.stream(), host.allocate(4));
    copy_async(&host, second, first, stream).unwrap();
    host.increment(stream, second);
    host.sync(stream).unwrap();
    assert_eq!(host.count(second), 6.0);
    host.increment(stream, first);
    assert_says(host.sync(stream), &["in no allocation of this device"]);
}
