//! Deferred work, events, faults and threads.

use std::thread;

use ascend_aot_emulator::Emulator;
use ascend_aot_sys::*;

use crate::host::Host;
use crate::{DEFAULT_STREAM, assert_says, code, line, plain};

#[test]
fn a_missing_sync_shows() {
    let host = plain();
    let (stream, counter) = host.pending_increment();
    assert_eq!(host.count(counter), 0.0);
    host.sync(stream).unwrap();
    assert_eq!(host.count(counter), 1.0);
}

#[test]
fn each_query_makes_progress() {
    let host = plain();
    let (stream, counter) = host.pending_increment();
    host.increment(stream, counter);
    assert_eq!(
        acl!(host, aclrtStreamQuery(stream; OUT)),
        Ok(ACL_STREAM_STATUS_NOT_READY)
    );
    assert_eq!(
        acl!(host, aclrtStreamQuery(stream; OUT)),
        Ok(ACL_STREAM_STATUS_COMPLETE)
    );
    assert_eq!(host.count(counter), 2.0);
}

#[test]
fn a_held_stream_runs_nothing_and_others_go_on() {
    let host = plain();
    let ((held, counter), (other, _)) = (host.pending_increment(), host.pending_increment());
    let hold = host.emulator.hold_stream(held);
    let event = host.recorded_event(ACL_EVENT_SYNC, held);
    for _ in 0..3 {
        let status = acl!(host, aclrtQueryEventStatus(event; OUT));
        assert_eq!(status, Ok(ACL_EVENT_RECORDED_STATUS_NOT_READY));
    }
    host.sync(other).unwrap();
    assert_eq!(host.count(counter), 0.0);

    host.emulator.record_calls();
    let emulator = host.emulator.clone();
    let releaser = thread::spawn(move || {
        while emulator.take_calls().is_empty() {
            thread::yield_now();
        }
        drop(hold);
    });
    host.sync(held).unwrap();
    releaser.join().unwrap();
    assert_eq!(host.count(counter), 1.0);
}

#[test]
fn the_default_stream_is_held_by_its_null_handle() {
    let host = plain();
    let (other, counter) = host.pending_increment();
    let hold = host.emulator.hold_stream(DEFAULT_STREAM);
    host.increment(DEFAULT_STREAM, counter);
    let query = |stream| acl!(host, aclrtStreamQuery(stream; OUT)).unwrap();
    assert_eq!(query(DEFAULT_STREAM), ACL_STREAM_STATUS_NOT_READY);
    assert_eq!(query(other), ACL_STREAM_STATUS_COMPLETE);
    drop(hold);
    assert_eq!(query(DEFAULT_STREAM), ACL_STREAM_STATUS_COMPLETE);
}

#[test]
fn a_wait_runs_the_other_stream_just_up_to_its_event() {
    let host = plain();
    let ((producer, counter), consumer) = (host.pending_increment(), host.stream());
    let event = host.recorded_event(ACL_EVENT_SYNC, producer);
    host.increment(producer, counter);
    acl!(host, aclrtStreamWaitEvent(consumer, event)).unwrap();
    acl!(host, aclrtDestroyEvent(event)).unwrap();
    host.sync(consumer).unwrap();
    assert_eq!(host.count(counter), 1.0);
}

#[test]
fn events_need_the_right_flags() {
    let host = plain();
    let stream = host.stream();
    let start = host.recorded_event(ACL_EVENT_TIME_LINE, stream);
    host.increment(stream, host.upload(&[0f32]));
    let end = host.recorded_event(ACL_EVENT_TIME_LINE, stream);
    let untimed = host.recorded_event(ACL_EVENT_SYNC, stream);
    let elapsed = |end| acl!(host, aclrtEventElapsedTime(OUT, start, end));
    assert_eq!(code(elapsed(end)), ACL_ERROR_RT_INTERNAL_ERROR);
    acl!(host, aclrtSynchronizeEvent(untimed)).unwrap();
    assert!(elapsed(end).unwrap() > 0f32);
    assert_eq!(code(elapsed(untimed)), ACL_ERROR_RT_INTERNAL_ERROR);
    assert_says(
        acl!(host, aclrtStreamWaitEvent(stream, end)),
        &["ACL_EVENT_SYNC"],
    );
}

