//! Faults on the device, the checker's findings, and failures of ACL itself.

use ascend_aot::ops::{LayerNorm, Matmul, Reorder};
use ascend_aot::{Device, DeviceChoice, DeviceOptions, Error, Result, Stream, f16};
use ascend_aot_emulator::{Cann, Emulator, Usage};

use crate::common::*;

fn kernels_at_fault<T>(result: Result<T, impl Into<Error>>) -> Vec<String> {
    match result.map(drop).map_err(Into::into) {
        Err(Error::Fault(fault)) => {
            assert_eq!(fault.cause().call(), "aclrtSynchronizeStream");
            fault.kernels().to_vec()
        }
        other => panic!("{other:?}"),
    }
}

fn emulator() -> DeviceOptions {
    Device::options().choice(DeviceChoice::Emulator)
}

#[test]
fn a_fault_names_the_kernels_in_flight_and_poisons_only_its_stream() {
    emulated(|emulator, stream| {
        let row = stream.upload_slice(&ROW, &[1, 4]).unwrap();
        let mut y = stream.empty(&[4]).unwrap();
        emulator.fault_launch(1);
        count_to(stream, &mut y, 4).unwrap();
        LayerNorm::new().run(stream, &row).unwrap();
        count_to(stream, &mut y, 4).unwrap();

        let kernels = kernels_at_fault(stream.download(&y));
        assert!(
            matches!(&kernels[..], [a, b] if a == "count[BLOCK=8]" && b.starts_with("layer_norm"))
        );
        // The runtime has forgotten the fault by now.
        assert!(matches!(stream.download(&y), Err(Error::Poisoned(_))));
        assert_refused(count_to(stream, &mut y, 4), "ASCEND_AOT_SYNC_LAUNCHES=1");
        assert_refused(stream.send(y), "ACL_ERROR_RT_VECTOR_CORE_EXCEPTION");

        let fresh = stream.device().stream().unwrap();
        assert_eq!(
            fresh
                .download_vec(&fresh.zeros::<u8>(&[1]).unwrap())
                .unwrap(),
            [0]
        );
    });
}

#[test]
fn the_switch_makes_the_faulty_launch_itself_fail() {
    let device = emulator().sync_launches(true).open().unwrap();
    let mut stream = device.stream().unwrap();
    let row = stream.upload_slice(&ROW, &[1, 4]).unwrap();
    let mut y = stream.empty(&[4]).unwrap();
    stream
        .capture(|capture| count_to(capture, &mut y, 4))
        .unwrap();
    device.emulator_control().unwrap().fault_launch(1);
    LayerNorm::new().run(&stream, &row).unwrap();
    assert_eq!(
        kernels_at_fault(count_to(&stream, &mut y, 4)),
        ["count[BLOCK=8]"]
    );
}

#[test]
fn the_switch_is_read_from_the_environment() {
    const SWITCH: &str = "ASCEND_AOT_SYNC_LAUNCHES";
    if let Ok(value) = std::env::var(SWITCH) {
        let device = emulator().open();
        let (Ok(device), "" | "0" | "1") = (&device, value.as_str()) else {
            return assert_refused(device, "`ASCEND_AOT_SYNC_LAUNCHES` must be 0 or 1");
        };
        let stream = device.stream().unwrap();
        let launched = count_to(&stream, &mut stream.empty(&[4]).unwrap(), 1000);
        return assert_eq!(launched.is_err(), value == "1");
    }
    // Setting a variable is not safe among threads, so this test runs itself as a child.
    for value in ["0", "1", "yes"] {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let output = child
            .arg("the_switch_is_read_from")
            .env(SWITCH, value)
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(report.contains("ok. 1 passed"), "{value}: {report}");
    }
}

#[test]
fn a_fault_never_passes_for_an_asynchronous_download() {
    emulated(|emulator, stream| {
        let mut y = stream.empty(&[4]).unwrap();
        emulator.fault_launch(0);
        count_to(stream, &mut y, 4).unwrap();
        let download = stream.download_async(&y, stream.device().pinned(4).unwrap());
        assert_eq!(
            kernels_at_fault(download.unwrap().wait()),
            ["count[BLOCK=8]"]
        );
    });
}

#[test]
fn a_fault_in_a_replay_names_the_graphs_kernels() {
    emulated(|_, stream| {
        let mut y = stream.empty(&[4]).unwrap();
        let graph = stream
            .capture(|capture| count_to(capture, &mut y, 1000))
            .unwrap();
        stream.replay(&graph).unwrap();
        assert_eq!(kernels_at_fault(stream.synchronize()), ["count[BLOCK=8]"]);
    });
}

