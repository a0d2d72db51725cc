//! The cache, and when a block may come back to it.

use std::thread;

use ascend_aot::Stream;
use ascend_aot::ndarray::arr0;
use ascend_aot_emulator::Emulator;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::common::{assert_refused, count_to, emulated, on};

const MIB: usize = 1 << 20;

#[test]
fn a_warm_allocation_does_not_reach_the_runtime() {
    emulated(|emulator, stream| {
        let address = stream.empty::<u8>(&[1000]).unwrap().as_ptr();
        emulator.record_calls();
        assert_eq!(stream.empty::<f32>(&[255]).unwrap().as_ptr(), address);
        assert!(!emulator.take_calls().contains(&"aclrtMalloc"));

        assert_eq!(stream.device().memory_usage().cached, 1024);
        stream.device().trim().unwrap();
        assert_eq!(emulator.usage().allocations, 0);
    });
}

#[test]
fn a_block_is_not_reused_until_its_work_has_finished() {
    emulated(|_, stream| {
        let busy = stream.zeros::<u8>(&[512]).unwrap().as_ptr();
        let other = stream.empty::<u8>(&[512]).unwrap();
        assert_ne!(other.as_ptr(), busy);
        assert_eq!(stream.device().memory_usage().in_use, 1024);
        stream.synchronize().unwrap();
        assert_eq!(stream.empty::<u8>(&[512]).unwrap().as_ptr(), busy);
    });
}

#[test]
fn running_out_frees_the_cache_and_the_backlog_before_it_fails() {
    on(
        Emulator::builder().memory_bytes(8 << 20).build(),
        |_, stream| {
            drop(stream.empty::<u8>(&[6 * MIB]).unwrap());
            drop(stream.zeros::<u8>(&[5 * MIB]).unwrap());
            let kept = stream.zeros::<u8>(&[4 * MIB]).unwrap();

            let error = stream.empty::<u8>(&[5 * MIB]).unwrap_err();
            let acl = error.acl().unwrap();
            assert!(acl.is_out_of_memory() && acl.message().is_some());
            assert_eq!((acl.call(), acl.code()), ("aclrtMalloc", 207_001));
            assert_eq!(acl.code_name(), Some("ACL_ERROR_RT_MEMORY_ALLOCATION"));
            assert!(
                stream
                    .download_vec(&kept)
                    .unwrap()
                    .iter()
                    .all(|&byte| byte == 0)
            );
        },
    );
}

#[test]
fn large_tensors_are_released_without_a_sync_and_old_ones_cause_none() {
    emulated(|emulator, stream| {
        let mut weights = stream.empty::<i32>(&[256 * MIB]).unwrap();
        count_to(stream, &mut weights, 1).unwrap();
        stream.synchronize().unwrap();
        emulator.record_calls();
        (0..10).for_each(|_| count_to(stream, &mut weights, 1).unwrap());
        assert!(!emulator.take_calls().contains(&"aclrtSynchronizeStream"));

        for _ in 0..100 {
            count_to(stream, &mut stream.empty(&[16 * MIB]).unwrap(), 1).unwrap();
        }
        let peak = emulator.usage().peak_device_bytes as usize;
        assert!(peak < (1024 + 256 + 2 * 64) * MIB, "{peak}");
    });
}

#[test]
fn the_checker_sees_exact_allocations() {
    on(
        Emulator::builder().check(true).build(),
        |emulator, stream| {
            let x = stream.empty::<u8>(&[100]).unwrap();
            assert_eq!(stream.device().memory_usage().in_use, 100);
            drop(x);
            assert_eq!(emulator.usage().allocations, 0);
        },
    );
}

fn random(seed: u8) -> TestRng {
    TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32])
}

fn with_memory(bytes: usize) -> Emulator {
    Emulator::builder().memory_bytes(bytes as u64).build()
}

/// Serves 2,000 requests, each of which has tensors of the sizes that `request` gives.
fn assert_bounded(name: &str, mut request: impl FnMut(usize) -> Vec<usize>) {
    emulated(|emulator, stream| {
        let (mut largest, mut warm_allocations) = (0, 0);
        for index in 0..2000 {
            let sizes = request(index);
            largest = largest.max(sizes.iter().sum());
            let tensors = sizes.iter().map(|&bytes| stream.empty::<u8>(&[bytes]));
            let tensors: Vec<_> = tensors.map(Result::unwrap).collect();
            match index {
                ..199 => {}
                199 => emulator.record_calls(),
                _ => warm_allocations += tensors.len(),
            }
        }
        let calls = emulator.take_calls();
        let mallocs = calls.iter().filter(|&&call| call == "aclrtMalloc").count();
        let held = emulator.usage().peak_device_bytes as f64 / largest as f64;
        println!("{name}: {held:.2}x the largest request; {mallocs} of {warm_allocations} miss");
        assert!(held <= 2.0 && mallocs * 100 <= warm_allocations, "{name}");
    });
}

