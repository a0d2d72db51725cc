//! Several threads and devices, and a host program beside us.

use std::thread;

use ascend_aot::ops::{LayerNorm, Matmul, Reorder};
use ascend_aot::{Device, Result, Stream};
use ascend_aot_emulator::{Cann, Emulator};

use crate::common::*;
use crate::host::Host;

fn normalise(stream: &Stream) {
    let row = stream.upload_slice(&ROW, &[1, 4]).unwrap();
    assert_normalised(&floats(
        stream,
        &LayerNorm::new().run(stream, &row).unwrap(),
    ));
}

#[test]
fn a_new_thread_stays_on_the_card_that_was_opened() {
    for cann in [Cann::V8_5, Cann::V9] {
        let emulator = Emulator::builder().cann(cann).devices(2).build();
        let stream = open(&emulator, 1).stream().unwrap();
        let left_over = stream.zeros::<u8>(&[1]).unwrap();
        emulator.record_calls();
        let inner = emulator.clone();
        let worker = thread::spawn(move || {
            normalise(&stream);
            assert_eq!(inner.usage().open_devices, [1]);
        });
        worker.join().unwrap();
        // The last owner closes the device, on a thread that has made no other call.
        thread::spawn(|| drop(left_over)).join().unwrap();
        assert!(!emulator.take_calls().contains(&"aclrtSetDevice"));
        assert_released(&emulator);
    }
}

#[test]
fn a_missing_card_is_refused_by_its_index() {
    let emulator = Emulator::builder().devices(2).build();
    assert_refused(
        Device::options().open_on(&emulator, 2),
        "below 2, the number of cards, but is 2",
    );
    assert_released(&emulator);
}

#[test]
fn opening_and_closing_beside_a_host_leaves_it_working() {
    let emulator = Emulator::new();
    let host = Host::new(&emulator, 0);
    let buffer = host.upload(&[1, 2, 3]);
    let before = emulator.usage();
    emulator.record_calls();
    for _ in 0..2 {
        normalise(&open(&emulator, 0).stream().unwrap());
    }
    assert!(!emulator.take_calls().contains(&"aclFinalize"));
    let after = emulator.usage();
    assert_eq!(
        (after.init_count, after.allocations),
        (before.init_count, before.allocations)
    );
    assert_eq!(host.download(&buffer), [1, 2, 3]);
    drop(host);
    assert_released(&emulator);
}

/// Three ops a round, each on a fresh tensor whose values tell the thread and the round. Every
/// result gets rows of its own, so that all are checked although the thread need never wait.
fn mixed_ops(stream: &Stream, id: usize, rounds: usize, waits: bool) -> Result<()> {
    let shift = |round: usize| ((id * 31 + round) % 256) as f32;
    let shifted =
        |values: &[f32], round| values.iter().map(|v| v + shift(round)).collect::<Vec<_>>();
    let mut normalised = stream.zeros(&[rounds, 4])?;
    let mut routed = stream.zeros(&[3 * rounds, 2])?;
    let mut products = stream.zeros(&[2 * rounds, 2])?;
    let row = stream.upload_slice(&ROW, &[1, 4])?;
    let indices = stream.upload_slice(&[2, 1, 0], &[3])?;
    let (x, y) = (
        upload_halves(stream, &TOKENS, &[2, 3]),
        upload_halves(stream, &WEIGHTS, &[3, 2]),
    );
    for round in 0..rounds {
        let rows = |each| each * round..each * (round + 1);
        let bias = stream.upload_slice(&[shift(round); 4], &[4])?;
        let mut out = normalised.slice_rows_mut(rows(1))?;
        LayerNorm::new()
            .bias(&bias)
            .run_into(stream, &row, &mut out)?;

        let tokens = upload_halves(stream, &shifted(&TOKENS, round), &[3, 2]);
        let mut out = routed.slice_rows_mut(rows(3))?;
        Reorder::on_device(&indices).run_into(stream, &tokens, &mut out)?;

        let bias = upload_halves(stream, &shifted(&BIAS, round), &[2, 2]);
        let mut out = products.slice_rows_mut(rows(2))?;
        Matmul::new()
            .bias(&bias)
            .run_into(stream, &x, &y, &mut out)?;
        if waits && round % 7 == 0 {
            stream.synchronize()?;
        }
    }
    let each_round = |values: &[f32]| {
        (0..rounds)
            .flat_map(|round| shifted(values, round))
            .collect::<Vec<_>>()
    };
    assert!(floats(stream, &routed) == each_round(&[5.0, 6.0, 3.0, 4.0, 1.0, 2.0]));
    assert!(floats(stream, &products) == each_round(&PRODUCT));
    for (round, row) in floats(stream, &normalised).chunks(4).enumerate() {
        assert_normalised(
            &row.iter()
                .map(|value| value - shift(round))
                .collect::<Vec<_>>(),
        );
    }
    Ok(())
}

/// Runs `ops` on 8 threads and 2 devices, and gives the peak of device memory in bytes.
fn stress(ops: usize, waits: bool) -> u64 {
    let emulator = Emulator::builder().devices(2).build();
    let devices = [0, 1].map(|index| open(&emulator, index));
    thread::scope(|scope| {
        for id in 0..8 {
            let device = &devices[id % 2];
            let rounds = ops.div_ceil(8 * 3);
            scope.spawn(move || mixed_ops(&device.stream().unwrap(), id, rounds, waits).unwrap());
        }
    });
    devices
        .into_iter()
        .for_each(|device| device.close().unwrap());
    assert_released(&emulator);
    assert!(emulator.usage().launches >= ops as u64);
    emulator.usage().peak_device_bytes
}

#[test]
fn eight_threads_on_two_devices_get_their_own_results() {
    stress(600, true);
    stress(600, false);
}

#[test]
fn a_stream_that_never_waits_holds_a_bounded_backlog() {
    emulated(|emulator, stream| {
        (0..5000).for_each(|_| drop(stream.zeros::<u8>(&[1]).unwrap()));
        assert!(emulator.usage().allocations <= 1025);
    });
}

fn peak_resident_kib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))
        .unwrap();
    line.trim().trim_end_matches(" kB").parse().unwrap()
}

#[test]
#[ignore = "is long and measures the whole process: run scripts/check stress"]
fn a_hundred_thousand_ops_run_in_flat_memory() {
    let (device_before, host_before) = (stress(10_000, false), peak_resident_kib());
    for waits in [false, true] {
        let (device, host) = (stress(100_000, waits), peak_resident_kib());
        println!(
            "waits {waits}: device {device_before} -> {device} B, host {host_before} -> {host} KiB"
        );
        // Only the kept results grow with the ops: 12 bytes for each.
        assert!(device < device_before + (4 << 20));
        assert!(host < host_before + (16 << 10));
    }
}