#[test]
fn the_switch_finds_the_launch_in_a_replay_and_stops_there() {
    let device = emulator().sync_launches(true).open().unwrap();
    let mut stream = device.stream().unwrap();
    let row = stream.upload_slice(&ROW, &[1, 4]).unwrap();
    let (mut out, mut y) = (stream.empty(&[1, 4]).unwrap(), stream.empty(&[4]).unwrap());
    let mut capture = |stream: &mut Stream, n| {
        let graph = stream.capture(|capture| {
            LayerNorm::new().run_into(capture, &row, &mut out)?;
            count_to(capture, &mut y, n)?;
            count_to(capture, &mut y, 1)
        });
        graph.unwrap()
    };
    let (good, bad) = (capture(&mut stream, 4), capture(&mut stream, 1 << 20));
    stream.replay(&good).unwrap();
    assert_normalised(&floats(&stream, &out));
    assert_eq!(stream.download_vec(&y).unwrap(), [0, 1, 2, 3]);

    let error = stream.replay(&bad).unwrap_err();
    let message = error.to_string();
    assert!(
        message.ends_with("count[BLOCK=8], launch 2 of 3 in a replayed graph"),
        "{message}"
    );
    assert!(!message.contains("SYNC_LAUNCHES"), "{message}");
    assert_eq!(kernels_at_fault(Err::<(), _>(error)), ["count[BLOCK=8]"]);
}

#[test]
fn a_fault_that_the_allocator_meets_is_reported_by_its_own_stream() {
    on(
        Emulator::builder().memory_bytes(8 << 20).build(),
        |emulator, stream| {
            let other = stream.device().stream().unwrap();
            emulator.fault_launch(0);
            count_to(&other, &mut other.empty(&[1 << 20]).unwrap(), 4).unwrap();
            assert_refused(stream.empty::<u8>(&[6 << 20]), "memory is exhausted");
            assert_eq!(kernels_at_fault(other.synchronize()), ["count[BLOCK=8]"]);
            stream.synchronize().unwrap();
        },
    );
}

#[test]
fn a_card_that_is_not_there_is_never_replaced_by_the_emulator() {
    match Device::npu(u32::MAX) {
        Err(Error::Load(error)) => assert!(error.to_string().contains("set_env.sh"), "{error}"),
        opened => assert_refused(opened, "the number of cards"),
    }
}

#[test]
fn an_error_that_main_returns_prints_its_message() {
    let stream = Device::auto().unwrap().stream().unwrap();
    let refused = stream
        .empty::<f32>(&[2])
        .unwrap()
        .reshape(&[3])
        .unwrap_err();
    let message = "`shape` must be of 2 elements, as [2] is, but is [3]";
    assert_eq!(format!("{refused:?}"), message);
    assert_eq!(format!("{:?}", Error::from(refused)), message);
}

#[test]
fn closing_reports_a_fault_that_nobody_waited_for() {
    let emulator = Emulator::new();
    let device = open(&emulator, 0);
    let stream = device.stream().unwrap();
    assert_refused(device.clone().close(), "still in use");
    count_to(&stream, &mut stream.empty(&[4]).unwrap(), 1000).unwrap();
    drop(stream);
    assert_refused(device.close(), "aclrtSynchronizeStream failed");
    assert_released(&emulator);
}

