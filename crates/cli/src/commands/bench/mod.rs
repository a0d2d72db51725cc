//! `ascend-aot bench`

mod estimated;
mod measured;
mod published;
mod report;

use anyhow::{Context, Result, ensure};
use ascend_aot::Stream;
use ascend_aot::testing::Trial;
use clap::Args;

use crate::console::{self, Progress};
use crate::device_args::DeviceArgs;
use crate::families;
use crate::usage::BadUsage;
use estimated::Estimated;
use measured::Measured;
use report::{Figures, Report};

/// Time the tuned kernels beside the baselines, on the shapes of large models
///
/// On a card, times are measured with device events, beside a plain copy of as many bytes.
/// On the emulator, traffic is counted and times are estimated by a model.
#[derive(Args)]
#[command(after_help = "\
Examples:
  ascend-aot bench --device npu --json > results.json
  ascend-aot bench layer-norm 4096,768 bf16")]
pub struct Bench {
    /// Run only the rows that have all of these: an op, a type, or a part of a shape
    #[arg(value_name = "WORD")]
    words: Vec<String>,
    /// Print JSON in place of a table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

impl Bench {
    pub fn execute(self) -> Result<()> {
        let mut trials = Vec::new();
        for op in families::ops() {
            trials.extend(op.benchmarks()?);
        }
        let example = trials.first().map(Trial::to_string).unwrap_or_default();
        trials.retain(|trial| self.words.iter().all(|word| matches(trial, word)));
        ensure!(
            !trials.is_empty(),
            BadUsage(format!(
                "no row has all of {:?}; rows read like `{example}`",
                self.words
            ))
        );
        let device = self.device.open(|options| options.profile(true))?;
        let stream = device.stream()?;
        if device.is_emulated() {
            self.run::<Estimated>(&stream, &trials)
        } else {
            self.run::<Measured>(&stream, &trials)
        }
    }

    fn run<F: Figures>(&self, stream: &Stream, trials: &[Trial]) -> Result<()> {
        let mut report = Report::<F>::new(stream.device());
        let progress = Progress::new();
        for (trial, number) in trials.iter().zip(1..) {
            progress.step(number, trials.len(), trial);
            report.add(trial, stream).context(trial.to_string())?;
            // The next shape could not reuse this one's cached memory.
            stream.device().trim()?;
        }
        drop(progress);
        if self.json {
            console::result(serde_json::to_string_pretty(&report)?)
        } else {
            console::result(report)
        }
    }
}

/// A type must match whole, or `f16` would also choose `bf16`.
fn matches(trial: &Trial, word: &str) -> bool {
    trial.op().name.contains(word) || trial.label().contains(word) || trial.type_name() == word
}