#[test]
fn requests_of_any_length_share_little_more_than_the_largest_needs() {
    let layer = |tokens: usize, width: usize| [1, 3, 4, 1].map(|n| 2 * n * width * tokens).to_vec();
    let mut random = random(1);
    for width in [8, 64, 576, 4096, 65536] {
        assert_bounded(&format!("width {width}"), |_| {
            layer(random.random_range(1..=3000), width)
        });
    }
    assert_bounded("any shape", |_| {
        layer(random.random_range(1..=3000), random.random_range(1..=4096))
    });
    assert_bounded("one tensor", |_| {
        vec![1 << random.random_range(0..26) | random.random_range(0..4096)]
    });
    assert_bounded("unrelated sizes", |_| {
        (0..4).map(|_| random.random_range(1..64 * MIB)).collect()
    });
    assert_bounded("with scores", |_| {
        let tokens = random.random_range(1..=3000);
        vec![
            4 * tokens,
            8192 * tokens,
            64 * tokens * tokens,
            8192 * tokens,
        ]
    });
    assert_bounded("growing", |index| layer(index + 1, 4096));
}

#[test]
fn the_cache_shrinks_once_a_peak_is_past() {
    emulated(|_, stream| {
        drop(stream.empty::<u8>(&[512 * MIB]).unwrap());
        (0..10_000).for_each(|_| drop(stream.empty::<u8>(&[MIB]).unwrap()));
        assert!(stream.device().memory_usage().cached <= 2 * MIB);
    });
}

#[test]
fn threads_whose_tensors_fit_never_run_out() {
    const ALLOCATIONS: usize = 200_000;
    let work = |stream: Stream, seed, tensors: usize| {
        let (mut random, mut live) = (random(seed), Vec::new());
        let fails = |_: &usize| {
            if live.len() == tensors {
                live.swap_remove(random.random_range(0..tensors));
            }
            let bytes = random.random_range(1..=15 * MIB / tensors);
            let tensor = stream.empty::<u8>(&[bytes]);
            tensor.map(|tensor| live.push(tensor)).is_err()
        };
        (0..ALLOCATIONS / 4).filter(fails).count()
    };
    for tensors in [1, 3] {
        on(with_memory(64 * MIB), |_, stream| {
            let failures = thread::scope(|scope| {
                let threads = [0, 1, 2, 3].map(|seed| {
                    let stream = stream.device().stream().unwrap();
                    scope.spawn(move || work(stream, seed, tensors))
                });
                threads.map(|thread| thread.join().unwrap())
            });
            assert_eq!(failures, [0; 4], "{tensors} tensors a thread");
        });
    }
}

#[test]
fn a_tensor_that_only_another_stream_still_holds_makes_room() {
    for check in [false, true] {
        let emulator = Emulator::builder().memory_bytes(8 << 20).check(check);
        on(emulator.build(), |_, compute| {
            let copies = compute.device().stream().unwrap();
            for _ in 0..20 {
                let x = copies.zeros::<i32>(&[MIB / 2]).unwrap();
                let _x = compute.receive(copies.send(x).unwrap()).unwrap();
                let mut y = compute.empty(&[MIB]).unwrap();
                count_to(compute, &mut y, 1).unwrap();
            }
        });
    }
}

#[test]
fn a_capture_finds_room_in_every_stream() {
    on(with_memory(8 * MIB), |_, stream| {
        let other = stream.device().stream().unwrap();
        drop(stream.zeros::<u8>(&[3 * MIB]).unwrap());
        drop(other.zeros::<u8>(&[3 * MIB]).unwrap());
        let graph = stream.capture(|_| other.empty::<u8>(&[7 * MIB]).map(drop));
        graph.unwrap();
    });
}

#[test]
fn finished_pinned_buffers_do_not_pile_up() {
    emulated(|emulator, stream| {
        let mut x = stream.empty::<u8>(&[32 * MIB]).unwrap();
        for _ in 0..12 {
            let buffer = stream.device().pinned(32 * MIB).unwrap();
            stream.upload_async(buffer, &mut x).unwrap().wait().unwrap();
            assert!(emulator.usage().pinned_buffers <= 256 / 32);
        }
    });
}

#[test]
fn a_broadcast_that_fits_in_no_memory_is_refused() {
    let one = arr0(1.0_f32);
    let huge = one.broadcast([1 << 22, 1 << 22]).unwrap();
    emulated(|_, stream| {
        assert_refused(stream.upload(&huge), "memory is exhausted");
        let small = stream.upload(&one.broadcast([3]).unwrap()).unwrap();
        assert_eq!(stream.download_vec(&small).unwrap(), [1.0; 3]);
    });
}
