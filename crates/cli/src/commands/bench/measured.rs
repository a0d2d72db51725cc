//! What a card's events measure.

use anyhow::Result;
use ascend_aot::Stream;
use ascend_aot::testing::Trial;
use serde::Serialize;

use super::report::{Figures, or_dash};
use crate::statistics::median;

const BATCHES: usize = 5;

/// Launches between two events, which spreads the events' own cost.
const BATCH_LAUNCHES: u32 = 10;

#[derive(Serialize)]
pub struct Measured {
    measured_us: f64,
    floor_bytes: usize,
    gb_per_s: f64,
    /// A device-to-device copy that reads and writes `floor_bytes` in all.
    copy_gb_per_s: f64,
    tflop_per_s: Option<f64>,
}

impl Figures for Measured {
    const LABEL: &str = "measured";
    const NOTE: &str = "Times are measured with device events, over repeated launches, so data that fits stays in L2.";
    const HEADINGS: &[&str] = &[">GB/s", ">copy GB/s", ">TFLOP/s"];

    fn take(trial: &Trial, stream: &Stream) -> Result<Self> {
        let seconds = {
            let call = trial.stage(stream)?;
            seconds_per_launch(stream, || call.launch(stream))?
        };
        let floor_bytes = trial.floor_bytes();
        let from = stream.zeros::<u8>(&[floor_bytes / 2])?;
        let mut to = stream.empty(from.shape())?;
        let copy_seconds = seconds_per_launch(stream, || stream.copy(&from, &mut to))?;
        Ok(Self {
            measured_us: seconds * 1e6,
            floor_bytes,
            gb_per_s: floor_bytes as f64 / seconds / 1e9,
            copy_gb_per_s: floor_bytes as f64 / copy_seconds / 1e9,
            tflop_per_s: trial.flops().map(|flops| flops as f64 / seconds / 1e12),
        })
    }

    fn microseconds(&self) -> f64 {
        self.measured_us
    }

    fn cells(&self) -> Vec<String> {
        vec![
            format!("{:.1}", self.gb_per_s),
            format!("{:.1}", self.copy_gb_per_s),
            or_dash(self.tflop_per_s.map(|rate| format!("{rate:.1}"))),
        ]
    }
}

fn seconds_per_launch(
    stream: &Stream,
    mut launch: impl FnMut() -> ascend_aot::Result<()>,
) -> Result<f64> {
    let batch = |_| {
        // An untimed launch loads the kernel, and keeps the device busy while the rest are queued.
        launch()?;
        let start = stream.record()?;
        (0..BATCH_LAUNCHES).try_for_each(|_| launch())?;
        let end = stream.record()?;
        stream.synchronize()?;
        end.elapsed_since(&start)
    };
    let times = (0..BATCHES).map(batch).collect::<ascend_aot::Result<_>>()?;
    Ok(median(times).as_secs_f64() / f64::from(BATCH_LAUNCHES))
}

#[cfg(test)]
mod tests {
    use ascend_aot::Device;

    use super::*;

    /// The emulator has events too, so the code for a card can run here.
    #[test]
    fn rates_follow_from_the_time_between_events() {
        let stream = Device::emulator().unwrap().stream().unwrap();
        let matmul = ascend_aot::testing::BUILTIN.op("matmul-bias").unwrap();
        let figures = Measured::take(&matmul.benchmarks().unwrap()[0], &stream).unwrap();
        let (bytes, flops) = (figures.gb_per_s * 1e3, figures.tflop_per_s.unwrap() * 1e6);
        assert_eq!((bytes * figures.measured_us).round(), 4.0 * 256.0 * 2.0);
        assert_eq!((flops * figures.measured_us).round(), 2.0 * 4096.0);
        assert!(figures.copy_gb_per_s > 0.0);
    }
}
