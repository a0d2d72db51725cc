//! `ascend-aot selftest`

mod collectives;

use anyhow::{Context, Result, anyhow, ensure};
use ascend_aot::Device;
use ascend_aot::testing::{Comparison, Trial};
use clap::Args;

use crate::console::{self, Progress};
use crate::device_args::DeviceArgs;
use crate::families::families;
use crate::session::require_emulator;
use crate::table::Table;
use crate::verdict;

/// Cards are reported to lose a narrow masked store now and then.
const NARROW_REPEATS_ON_A_CARD: usize = 20;

/// Run every shipped variant on this device, and check it against an f64 reference
#[derive(Args)]
#[command(after_help = "\
Examples:
  ascend-aot selftest --device npu
  ascend-aot selftest --device emulator --check")]
pub struct Selftest {
    /// On the emulator, also look for races, out-of-bounds access and uninitialised data
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

impl Selftest {
    pub fn execute(self) -> Result<()> {
        let device = self.device.open(|options| options.check(self.check))?;
        require_emulator(&device, self.check.then_some("--check"))?;
        let (mut variants, mut samples) = (Vec::new(), Vec::new());
        for family in families() {
            let bundle = (family.bundle)()?;
            for mismatch in ascend_aot_build::argument_mismatches(bundle.contents()) {
                console::remark("warning", mismatch);
            }
            variants.extend(bundle.kernels());
            samples.extend(family.samples(&device)?);
        }

        let progress = Progress::new();
        let outcomes = samples.iter().zip(1..).map(|((trial, _), number)| {
            progress.step(number, samples.len(), trial);
            verify(&device, trial).context(trial.to_string())
        });
        let outcomes: Vec<_> = outcomes.collect();
        drop(progress);

        let mut table = Table::new(&[&["variant", ">runs"][..], &verdict::HEADINGS].concat());
        let mut failures = Vec::new();
        for variant in &variants {
            let reaching: Vec<_> = (samples.iter().zip(&outcomes))
                .filter(|((_, kernels), _)| {
                    kernels.iter().any(|each| each.symbol() == variant.symbol())
                })
                .map(|(_, outcome)| outcome)
                .collect();
            let cells = match worst(&reaching) {
                Ok(comparison) => verdict::cells(&comparison),
                Err(error) => {
                    failures.push(error.context(variant.to_string()));
                    ["", "", "FAILED"].map(String::from)
                }
            };
            table.row(
                [variant.to_string(), reaching.len().to_string()]
                    .into_iter()
                    .chain(cells),
            );
        }
        let (passed, total) = (variants.len() - failures.len(), variants.len());
        console::result(format_args!(
            "{table}\n\n{passed} of {total} variants pass on {device}"
        ))?;
        let options = self.device.options().check(self.check);
        match collectives::check(&device, &options) {
            Ok(finding) => console::result(finding)?,
            Err(error) => failures.push(error.context("the collectives")),
        }
        failures.iter().for_each(console::error);
        ensure!(failures.is_empty(), "the self-test failed");
        Ok(())
    }
}

fn verify(device: &Device, trial: &Trial) -> Result<Comparison> {
    let repeats = if trial.is_narrow() && !device.is_emulated() {
        NARROW_REPEATS_ON_A_CARD
    } else {
        1
    };
    // A fault poisons its stream, and must not take the other trials with it.
    let stream = device.stream()?;
    (0..repeats).try_fold(Comparison::default(), |worst, _| {
        let comparison = trial.verify(&stream)?;
        ensure!(comparison.passed(), "{comparison}");
        Ok(worst.and(comparison))
    })
}

fn worst(outcomes: &[&Result<Comparison>]) -> Result<Comparison> {
    ensure!(
        !outcomes.is_empty(),
        "no shape in the self-test reaches this variant"
    );
    outcomes
        .iter()
        .try_fold(Comparison::default(), |worst, outcome| match outcome {
            Ok(comparison) => Ok(worst.and(comparison.clone())),
            Err(error) => Err(anyhow!(console::describe(error))),
        })
}
