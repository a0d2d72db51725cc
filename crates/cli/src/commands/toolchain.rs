//! `ascend-aot toolchain`

use anyhow::Result;
use clap::{Args, Subcommand};

use crate::console;

/// Manage the compilers that turn Triton source into a bundle
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Toolchain {
    #[command(subcommand)]
    action: Action,
}

const EXAMPLES: &str = "\
Examples:
  ascend-aot toolchain install
  ASCEND_AOT_TOOLCHAIN=/data/toolchain ascend-aot toolchain install";

#[derive(Subcommand)]
enum Action {
    /// Install the pinned compilers into a cache folder, and print that folder
    ///
    /// ASCEND_AOT_TOOLCHAIN overrides the folder. Running kernels never needs this.
    #[command(after_help = EXAMPLES)]
    Install,
}

impl Toolchain {
    pub fn execute(self) -> Result<()> {
        let Action::Install = self.action;
        let toolchain = ascend_aot_build::Toolchain::locate()?;
        toolchain.install(|step| console::remark("toolchain", step))?;
        console::remark("installed", ascend_aot_build::Toolchain::PACKAGES);
        console::result(toolchain.directory().display())
    }
}
