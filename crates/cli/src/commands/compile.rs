//! `ascend-aot compile`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use ascend_aot_build::{Event, Toolchain};
use clap::Args;

use crate::console::{self, Progress};

/// Compile the kernels of a kernels.toml into a bundle
///
/// This runs the Python files that the manifest names. Where CANN's compiler is present, the
/// bundle also gets NPU binaries, and can then serve as ASCEND_AOT_BUNDLE.
#[derive(Args)]
#[command(after_help = "\
Examples:
  ascend-aot compile kernels/kernels.toml --out kernels/kernels.bundle
  ascend-aot compile kernels/kernels.toml --soc Ascend910B2 --out for-910b2.bundle
  ascend-aot compile kernels/kernels.toml --compiler 1.0.0 --out as-on-cann-8.5.bundle")]
pub struct Compile {
    /// The manifest
    #[arg(value_name = "KERNELS.toml")]
    manifest: PathBuf,
    /// Where to write the bundle
    #[arg(long, value_name = "BUNDLE")]
    out: PathBuf,
    /// Also write a C99 header with a typed function for each kernel
    #[arg(long, value_name = "FILE")]
    c_header: Option<PathBuf>,
    /// How many compiles to run at once [default: one for each processor]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The chips to make NPU binaries for, with commas between, or `none` [default: ASCEND_AOT_SOC]
    #[arg(long, value_name = "NAMES")]
    soc: Option<String>,
    /// Make the emulator's programs with this release of the compiler: 1.0.0 is that of CANN 8.5,
    /// and 1.1.0 that of CANN 9.0. It is downloaded on first use [default: 1.2.0]
    #[arg(long, value_name = "RELEASE", value_parser = Toolchain::COMPILERS)]
    compiler: Option<String>,
    /// Compile everything again, whatever the cache holds
    #[arg(long)]
    no_cache: bool,
}

impl Compile {
    pub fn execute(self) -> Result<()> {
        let mut compile = ascend_aot_build::Compile::new(&self.manifest).cache(!self.no_cache);
        if let Some(path) = self.c_header {
            compile = compile.c_header(path);
        }
        if let Some(jobs) = self.jobs {
            compile = compile.jobs(jobs);
        }
        if let Some(socs) = &self.soc {
            compile = compile.socs(socs);
        }
        if let Some(release) = &self.compiler {
            let announce = |step: &str| console::remark("note", step);
            compile = compile.scheduler(Toolchain::locate()?.compiler(release, announce)?);
        }
        let progress = Progress::new();
        let bundle = compile
            .on_event(move |event| report(&progress, event))
            .write(&self.out)?;

        let variants = bundle.variants().count();
        let binaries = bundle
            .variants()
            .flat_map(|variant| variant.npu_images())
            .count();
        let out = self.out.display();
        console::result(format_args!(
            "{out}: variants: {variants}, NPU binaries: {binaries}"
        ))
    }
}

fn report(progress: &Progress, event: Event<'_>) {
    match event {
        Event::Progress(step) => progress.step(step.done, step.total, step),
        Event::Warning(warning) => {
            progress.clear();
            console::remark("warning", warning);
        }
    }
}
