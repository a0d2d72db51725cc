//! What the emulator's profiler counts and estimates.

use anyhow::Result;
use ascend_aot::Stream;
use ascend_aot::testing::Trial;
use serde::Serialize;

use super::report::{Figures, or_dash};

#[derive(Serialize)]
pub struct Estimated {
    blocks: u64,
    gm_bytes_read: u64,
    gm_bytes_written: u64,
    floor_bytes: usize,
    traffic_over_floor: f64,
    workspace_bytes: u64,
    scalar_accesses: u64,
    cube_cores: u32,
    estimated_us: f64,
    time_over_floor: f64,
    cube_utilization: f64,
    bottleneck: &'static str,
}

impl Figures for Estimated {
    const LABEL: &str = "estimated";
    const NOTE: &str =
        "Times are estimated by a model, not measured. Traffic and scalar accesses are counted.";
    const HEADINGS: &[&str] = &[
        ">time/floor",
        ">traffic/floor",
        ">scalar accesses",
        ">cube busy",
        "bottleneck",
    ];

    fn take(trial: &Trial, stream: &Stream) -> Result<Self> {
        trial.stage(stream)?.launch(stream)?;
        stream.synchronize()?;
        let profile = stream.device().take_profile()?;
        let (counts, estimate) = (&profile.counts, &profile.estimate);
        // From the shape: the profiler's floor would forgive a kernel for touching needless bytes.
        let floor_bytes = trial.floor_bytes();
        Ok(Self {
            blocks: counts.blocks,
            gm_bytes_read: counts.gm_bytes_read,
            gm_bytes_written: counts.gm_bytes_written,
            floor_bytes,
            traffic_over_floor: (counts.gm_bytes_read + counts.gm_bytes_written) as f64
                / floor_bytes as f64,
            workspace_bytes: counts.workspace_bytes,
            scalar_accesses: counts.scalar_accesses,
            cube_cores: counts.cube_cores,
            estimated_us: estimate.estimated_us,
            time_over_floor: estimate.time_over_floor(),
            cube_utilization: estimate.cube_utilization(),
            bottleneck: estimate.bottleneck(),
        })
    }

    fn microseconds(&self) -> f64 {
        self.estimated_us
    }

    fn cells(&self) -> Vec<String> {
        vec![
            format!("{:.2}x", self.time_over_floor),
            format!("{:.3}x", self.traffic_over_floor),
            self.scalar_accesses.to_string(),
            or_dash(
                (self.cube_cores > 0).then(|| format!("{:.0}%", 100.0 * self.cube_utilization)),
            ),
            self.bottleneck.to_owned(),
        ]
    }
}
