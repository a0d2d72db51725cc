//! `ascend-aot run matmul-bias`

use std::path::PathBuf;

use anyhow::Result;
use ascend_aot::Stream;
use clap::Args;

use super::operands::{open, open_optional, open_x, upload_optional};
use super::runner::Runner;
use crate::tensor_file::Outputs;
use crate::upload::upload;
use crate::workload::{MatmulCall, with_float};

/// out = x @ y + bias, accumulated in f32
#[derive(Args)]
#[command(after_help = "\
Examples:
  ascend-aot run matmul-bias --x a.npy --y b.npy --out c.npy
  ascend-aot run matmul-bias --x x.npy --y model.safetensors:fc.weight --transpose-y \\
      --bias model.safetensors:fc.bias --out y.safetensors")]
pub struct MatmulBias {
    /// The input, [M, K]
    #[arg(long, value_name = "F")]
    x: PathBuf,
    /// The weights, [K, N]
    #[arg(long, value_name = "F")]
    y: PathBuf,
    /// The weights are stored [N, K], as in torch.nn.Linear
    #[arg(long)]
    transpose_y: bool,
    /// [N] or [M, N]
    #[arg(long, value_name = "F")]
    bias: Option<PathBuf>,
    /// Where to write the result, [M, N]
    #[arg(long, value_name = "F")]
    out: PathBuf,
}

impl MatmulBias {
    pub fn execute(self, runner: &Runner) -> Result<()> {
        let mut outputs = Outputs::default();
        let out = outputs.tensor("--out", "out", &self.out)?;
        let (x, float_type) = open_x(&self.x)?;
        let y = open("--y", &self.y, float_type)?;
        let bias = open_optional("--bias", &self.bias, float_type)?;
        let (transpose_y, baseline) = (self.transpose_y, runner.baseline);

        with_float!(float_type, T => {
            let stage = |stream: &Stream| {
                let (x, y) = (upload::<T>(stream, &x)?, upload(stream, &y)?);
                let bias = upload_optional(stream, &bias)?;
                let n = if transpose_y { y.rows() } else { y.columns() };
                let out = stream.empty(&[x.rows(), n])?;
                Ok(MatmulCall { x, y, transpose_y, bias, baseline, out })
            };
            runner.run(outputs, stage, |call, session| vec![session.save(out, &call.out)])
        })
    }
}
