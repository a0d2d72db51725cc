//! `ascend-aot run`

mod layer_norm;
mod matmul;
mod operands;
mod reorder;
mod runner;

use anyhow::Result;
use clap::{Args, Subcommand};

use runner::Runner;

/// Run one of the built-in ops on tensors from files
///
/// F is a.npy, a.safetensors holding one tensor, or a.safetensors:NAME. An output's extension
/// chooses its format. The op computes in the type of --x: f16, bf16 or f32.
#[derive(Args)]
#[command(after_help = "\
Examples:
  ascend-aot run layer-norm --x x.npy --weight model.safetensors:norm.weight --out y.npy
  ascend-aot run matmul-bias --x x.npy --y w.npy --transpose-y --out y.npy --repeat 20
  ascend-aot run token-reorder --x x.npy --indices order.npy --out y.npy --profile profile.json")]
pub struct Run {
    #[command(subcommand)]
    op: Op,
    #[command(flatten)]
    runner: Runner,
}

#[derive(Subcommand)]
enum Op {
    LayerNorm(layer_norm::LayerNorm),
    MatmulBias(matmul::MatmulBias),
    TokenReorder(reorder::TokenReorder),
}

impl Run {
    pub fn execute(self) -> Result<()> {
        match self.op {
            Op::LayerNorm(op) => op.execute(&self.runner),
            Op::MatmulBias(op) => op.execute(&self.runner),
            Op::TokenReorder(op) => op.execute(&self.runner),
        }
    }
}
