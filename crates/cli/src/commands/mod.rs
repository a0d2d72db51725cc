//! The subcommands, one a file.

mod bench;
mod compile;
mod demo;
mod doctor;
mod inspect;
mod launch;
mod python;
mod run;
mod selftest;
mod toolchain;
mod verify;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    Demo(demo::Demo),
    Run(run::Run),
    Doctor(doctor::Doctor),
    Selftest(selftest::Selftest),
    Toolchain(toolchain::Toolchain),
    Compile(compile::Compile),
    Inspect(inspect::Inspect),
    Launch(launch::Launch),
    Python(python::Python),
    Verify(verify::Verify),
    Bench(bench::Bench),
}

impl Command {
    pub fn execute(self) -> Result<()> {
        match self {
            Self::Demo(command) => command.execute(),
            Self::Run(command) => command.execute(),
            Self::Doctor(command) => command.execute(),
            Self::Selftest(command) => command.execute(),
            Self::Toolchain(command) => command.execute(),
            Self::Compile(command) => command.execute(),
            Self::Inspect(command) => command.execute(),
            Self::Launch(command) => command.execute(),
            Self::Python(command) => command.execute(),
            Self::Verify(command) => command.execute(),
            Self::Bench(command) => command.execute(),
        }
    }
}
