//! Times ops on the emulator with and without the checker, on this host.
#![forbid(unsafe_code)]

use std::time::{Duration, Instant};

use ascend_aot::ops::{Indices, LayerNorm, Matmul, Reorder};
use ascend_aot::{Device, DeviceChoice, Float, Result, Stream, Tensor, f16};

const REPEATS: usize = 5;

/// Prepares an op's tensors, and returns its best time.
type Work = fn(&Stream) -> Result<Duration>;

const WORK: [(&str, Work); 9] = [
    ("LayerNorm 2048x4096 f32", |stream| {
        layer_norm::<f32>(stream, 2048, 4096, false)
    }),
    ("LayerNorm 16384x100 f16", |stream| {
        layer_norm::<f16>(stream, 16384, 100, false)
    }),
    ("LayerNorm 128x32769 f16", |stream| {
        layer_norm::<f16>(stream, 128, 32769, false)
    }),
    ("LayerNorm 4096x1000 f32, baseline", |stream| {
        layer_norm::<f32>(stream, 4096, 1000, true)
    }),
    ("matmul 1024^3 f32, [N] bias", |stream| {
        matmul::<f32>(stream, 1024, &[1024])
    }),
    ("matmul 1000^3 f16, [M,N] bias", |stream| {
        matmul::<f16>(stream, 1000, &[1000, 1000])
    }),
    ("reorder 4096x4096 f32", |stream| {
        reorder::<f32>(stream, 4096, 4096)
    }),
    ("reorder 16384x1000 f16", |stream| {
        reorder::<f16>(stream, 16384, 1000)
    }),
    ("reorder 65536x100 f16", |stream| {
        reorder::<f16>(stream, 65536, 100)
    }),
];

fn main() -> Result<()> {
    println!(
        "{:36}{:>12}{:>12}",
        "measured on this host", "plain", "checked"
    );
    for (name, work) in WORK {
        let milliseconds = |check| -> Result<f64> {
            let device = Device::options()
                .choice(DeviceChoice::Emulator)
                .check(check)
                .open()?;
            Ok(work(&device.stream()?)?.as_secs_f64() * 1e3)
        };
        let (plain, checked) = (milliseconds(false)?, milliseconds(true)?);
        println!(
            "{name:36}{plain:9.1} ms{checked:9.1} ms{:6.1}x",
            checked / plain
        );
    }
    Ok(())
}

fn layer_norm<T: Float>(
    stream: &Stream,
    rows: usize,
    columns: usize,
    baseline: bool,
) -> Result<Duration> {
    let (x, vector) = (
        ramp::<T>(stream, &[rows, columns])?,
        ramp(stream, &[columns])?,
    );
    let mut y = stream.empty(&[rows, columns])?;
    let (mut mean, mut rstd) = (stream.empty(&[rows])?, stream.empty(&[rows])?);
    best_time(stream, || {
        let op = LayerNorm::new()
            .weight(&vector)
            .bias(&vector)
            .baseline(baseline);
        op.mean(&mut mean)
            .rstd(&mut rstd)
            .run_into(stream, &x, &mut y)
    })
}

fn matmul<T: Float>(stream: &Stream, size: usize, bias_shape: &[usize]) -> Result<Duration> {
    let (x, bias) = (ramp::<T>(stream, &[size, size])?, ramp(stream, bias_shape)?);
    let mut out = stream.empty(&[size, size])?;
    best_time(stream, || {
        Matmul::new().bias(&bias).run_into(stream, &x, &x, &mut out)
    })
}

fn reorder<T: Float>(stream: &Stream, rows: usize, columns: usize) -> Result<Duration> {
    let scattered: Vec<_> = (0..rows).map(|row| (row * 7919 % rows) as i32).collect();
    let (x, indices) = (
        ramp::<T>(stream, &[rows, columns])?,
        Indices::new(stream, &scattered, rows)?,
    );
    let mut out = stream.empty(&[rows, columns])?;
    best_time(stream, || {
        Reorder::new(&indices).run_into(stream, &x, &mut out)
    })
}

fn ramp<T: Float>(stream: &Stream, shape: &[usize]) -> Result<Tensor<T>> {
    let values = (0..shape.iter().product()).map(|index| T::from_f32((index % 17) as f32 / 16.0));
    stream.upload_slice(&values.collect::<Vec<_>>(), shape)
}

fn best_time(stream: &Stream, mut enqueue: impl FnMut() -> Result<()>) -> Result<Duration> {
    (0..REPEATS).try_fold(Duration::MAX, |best, _| {
        let start = Instant::now();
        enqueue()?;
        stream.synchronize()?;
        Ok(best.min(start.elapsed()))
    })
}