#[test]
fn a_fault_is_reported_once_by_the_stream_and_later_work_still_runs() {
    let host = plain();
    host.emulator.fault_launch(1);
    let (stream, counter) = host.pending_increment();
    host.increment(stream, counter);
    host.increment(stream, counter);
    let event = host.recorded_event(ACL_EVENT_SYNC, stream);
    acl!(host, aclrtSynchronizeEvent(event)).unwrap();
    assert_eq!(
        code(acl!(host, aclrtSynchronizeDevice())),
        ACL_ERROR_RT_VECTOR_CORE_EXCEPTION
    );
    host.sync(stream).unwrap();
    assert_eq!(host.count(counter), 2.0);
}

#[test]
fn the_checker_has_a_smaller_default_budget() {
    let host = Host::open(Emulator::builder().check(true));
    let (kernel, y) = (host.load("count_to_zero"), host.allocate(4));
    assert_says(
        host.run(&kernel, 1, values![y, 0]),
        &["budget of 134217728 steps"],
    );
}

#[test]
fn a_forked_child_is_refused_instead_of_hanging() {
    let host = Host::open(Emulator::builder());
    let (kernel, y) = (host.load("count_to_zero"), host.allocate(4));
    host.run(&kernel, 1, values![y, -1]).unwrap();
    // SAFETY: the child uses only this test's own emulator, and ends without unwinding.
    let status = unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            let outcome = host.run(&kernel, 1, values![y, -1]);
            libc::_exit((!format!("{outcome:?}").contains("was forked")).into());
        }
        let mut status = -1;
        libc::waitpid(child, &raw mut status, 0);
        status
    };
    assert_eq!(status, 0);
}

#[test]
fn the_budget_stops_an_endless_kernel() {
    let host = Host::open(Emulator::builder().budget(10_000));
    let (kernel, y) = (host.load("count_to_zero"), host.allocate(4));
    host.run(&kernel, 1, values![y, -1]).unwrap();
    let stopped = host.run(&kernel, 1, values![y, 0]);
    assert_eq!(
        stopped.as_ref().unwrap_err().code,
        ACL_ERROR_RT_VECTOR_CORE_TIMEOUT
    );
    assert_says(stopped, &[&line("count_to_zero: loop"), "budget of 10000"]);
}

#[test]
fn threads_that_never_sync_keep_a_bounded_backlog() {
    const LAUNCHES: u16 = 12_500;
    let host = &Host::open(Emulator::builder().devices(2));
    thread::scope(|scope| {
        for device in (0..8).map(|index| index % 2) {
            scope.spawn(move || {
                acl!(host, aclrtSetDevice(device)).unwrap();
                let (stream, counter, kernel) =
                    (host.stream(), host.upload(&[0f32]), host.load("add_one"));
                let block = host.pack(&kernel, 1, values![counter, counter, 1]);
                for _ in 0..LAUNCHES {
                    host.launch_packed(&kernel, 1, stream, &block).unwrap();
                }
                assert!(host.count(counter) >= f32::from(LAUNCHES - 2048));
                host.sync(stream).unwrap();
                assert_eq!(host.count(counter), f32::from(LAUNCHES));
            });
        }
    });
    let usage = host.emulator.usage();
    assert_eq!((usage.launches, usage.queued_tasks), (100_000, 0));
}

#[test]
fn the_profiler_and_the_checker_follow_the_same_launch() {
    let host = Host::open(Emulator::builder().profile(true).check(true));
    let (stream, _) = host.pending_increment();
    host.increment(stream, host.allocate(4));
    assert_says(host.sync(stream), &["uninitialised"]);
    let profile = host.emulator.take_profile();
    assert_eq!((profile.launches, profile.counts.gm_bytes_written), (2, 8));
    assert_eq!(host.emulator.take_profile().launches, 0);
}
