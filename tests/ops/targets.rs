//! The kernels' performance targets on the emulated 910B4, from counts and the profiler's model.
//!
//! Both are deterministic. `scripts/check large` runs the full sizes under each compiler release,
//! and prints the figures.

use ascend_aot::ops::{Indices, LayerNorm, Matmul, Reorder};
use ascend_aot::profile::LaunchProfile;
use ascend_aot::{Float, Stream, bf16, f16};

use crate::support::emulator;

fn stream() -> Stream {
    emulator()
        .soc("Ascend910B4")
        .profile(true)
        .open()
        .unwrap()
        .stream()
        .unwrap()
}

/// The profile of the one launch that made `result`.
fn profile<R>(stream: &Stream, result: ascend_aot::Result<R>) -> LaunchProfile {
    result.unwrap();
    stream.synchronize().unwrap();
    let [launch] = stream
        .device()
        .take_profile()
        .unwrap()
        .per_launch
        .try_into()
        .unwrap();
    launch
}

/// Bytes moved over those of the operands, which we count here, not from what the kernel touched.
fn traffic(launch: &LaunchProfile, operand_bytes: usize) -> f64 {
    (launch.counts.gm_bytes_read + launch.counts.gm_bytes_written) as f64 / operand_bytes as f64
}

fn report(work: &str, launch: &LaunchProfile, traffic: f64, remark: &str) {
    let (us, over_floor) = (
        launch.estimate.estimated_us,
        launch.estimate.time_over_floor(),
    );
    let estimate = format!("{us:.1} us, {over_floor:.2}x the floor{remark}");
    println!("{work}: counted {traffic:.3}x the floor; estimated {estimate}");
}

fn compiled_by(release: &str) -> bool {
    let bundle = ascend_aot::Bundle::builtin().unwrap();
    let variant = bundle.contents().variants().next().unwrap();
    (variant.images.iter()).any(|image| image.compiler.contains(release))
}

fn check_layer_norm<T: Float>(rows: usize, columns: usize) {
    let stream = stream();
    let [x, weight, bias] = [&[rows, columns][..], &[columns], &[columns]]
        .map(|shape| stream.zeros::<T>(shape).unwrap());
    let run = |baseline, rows| {
        let op = LayerNorm::new()
            .weight(&weight)
            .bias(&bias)
            .baseline(baseline);
        profile(&stream, op.run(&stream, &x.slice_rows(..rows).unwrap()))
    };
    let tuned = run(false, rows);
    let traffic = traffic(&tuned, (2 * rows + 2) * columns * size_of::<T>());

    // Compiler 1.0.0 gives the baseline a scalar loop that takes minutes to emulate at full size.
    // If it loses with a part of the rows, it loses with all of them.
    let needed = if columns <= 4096 { 2.0 } else { 1.0 };
    let speedup_over = |rows| run(true, rows).estimate.estimated_us / tuned.estimate.estimated_us;
    let (speedup, bound) = match speedup_over(rows / 16) {
        part if part > needed => (part, "over "),
        _ => (speedup_over(rows), ""),
    };
    let work = format!("LayerNorm {} {rows}x{columns}", T::DTYPE);
    report(
        &work,
        &tuned,
        traffic,
        &format!(", {bound}{speedup:.2}x as fast as the baseline"),
    );

    assert!(traffic <= if columns <= 8192 { 1.05 } else { 1.7 });
    assert!(speedup > needed);
    let most_over_floor = match columns {
        ..=128 => 2.9,
        129..=1024 => 1.6,
        1025..=8192 => 1.35,
        _ => 2.0,
    };
    // Compiler 1.0.0 runs out of flags in a kernel of several loops, and overlaps less.
    let most_over_floor = most_over_floor * if compiled_by("1.0.0") { 1.35 } else { 1.0 };
    assert!(rows < 4096 || tuned.estimate.time_over_floor() <= most_over_floor);
    // The forms that take one row at a time pass its mean and rstd through the scalar pipe.
    let scalars_per_row = match columns {
        2049..=8192 if compiled_by("1.0.0") || compiled_by("1.1.0") => 11,
        2049..=8192 => 9,
        _ => 0,
    };
    let scalars = tuned.counts.scalar_accesses;
    assert!(scalars <= scalars_per_row * rows as u64, "{scalars}");
}

fn check_reorder<T: Float>(rows: usize, columns: usize) {
    let stream = stream();
    let x = stream.zeros::<T>(&[rows, columns]).unwrap();
    let scattered: Vec<usize> = (0..rows).map(|row| row * 7919 % rows).collect();
    let indices = Indices::new(&stream, &scattered, rows).unwrap();
    let run = |baseline| {
        profile(
            &stream,
            Reorder::new(&indices).baseline(baseline).run(&stream, &x),
        )
    };
    let tuned = run(false);
    let traffic = traffic(
        &tuned,
        rows * (2 * columns * size_of::<T>() + size_of::<i32>()),
    );
    let speedup = [128, 1024]
        .contains(&columns)
        .then(|| run(true).estimate.estimated_us / tuned.estimate.estimated_us);
    let remark = speedup.map(|speedup| format!(", {speedup:.2}x as fast as the baseline"));
    let work = format!("reorder {} {rows}x{columns}", T::DTYPE);
    report(&work, &tuned, traffic, &remark.unwrap_or_default());

    assert!(traffic <= 1.01);
    assert!(tuned.estimate.time_over_floor() <= if columns < 1000 { 2.7 } else { 1.1 });
    assert!(speedup.is_none_or(|speedup| speedup >= 1.0));
}

