//! Where cards would hang or corrupt, the emulator names the ranks, and nothing in use is freed.

use std::collections::BTreeSet;
use std::sync::Barrier;
use std::time::Duration;
use std::{ptr, thread};

use ascend_aot::collective::{Communicator, Reduction};
use ascend_aot::{Element, Result, Stream};
use ascend_aot_emulator::Emulator;
use ascend_aot_sys as sys;

use crate::collectives::{cards, on_ranks};
use crate::common::*;
use crate::host::Host;

fn sum<T: Element>(stream: &Stream, own: &Communicator, count: usize) -> Result<()> {
    own.all_reduce(stream, Reduction::Sum, &mut stream.zeros::<T>(&[count])?)
}

/// After a first call, which blocks, has connected the ranks.
fn assert_both_fail(
    parts: &[&str],
    rank: impl Fn(&mut Stream, &Communicator) -> Result<()> + Sync,
) {
    let emulator = Emulator::builder().devices(2).build();
    let outcomes = on_ranks(&cards(&emulator, 2), |stream, own| {
        sum::<f32>(stream, own, 1)?;
        stream.synchronize()?;
        rank(stream, own)?;
        stream.synchronize()
    });
    for outcome in outcomes {
        let message = outcome.unwrap_err().to_string();
        assert!(parts.iter().all(|part| message.contains(part)), "{message}");
    }
    assert_released(&emulator);
}

#[test]
fn ranks_that_disagree_are_named_with_their_calls() {
    let counts = [
        "rank 0 has HcclAllReduce of 4 f32",
        "rank 1 has HcclAllReduce of 5 f32",
    ];
    assert_both_fail(&counts, |stream, own| {
        sum::<f32>(stream, own, 4 + own.rank())
    });
    assert_both_fail(&["4 f32", "4 i32"], |stream, own| match own.rank() {
        0 => sum::<f32>(stream, own, 4),
        _ => sum::<i32>(stream, own, 4),
    });
    assert_both_fail(&["from rank 0", "from rank 1"], |stream, own| {
        own.broadcast(stream, own.rank(), &mut stream.zeros::<u8>(&[1])?)
    });
}

#[test]
fn ranks_that_wait_for_different_calls_fail_at_once() {
    assert_both_fail(&["every rank is blocked"], |stream, own| match own.rank() {
        0 => sum::<f32>(stream, own, 4),
        _ => own.broadcast(stream, 0, &mut stream.zeros::<u8>(&[1])?),
    });
}

#[test]
fn graphs_from_different_rounds_do_not_pair() {
    assert_both_fail(
        &["captured collective 1", "captured collective 2"],
        |stream, own| {
            let mut x = stream.zeros::<f32>(&[1])?;
            let mut capture =
                || stream.capture(|capture| own.all_reduce(capture, Reduction::Sum, &mut x));
            let graphs = [capture()?, capture()?];
            stream.replay(&graphs[own.rank()])
        },
    );
}

#[test]
fn a_rank_that_has_gone_is_named_at_once() {
    let emulator = Emulator::builder().devices(3).build();
    let mut outcomes = on_ranks(&cards(&emulator, 3), |stream, own| {
        let rounds = if own.rank() == 1 { 1 } else { 2 };
        (0..rounds).try_for_each(|_| sum::<f32>(stream, own, 1).and_then(|()| stream.synchronize()))
    });
    assert!(outcomes.remove(1).is_ok());
    for outcome in outcomes {
        assert_refused(outcome, "the communicator of rank 1 has been destroyed");
    }
    assert_released(&emulator);
}

#[test]
fn one_thread_for_all_ranks_times_out_and_is_told_why() {
    let emulator = Emulator::builder()
        .devices(2)
        .collective_timeout(Duration::from_millis(200))
        .build();
    let streams: Vec<_> = cards(&emulator, 2)
        .iter()
        .map(|card| card.stream().unwrap())
        .collect();
    let ranks = (0..100)
        .find_map(|_| Communicator::for_streams(&streams).ok())
        .unwrap();
    let outcome = sum::<f32>(&streams[0], &ranks[0], 1);
    assert_refused(
        outcome,
        "waits for rank 1, and 200ms have passed; each rank needs a thread",
    );
}

#[test]
fn a_wait_for_a_stalled_rank_ends_and_frees_nothing_in_flight() {
    let (emulator, stalled) = (
        Emulator::builder().devices(2).check(true).build(),
        Barrier::new(2),
    );
    let streams: Vec<_> = cards(&emulator, 2)
        .iter()
        .map(|card| card.stream().unwrap())
        .collect();
    let ranks = Communicator::for_streams(&streams).unwrap();
    thread::scope(|scope| {
        for (stream, own) in streams.into_iter().zip(ranks) {
            let stalled = &stalled;
            scope.spawn(move || {
                sum::<f32>(&stream, &own, 1)
                    .and_then(|()| stream.synchronize())
                    .unwrap();
                if own.rank() == 0 {
                    own.set_timeout(Duration::from_millis(20));
                    sum::<f32>(&stream, &own, 8).unwrap();
                    assert_refused(stream.synchronize(), "waits for rank 1");
                    drop((stream, own));
                    stalled.wait();
                } else {
                    stalled.wait();
                    // The first rank's half is still there, with its memory.
                    sum::<f32>(&stream, &own, 8)
                        .and_then(|()| stream.synchronize())
                        .unwrap();
                }
            });
        }
    });
    assert_eq!(emulator.misuses(), [""; 0]);
}

