//! `ascend-aot selftest`

use anyhow::{Context, Result, ensure};
use ascend_aot::ops::BiasShape;
use ascend_aot::{Bundle, Cores, Device};
use clap::Args;

use crate::console::{self, Progress};
use crate::device_args::DeviceArgs;
use crate::session::require_emulator;
use crate::table::Table;
use crate::workload::{self, Case, FloatType, IndexSource, Op, Verdict};

/// Cards are reported to lose a masked store of these widths now and then.
const NARROW_WIDTHS: [usize; 5] = [1, 2, 3, 4, 8];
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
        let narrow_repeats = if device.is_emulated() {
            1
        } else {
            NARROW_REPEATS_ON_A_CARD
        };
        let planned = cases(device.cores(), narrow_repeats)
            .into_iter()
            .map(|case| Ok((case.kernel(device.cores())?, case)))
            .collect::<Result<Vec<_>>>()?;

        let variants: Vec<_> = Bundle::builtin()?.kernels().collect();
        let mut table = Table::new(&[&["variant", ">runs"][..], &Verdict::HEADINGS].concat());
        let mut failures = Vec::new();
        let progress = Progress::new();
        for (variant, number) in variants.iter().zip(1..) {
            progress.step(number, variants.len(), variant);
            let reaching = planned
                .iter()
                .filter(|(kernel, _)| kernel.symbol() == variant.symbol());
            let cases: Vec<_> = reaching.map(|&(_, case)| case).collect();
            let cells = match verify_all(&device, &cases) {
                Ok(verdict) => verdict.cells(),
                Err(error) => {
                    failures.push(error.context(variant.to_string()));
                    ["", "", "FAILED"].map(String::from)
                }
            };
            table.row(
                [variant.to_string(), cases.len().to_string()]
                    .into_iter()
                    .chain(cells),
            );
        }
        drop(progress);

        let (passed, total) = (variants.len() - failures.len(), variants.len());
        console::result(format_args!(
            "{table}\n\n{passed} of {total} variants pass on {device}"
        ))?;
        failures.iter().for_each(console::error);
        ensure!(failures.is_empty(), "the self-test failed");
        Ok(())
    }
}

/// The worst of the cases' verdicts, if all pass.
fn verify_all(device: &Device, cases: &[Case]) -> Result<Verdict> {
    ensure!(
        !cases.is_empty(),
        "no shape in the self-test reaches this variant"
    );
    // A fault poisons its stream, and must not take the other variants with it.
    let stream = device.stream()?;
    cases.iter().try_fold(Verdict::default(), |worst, &case| {
        let verdict = workload::stage(case, &stream)?
            .verify(&stream)
            .context(case)?;
        let [error, share, _] = verdict.cells();
        ensure!(
            verdict.passed(),
            "{case}: off by up to {error}, which is {share} of the tolerance"
        );
        Ok(worst.worse(verdict))
    })
}

/// Small shapes that end inside a tile, and together reach every variant.
fn cases(cores: Cores, narrow_repeats: usize) -> Vec<Case> {
    let mut ops = vec![Op::SMALL_MATMUL];
    for columns in [100, 200, 400, 700, 1000, 2000, 4000, 5000, 9000, 17000] {
        ops.push(Op::LayerNorm {
            rows: 7 + 10_000 / columns,
            columns,
        });
    }
    for transpose_y in [false, true] {
        for (m, n, k, bias) in [
            (3, 430, 50, BiasShape::None),
            (3, 19, 530, BiasShape::Row),
            (131, 261, 3, BiasShape::None),
            (131, 3, 700, BiasShape::Row),
            (131, 133, 3, BiasShape::Full),
            (19, 19, 270, BiasShape::Full),
        ] {
            ops.push(Op::Matmul {
                m,
                n,
                k,
                transpose_y,
                bias,
            });
        }
    }
    for indices in [
        IndexSource::Checked,
        IndexSource::OnDeviceI32,
        IndexSource::OnDeviceI64,
    ] {
        for columns in [17, 128, 1000, 1024, 5000] {
            ops.push(Op::Reorder {
                rows: 3 + 10_000 / columns,
                columns,
                indices,
            });
        }
    }
    for columns in NARROW_WIDTHS.repeat(narrow_repeats) {
        ops.push(Op::LayerNorm { rows: 67, columns });
        ops.push(Op::Reorder {
            rows: 67,
            columns,
            indices: IndexSource::Checked,
        });
    }

    let tuned = ops
        .into_iter()
        .flat_map(|op| FloatType::ALL.map(|float_type| op.in_type(float_type)));
    // Long rows get another kernel once every core has several.
    let many_long_rows = Op::LayerNorm {
        rows: 4 * cores.vector as usize + 1,
        columns: 8200,
    };
    tuned
        .flat_map(|case| [Some(case), case.on_baseline(cores)])
        .flatten()
        .chain(FloatType::ALL.map(|float_type| many_long_rows.in_type(float_type)))
        .collect()
}