#[test]
fn the_checker_names_the_python_line_and_the_argument() {
    let stream = emulator().check(true).open().unwrap().stream().unwrap();
    let result = count_to(&stream, &mut stream.empty(&[4]).unwrap(), 5);
    let message = result
        .and_then(|()| stream.synchronize())
        .unwrap_err()
        .to_string();
    for part in ["samples.py:", "Y", "count[BLOCK=8]"] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn the_budget_stops_a_long_kernel() {
    let stream = emulator().budget(1000).open().unwrap().stream().unwrap();
    let mut y = stream.empty(&[8000]).unwrap();
    count_to(&stream, &mut y, 8)
        .and_then(|()| stream.synchronize())
        .unwrap();
    assert_refused(
        count_to(&stream, &mut y, 8000).and_then(|()| stream.synchronize()),
        "budget",
    );
}

#[test]
fn a_profile_counts_what_ran() {
    let device = emulator().soc("Ascend910B1").profile(true).open().unwrap();
    assert_eq!(
        (device.to_string().as_str(), device.cores().vector),
        ("emulator (Ascend910B1)", 48)
    );
    let stream = device.stream().unwrap();
    count_to(&stream, &mut stream.empty(&[100]).unwrap(), 100).unwrap();
    stream.synchronize().unwrap();
    let profile = device.take_profile().unwrap();
    assert_eq!(
        (profile.launches, profile.counts.gm_bytes_written),
        (1, 400)
    );

    assert_refused(Device::emulator().unwrap().take_profile(), "profile(true)");
    assert_refused(
        emulator().soc("Ascend910B").open(),
        "\"Ascend910B\" is not supported",
    );
}

/// Uses every ACL call of the safe layer, and panics on a wrong result.
fn whole_run(emulator: &Emulator) -> Result<()> {
    let device = Device::options()
        .sync_launches(false)
        .open_on(emulator, 0)?;
    work(&mut device.stream()?, &device.stream()?)?;
    device.close()
}

fn work(stream: &mut Stream, other: &Stream) -> Result<()> {
    let start = stream.record()?;
    let row = other.receive(stream.send(stream.upload_slice(&ROW, &[1, 4])?)?)?;
    assert_normalised(&other.download_vec(&LayerNorm::new().run(other, &row)?)?);

    let mut staged = stream.device().pinned(4)?;
    staged.copy_from_slice(&ROUTES);
    let mut indices = stream.zeros(&[4])?;
    stream.upload_async(staged, &mut indices)?.wait()?;
    let tokens = stream.upload_slice(&halves(&TOKENS), &[3, 2])?;
    let routed = Reorder::on_device(&indices).run(stream, &tokens)?;
    let download = stream.download_async(&routed, stream.device().pinned::<f16>(8)?)?;
    assert_eq!(*download.wait()?, halves(&ROUTED));

    let weights = stream.upload_slice(&halves(&WEIGHTS), &[3, 2])?;
    let bias = stream.upload_slice(&halves(&BIAS), &[2, 2])?;
    let (x, mut out) = (tokens.reshaped(&[2, 3])?, stream.empty(&[2, 2])?);
    let graph = stream.capture(|capture| {
        Matmul::new()
            .bias(&bias)
            .run_into(capture, &x, &weights, &mut out)
    })?;
    stream.replay(&graph)?;
    stream.record()?.elapsed_since(&start)?;
    assert_eq!(stream.download_vec(&out)?, halves(&PRODUCT));
    Ok(())
}

/// What stays when `call` is the release that failed: the one thing that it was to release.
fn assert_only_its_own_leak(call: &str, usage: &Usage) {
    let leaks = [
        ("aclrtFree", usage.allocations),
        ("aclrtFreeHost", usage.pinned_buffers),
        ("aclrtDestroyStream", usage.streams),
        ("aclrtDestroyEvent", usage.events),
        ("aclmdlRIDestroy", usage.graphs),
        ("aclrtBinaryUnLoad", usage.binaries),
        ("aclrtResetDevice", usage.contexts),
        ("aclFinalizeReference", usage.init_count as usize),
    ];
    for (release, left) in leaks {
        assert!(left <= usize::from(release == call), "{call}: {usage:?}");
    }
}

#[test]
fn failing_each_acl_call_in_turn_gives_an_error_and_does_no_harm() {
    for (cann, check) in [(Cann::V8_5, false), (Cann::V9, true)] {
        for skipped in 0.. {
            let emulator = Emulator::builder().cann(cann).check(check).build();
            emulator.fail_call(skipped);
            let result = whole_run(&emulator);
            let Some(call) = emulator.failed_call() else {
                result.unwrap();
                assert_released(&emulator);
                assert!(skipped > 100, "the run made only {skipped} calls");
                break;
            };
            let error = result.expect_err(call);
            assert_eq!(error.acl().map(|acl| acl.call()), Some(call), "{error}");
            assert_only_its_own_leak(call, &emulator.usage());
            // A graph that could not be destroyed is never replayed, so what it used may go.
            if call != "aclmdlRIDestroy" {
                assert_eq!(emulator.misuses(), [""; 0], "{call}, call {skipped}");
            }
        }
    }
}

#[test]
fn a_stream_that_cannot_be_proved_idle_leaks_what_it_holds() {
    let emulator = Emulator::new();
    let device = open(&emulator, 0);
    let doomed = device.stream().unwrap();
    count_to(&doomed, &mut doomed.empty(&[4]).unwrap(), 4).unwrap();
    // The first wait fails as a call, and the second on a fault.
    emulator.fault_launch(0);
    count_to(&doomed, &mut doomed.empty(&[4]).unwrap(), 4).unwrap();
    emulator.fail_call(1);
    drop((doomed, device));
    assert_eq!(emulator.failed_call(), Some("aclrtSynchronizeStream"));
    let usage = emulator.usage();
    assert_eq!((usage.streams, usage.binaries, usage.contexts), (1, 1, 1));
    assert_eq!(emulator.misuses(), [""; 0]);
}