#[test]
fn a_fault_on_one_rank_in_a_step_reaches_the_others() {
    let emulator = Emulator::builder().devices(3).build();
    emulator.fault_launch(7);
    let outcomes = on_ranks(&cards(&emulator, 3), |stream, own| {
        let mut y = stream.empty(&[8])?;
        for _ in 0..5 {
            count_to(&*stream, &mut y, 8)?;
            own.all_reduce(stream, Reduction::Sum, &mut y)?;
        }
        stream.synchronize()
    });
    outcomes
        .into_iter()
        .for_each(|outcome| assert_refused(outcome, "planted fault"));
    assert_released(&emulator);
}

#[test]
fn any_call_can_fail_without_a_hang_or_a_misuse() {
    let step = |stream: Stream, own: Communicator| -> Result<()> {
        let (mut x, mut y, mut half) = (
            stream.zeros::<f32>(&[2])?,
            stream.empty(&[2])?,
            stream.empty(&[1])?,
        );
        own.all_reduce(&stream, Reduction::Sum, &mut x)?;
        own.reduce_scatter(&stream, Reduction::Sum, &x, &mut half)?;
        own.all_gather(&stream, &half, &mut y)?;
        own.all_to_all(&stream, &y, &mut x)?;
        own.broadcast(&stream, 0, &mut x)?;
        stream.synchronize()
    };
    let mut failed = BTreeSet::new();
    // The ranks' calls interleave as they will, so a second pass meets any that the first missed.
    for skipped in (0..90).cycle().take(180) {
        let emulator = Emulator::builder()
            .devices(2)
            .collective_timeout(Duration::from_millis(300))
            .build();
        let streams: Vec<_> = cards(&emulator, 2)
            .iter()
            .map(|card| card.stream().unwrap())
            .collect();
        emulator.fail_call(skipped);
        if let Ok(ranks) = Communicator::for_streams(&streams) {
            thread::scope(|scope| {
                for (stream, own) in streams.into_iter().zip(ranks) {
                    scope.spawn(move || drop(step(stream, own)));
                }
            });
        }
        assert_eq!(emulator.misuses(), [""; 0], "{:?}", emulator.failed_call());
        failed.extend(
            emulator
                .failed_call()
                .filter(|call| call.starts_with("Hccl")),
        );
    }
    assert_eq!(failed.len(), 8, "{failed:?}");
}

#[test]
fn what_an_engine_can_get_wrong_is_refused() {
    let emulator = &Emulator::builder().devices(2).build();
    let (hosts, acl) = (
        [0, 1].map(|device| Host::new(emulator, device)),
        emulator.acl(),
    );
    let (hccl, mut comms) = (acl.hccl().unwrap(), [ptr::null_mut(); 2]);
    let says = |status: u32, text: &str| {
        let message = acl.take_error_message().unwrap_or_default();
        assert!(status != 0 && message.contains(text), "{status}: {message}");
    };
    // SAFETY: the emulator checks every handle and device address.
    unsafe {
        says(
            hccl.HcclCommInitAll(2, [1, 1].as_mut_ptr(), comms.as_mut_ptr()),
            "device 1",
        );
        assert_eq!(
            hccl.HcclCommInitAll(1, [0].as_mut_ptr(), comms.as_mut_ptr()),
            0
        );
        let (host, f32, sum) = (&hosts[0], sys::HCCL_DATA_TYPE_FP32, sys::HCCL_REDUCE_SUM);
        let call = |from, to, count, element| {
            hccl.HcclAllReduce(from, to, count, element, sum, comms[0], host.stream)
        };
        let foreign = hosts[1].upload(&[0_f32; 4]).pointer;
        says(call(foreign, foreign, 4, f32), "another context");

        host.make_current();
        let mut x = ptr::null_mut();
        assert_eq!(
            acl.aclrtMalloc(&mut x, 16, sys::ACL_MEM_MALLOC_HUGE_FIRST),
            0
        );
        assert_eq!(call(ptr::null_mut(), x, 0, f32), 0);
        says(call(ptr::null_mut(), x, 4, f32), "null");
        says(call(x, x, 4, sys::HCCL_DATA_TYPE_UINT8), "HCCL has no");
        says(call(x, x, 5, f32), "not 20 aligned bytes");
        says(call(foreign, x, 4, f32), "of device 0");
        says(call(x, x.byte_add(4), 2, f32), "overlap");

        assert_eq!((call(x, x, 4, f32), acl.aclrtFree(x)), (0, 0));
        says(
            acl.aclrtSynchronizeStream(host.stream).cast_unsigned(),
            "on rank 0, device memory at",
        );
        assert_eq!(hccl.HcclCommDestroy(comms[0]), 0);
        says(call(x, x, 4, f32), "destroyed");
    }
}
