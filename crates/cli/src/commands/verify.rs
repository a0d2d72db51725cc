//! `ascend-aot verify`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use ascend_aot_build::{Event, Verdict, Verified};
use clap::Args;

use crate::console::{self, Progress};

/// Run dumped launches in Triton's interpreter, and compare the results
///
/// A program saves its launches when ASCEND_AOT_DUMP names a folder. The interpreter runs each
/// kernel's Python on the saved inputs, so a difference shows what the compiler got wrong.
#[derive(Args)]
#[command(after_help = "\
Examples:
  ASCEND_AOT_DUMP=dump cargo run
  ascend-aot verify kernels/kernels.toml dump")]
pub struct Verify {
    /// The manifests of the kernels that were launched
    #[arg(value_name = "KERNELS.toml", required = true)]
    manifests: Vec<PathBuf>,
    /// The folder that ASCEND_AOT_DUMP named
    #[arg(value_name = "DIR")]
    dump: PathBuf,
    /// How many interpreters to run at once [default: one for each processor]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Verify {
    pub fn execute(self) -> Result<()> {
        let progress = Progress::new();
        let launches =
            ascend_aot_build::verify(&self.manifests, &self.dump, self.jobs, &|event| {
                if let Event::Progress(step) = event {
                    progress.step(step.done, step.total, step);
                }
            })?;
        drop(progress);
        report(&launches)
    }
}

fn report(launches: &[Verified]) -> Result<()> {
    let (mut differ, mut unknown) = (0, 0);
    for launch in launches {
        let text = match &launch.verdict {
            Verdict::Agrees(0) => continue,
            Verdict::Agrees(open) => format!(
                "agrees, but for {open} elements that depend on undefined values, rounding or \
                 the order of blocks"
            ),
            Verdict::Differs(place) => {
                differ += 1;
                format!("differs: {place}")
            }
            Verdict::Unknown(why) => {
                unknown += 1;
                format!("could not be compared: {why}")
            }
        };
        let space = if launch.variant.is_empty() { "" } else { " " };
        let (file, variant) = (launch.file.display(), &launch.variant);
        console::result(format_args!("{file}: {variant}{space}{text}"))?;
    }
    let (total, agree) = (launches.len(), launches.len() - differ - unknown);
    console::result(format_args!(
        "{agree} of {total} launches agree with Triton's interpreter"
    ))?;
    ensure!(
        agree == total,
        "launches that differ: {differ}; that could not be compared: {unknown}"
    );
    Ok(())
}
