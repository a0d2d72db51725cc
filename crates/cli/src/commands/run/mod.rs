//! `ascend-aot run`

mod arguments;
mod job;
mod runner;

use anyhow::Result;
use clap::Args;

use arguments::Arguments;
use job::Job;
use runner::Runner;

/// Run one of the built-in ops on tensors from files
///
/// F is a.npy, a.safetensors holding one tensor, or a.safetensors:NAME. An output's extension
/// chooses its format. The op computes in the type of its first input: f16, bf16 or f32.
#[derive(Args)]
#[command(after_help = "\
Examples:
  ascend-aot run layer-norm --x x.npy --weight model.safetensors:norm.weight --out y.npy
  ascend-aot run matmul-bias --x x.npy --y w.npy --transpose-y --out y.npy --repeat 20
  ascend-aot run token-reorder --x x.npy --indices order.npy --out y.npy --profile profile.json")]
pub struct Run {
    #[command(subcommand)]
    op: Arguments,
    #[command(flatten)]
    runner: Runner,
}

impl Run {
    pub fn execute(self) -> Result<()> {
        let (job, outputs) = Job::open(&self.op, self.runner.baseline)?;
        self.runner.run(&job, outputs)
    }
}
