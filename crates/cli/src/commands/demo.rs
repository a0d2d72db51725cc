//! `ascend-aot demo`

use anyhow::{Context, Result, ensure};
use ascend_aot::ops::BiasShape;
use clap::Args;

use crate::console;
use crate::device_args::DeviceArgs;
use crate::table::Table;
use crate::workload::{self, FloatType, IndexSource, Op, Verdict};

const OPS: [Op; 3] = [
    Op::LayerNorm {
        rows: 100,
        columns: 768,
    },
    Op::Matmul {
        m: 64,
        n: 96,
        k: 128,
        transpose_y: false,
        bias: BiasShape::Row,
    },
    Op::Reorder {
        rows: 200,
        columns: 1000,
        indices: IndexSource::Checked,
    },
];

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
            Table::new(&[&["op", "shape", "type", "kernel"][..], &Verdict::HEADINGS].concat());
        let mut failed = 0;
        for case in OPS
            .into_iter()
            .flat_map(|op| FloatType::ALL.map(|float_type| op.in_type(float_type)))
        {
            let verdict = workload::stage(case, &stream)?
                .verify(&stream)
                .context(case)?;
            failed += usize::from(!verdict.passed());
            let kernel = case.kernel(stream.cores())?;
            let what = [
                case.op.name(),
                &case.op.shape(),
                &case.float_type.to_string(),
                kernel.function(),
            ]
            .map(String::from);
            table.row(what.into_iter().chain(verdict.cells()));
        }
        console::result(table)?;
        ensure!(
            failed == 0,
            "{failed} of the results differ from the reference"
        );
        Ok(())
    }
}
