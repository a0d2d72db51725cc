//! `ascend-aot demo`

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::console;
use crate::device_args::DeviceArgs;
use crate::table::Table;
use crate::{families, verdict};

/// Run the three ops on generated data, and check them against an f64 reference
#[derive(Args)]
#[command(after_help = "\
Examples:
  ascend-aot demo
  ascend-aot demo --device emulator --soc Ascend910B1")]
pub struct Demo {
    #[command(flatten)]
    device: DeviceArgs,
}

impl Demo {
    pub fn execute(self) -> Result<()> {
        let stream = self.device.open(|options| options)?.stream()?;
        let mut table =
            Table::new(&[&["op", "shape", "type", "kernel"][..], &verdict::HEADINGS].concat());
        let mut failed = 0;
        for op in families::ops() {
            for trial in op.demos()? {
                let comparison = trial.verify(&stream).context(trial.to_string())?;
                failed += usize::from(!comparison.passed());
                let kernels = trial.kernels(stream.device())?;
                let functions: Vec<_> = kernels.iter().map(|kernel| kernel.function()).collect();
                let what = [
                    op.name.to_owned(),
                    trial.label(),
                    trial.type_name(),
                    functions.join(", "),
                ];
                table.row(what.into_iter().chain(verdict::cells(&comparison)));
            }
        }
        console::result(table)?;
        ensure!(
            failed == 0,
            "{failed} of the results differ from the reference"
        );
        Ok(())
    }
}