/// Reports and checks `[m, k] x [k, n]` in both layouts, with no bias and with a row of it.
fn check_matmul<T: Float>([m, n, k]: [usize; 3], check: impl Fn(&LaunchProfile)) {
    let stream = stream();
    let (x, bias) = (
        stream.zeros::<T>(&[m, k]).unwrap(),
        stream.zeros(&[n]).unwrap(),
    );
    for (transposed, layout) in [(false, "[K,N]"), (true, "[N,K]")] {
        let y = stream
            .zeros(&if transposed { [n, k] } else { [k, n] })
            .unwrap();
        let plain = Matmul::new().transpose_y(transposed);
        for (op, bias_len, bias) in [(plain, 0, "no bias"), (plain.bias(&bias), n, "bias")] {
            let launch = profile(&stream, op.run(&stream, &x, &y));
            let traffic = traffic(&launch, (m * k + k * n + m * n + bias_len) * size_of::<T>());
            let (cubes, busy) = (launch.counts.cube_cores, launch.estimate.cube_utilization());
            let work = format!("matmul {} {m}x{n}x{k} {layout} {bias}", T::DTYPE);
            report(
                &work,
                &launch,
                traffic,
                &format!(", {cubes} cubes {:.1}% busy", 100.0 * busy),
            );
            assert_eq!(launch.counts.workspace_bytes, 0);
            assert_eq!(launch.counts.vector_cores, 0);
            check(&launch);
        }
    }
}

fn check_thin_matmul<T: Float>(m: usize) {
    check_matmul::<T>([m, 4096, 4096], |launch| {
        let weights = launch
            .arguments
            .iter()
            .find(|argument| argument.position == Some(1))
            .unwrap();
        assert_eq!(weights.bytes_read, (4096 * 4096 * size_of::<T>()) as u64);
        assert!(launch.counts.cube_cores >= 16);
        assert!(launch.estimate.time_over_floor() <= 1.5);
    });
}

#[test]
fn hold_on_a_sample() {
    for columns in [128, 768, 1000] {
        check_layer_norm::<f16>(4096, columns);
    }
    for columns in [4096, 5120] {
        check_layer_norm::<f16>(1000, columns);
    }
    check_layer_norm::<f16>(240, 32_769);
    for columns in [128, 1000] {
        check_reorder::<f16>(16_384, columns);
    }
    check_thin_matmul::<f16>(16);
    check_matmul::<f16>([256, 512, 512], |launch| {
        assert_eq!(launch.counts.cube_cores, 16)
    });
}

#[test]
fn hold_for_a_decoder_s_few_rows() {
    let stream = stream();
    let zeros = |shape: &[usize]| stream.zeros::<f16>(shape).unwrap();
    for (columns, most_us) in [(4096, 4.5), (7168, 5.7)] {
        let (x, weight) = (zeros(&[32, columns]), zeros(&[columns]));
        let result = LayerNorm::new().weight(&weight).run(&stream, &x);
        assert!(profile(&stream, result).estimate.estimated_us <= most_us);
    }
    for ([m, n, k], most_over_floor) in [([1, 1024, 4096], 1.3), ([16, 512, 4096], 1.6)] {
        let (x, y) = (zeros(&[m, k]), zeros(&[n, k]));
        let launch = profile(
            &stream,
            Matmul::new().transpose_y(true).run(&stream, &x, &y),
        );
        assert!(launch.counts.cube_cores >= 16);
        assert!(launch.estimate.time_over_floor() <= most_over_floor);
    }
}

#[test]
#[ignore = "slow: run scripts/check large"]
fn hold_for_layer_norm() {
    for columns in [
        128, 768, 1000, 2048, 2560, 3072, 4096, 4608, 5120, 6656, 7168, 8192, 32_769,
    ] {
        for_each_float!(check_layer_norm(4096, columns));
    }
}

#[test]
#[ignore = "slow: run scripts/check large"]
fn hold_for_reorder() {
    for columns in [128, 1000, 1024, 7168] {
        for_each_float!(check_reorder(16_384, columns));
    }
}

#[test]
#[ignore = "slow: run scripts/check large"]
fn hold_for_thin_matmul() {
    for m in [1, 16] {
        for_each_float!(check_thin_matmul(m));
    }
}

#[test]
#[ignore = "slow: run scripts/check large"]
fn hold_for_square_matmul() {
    let cubes_stay_busy =
        |launch: &LaunchProfile| assert!(launch.estimate.cube_utilization() >= 0.8);
    check_matmul::<f16>([4096; 3], cubes_stay_busy);
    check_matmul::<bf16>([4096; 3], cubes_stay_busy);
}
