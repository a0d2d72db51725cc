//! Dropping, forgetting and overwriting while work waits on a held stream.

use std::mem;

use ascend_aot::ops::{Matmul, Reorder};
use ascend_aot::{Arg, Bundle, Stream, Tensor, f16};
use ascend_aot_emulator::Emulator;

use crate::bundles::SAMPLES;
use crate::common::*;

fn scribble(stream: &Stream, sizes: &[usize]) -> Vec<Tensor<u8>> {
    let fill = |&size| stream.upload_slice(&vec![0xff; size], &[size]).unwrap();
    sizes.iter().map(fill).collect()
}

#[test]
fn operands_dropped_in_flight_are_not_reused() {
    for check in [false, true] {
        on(
            Emulator::builder().check(check).build(),
            |emulator, stream| {
                let hold = emulator.hold_all_streams();
                let source = upload_halves(stream, &TOKENS, &[3, 2]);
                let indices = stream.upload_slice(&ROUTES, &[4]).unwrap();
                let out = Reorder::on_device(&indices).run(stream, &source).unwrap();
                drop((source, indices));
                stream.device().trim().unwrap();
                let _scribbles = scribble(stream, &[12, 16]);
                drop(hold);
                assert_eq!(floats(stream, &out), ROUTED);
            },
        );
    }
}

#[test]
fn forgetting_a_view_or_a_transfer_ends_no_protection() {
    let emulator = Emulator::new();
    let stream = open(&emulator, 0).stream().unwrap();
    let hold = emulator.hold_all_streams();
    let source = upload_halves(&stream, &TOKENS, &[3, 2]);
    let mut indices = stream.empty(&[4]).unwrap();
    let mut staged = stream.device().pinned(4).unwrap();
    staged.copy_from_slice(&ROUTES);
    mem::forget(stream.upload_async(staged, &mut indices).unwrap());
    let view = source.view();
    let out = Reorder::on_device(&indices).run(&stream, &view).unwrap();
    mem::forget(view);
    drop((source, indices));
    let _scribbles = scribble(&stream, &[12, 16]);
    stream.device().pinned::<i32>(4).unwrap().fill(1);
    drop(hold);
    assert_eq!(floats(&stream, &out), ROUTED);
    assert_eq!(emulator.misuses(), [""; 0]);
}

#[test]
fn a_forgotten_stream_keeps_what_its_work_uses() {
    let emulator = Emulator::new();
    let stream = open(&emulator, 0).stream().unwrap();
    count_to(&stream, &mut stream.empty(&[4]).unwrap(), 4).unwrap();
    mem::forget(stream);
    let usage = emulator.usage();
    assert_eq!(
        (usage.queued_tasks, usage.allocations, usage.binaries),
        (1, 1, 1)
    );
}

#[test]
fn a_kernel_dropped_in_flight_is_unloaded_only_afterwards() {
    emulated(|emulator, stream| {
        let count = |n: i32| {
            let kernel = Bundle::open(SAMPLES)
                .unwrap()
                .kernel("count", "BLOCK=8")
                .unwrap();
            let mut y = stream.zeros::<i32>(&[3]).unwrap();
            // SAFETY: `n` is at most 3.
            unsafe { kernel.launch(stream, 1, &[Arg::output(&mut y), Arg::scalar(n)]) }.unwrap();
            y
        };
        let hold = emulator.hold_all_streams();
        let (first, second) = (count(3), count(2));
        assert_eq!(emulator.usage().binaries, 2);
        drop(hold);
        assert_eq!(stream.download_vec(&first).unwrap(), [0, 1, 2]);
        assert_eq!(stream.download_vec(&second).unwrap(), [0, 1, 0]);
        assert_eq!(emulator.usage().binaries, 1);
    });
}

#[test]
fn workspaces_stay_live_and_apart_on_two_streams() {
    // The checker would report a shared workspace as a race, and the cache would let one be reused.
    for check in [false, true] {
        on(
            Emulator::builder().check(check).build(),
            |emulator, first| {
                let second = first.device().stream().unwrap();
                let hold = emulator.hold_all_streams();
                let results = [&*first, &second].map(|stream| {
                    let ones = |shape: [usize; 2]| {
                        stream
                            .upload_slice(&vec![f16::ONE; shape[0] * shape[1]], &shape)
                            .unwrap()
                    };
                    let (x, y, bias) = (ones([128, 64]), ones([64, 32]), ones([128, 32]));
                    stream.device().trim().unwrap();
                    let before = stream.device().memory_usage().in_use;
                    let out = Matmul::new().bias(&bias).run(stream, &x, &y).unwrap();
                    let workspace = stream.device().memory_usage().in_use - before - 2 * out.len();
                    assert!(
                        workspace >= 64 << 10,
                        "this stream took no workspace of its own"
                    );
                    drop(scribble(stream, &[workspace, 16384, 4096]));
                    (stream, out)
                });
                drop(hold);
                for (stream, out) in results {
                    assert_eq!(floats(stream, &out), [65.0; 128 * 32]);
                }
            },
        );
    }
}

#[test]
fn host_memory_may_be_reused_as_soon_as_an_upload_returns() {
    emulated(|emulator, stream| {
        let hold = emulator.hold_all_streams();
        let source = upload_halves(stream, &TOKENS, &[3, 2]);
        let mut host = [2, 0, 1];
        let indices = stream.upload_slice(&host, &[3]).unwrap();
        host.fill(0);
        let out = Reorder::on_device(&indices).run(stream, &source).unwrap();
        drop(hold);
        assert_eq!(floats(stream, &out), [5.0, 6.0, 1.0, 2.0, 3.0, 4.0]);
    });
}

#[test]
fn an_overwrite_waits_for_the_work_that_reads_the_old_value() {
    emulated(|_, stream| {
        let mut x = stream.upload_slice(&[1], &[1]).unwrap();
        let mut y = stream.empty(&[1]).unwrap();
        stream.copy(&x, &mut y).unwrap();
        stream.write(&[2], &mut x).unwrap();
        assert_eq!(stream.download_vec(&y).unwrap(), [1]);
    });
}
