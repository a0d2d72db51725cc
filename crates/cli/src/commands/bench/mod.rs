//! `ascend-aot bench`

mod estimated;
mod measured;
mod report;
mod shapes;

use anyhow::{Context, Result, ensure};
use ascend_aot::Stream;
use clap::Args;

use crate::console::{self, Progress};
use crate::device_args::DeviceArgs;
use crate::usage::BadUsage;
use crate::workload::Case;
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
        let mut cases = shapes::cases();
        cases.retain(|&case| self.words.iter().all(|word| matches(case, word)));
        ensure!(
            !cases.is_empty(),
            BadUsage(format!(
                "no row has all of {:?}; rows read like `{}`",
                self.words,
                shapes::cases()[0]
            ))
        );
        let device = self.device.open(|options| options.profile(true))?;
        let stream = device.stream()?;
        if device.is_emulated() {
            self.run::<Estimated>(&stream, &cases)
        } else {
            self.run::<Measured>(&stream, &cases)
        }
    }

    fn run<F: Figures>(&self, stream: &Stream, cases: &[Case]) -> Result<()> {
        let mut report = Report::<F>::new(stream.device());
        let progress = Progress::new();
        for (&case, number) in cases.iter().zip(1..) {
            progress.step(number, cases.len(), case);
            report.add(case, stream).context(case)?;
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
fn matches(case: Case, word: &str) -> bool {
    case.op.name().contains(word)
        || case.op.shape().contains(word)
        || case.float_type.to_string() == word
}
