//! The `ascend-aot` command.
#![deny(unsafe_code)]

mod bundle_file;
#[expect(unsafe_code, reason = "they launch kernels and share memory")]
mod commands;
mod console;
mod device_args;
mod families;
mod session;
#[expect(unsafe_code, reason = "it calls libc")]
mod signals;
mod statistics;
mod table;
mod tensor_file;
mod upload;
mod usage;
mod verdict;
mod waivers;

use std::process::ExitCode;

use clap::Parser;

use commands::Command;

/// Triton kernels on Huawei Ascend NPUs, compiled ahead of time, with no Python at run time.
///
/// Without a card, kernels run on the built-in emulator.
#[derive(Parser)]
#[command(
    name = "ascend-aot",
    version,
    after_help = "\
Examples:
  ascend-aot demo
  ascend-aot run layer-norm --x x.npy --weight model.safetensors:norm.weight --out y.npy
  ascend-aot compile kernels.toml --out kernels.bundle
  ascend-aot launch kernels.bundle double --grid 4 X=x.npy N=4096 --save X=y.npy --check

Results go to stdout; notes and progress go to stderr.
Exit status: 0 done, 1 failed, 2 bad usage."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    signals::install();
    match Cli::parse().command.execute() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            console::error(&error);
            ExitCode::from(if usage::is_bad_usage(&error) { 2 } else { 1 })
        }
    }
}
