//! `ascend-aot run layer-norm`

use std::path::PathBuf;

use anyhow::{Context, Result};
use ascend_aot::{Stream, Tensor};
use clap::Args;

use super::operands::{open_optional, open_x, upload_optional};
use super::runner::Runner;
use crate::tensor_file::{Outputs, Slot, TensorFile};
use crate::upload::upload;
use crate::workload::{LayerNormCall, Real, with_float};

/// out = (x - mean) / sqrt(variance + eps) * weight + bias, over the last axis
#[derive(Args)]
#[command(after_help = "\
Examples:
  ascend-aot run layer-norm --x x.npy --out y.npy
  ascend-aot run layer-norm --x x.npy --weight model.safetensors:norm.weight \\
      --bias model.safetensors:norm.bias --eps 1e-12 --out y.npy --mean mean.npy")]
pub struct LayerNorm {
    /// The input, [..., N]
    #[arg(long, value_name = "F")]
    x: PathBuf,
    /// [N]
    #[arg(long, value_name = "F")]
    weight: Option<PathBuf>,
    /// [N]
    #[arg(long, value_name = "F")]
    bias: Option<PathBuf>,
    /// Added to the variance
    #[arg(long, value_name = "E", default_value = "1e-5", value_parser = parse_eps, allow_hyphen_values = true)]
    eps: f32,
    /// Where to write the result
    #[arg(long, value_name = "F")]
    out: PathBuf,
    /// Where to write each row's mean, as an f32 vector
    #[arg(long, value_name = "F")]
    mean: Option<PathBuf>,
    /// Where to write each row's 1 / sqrt(variance + eps), as an f32 vector
    #[arg(long, value_name = "F")]
    rstd: Option<PathBuf>,
}

fn parse_eps(text: &str) -> Result<f32, &'static str> {
    let eps = text
        .parse()
        .ok()
        .filter(|eps: &f32| eps.is_finite() && *eps >= 0.0);
    eps.ok_or("expected a finite number that is not negative, such as 1e-5")
}

struct Job {
    x: TensorFile,
    weight: Option<TensorFile>,
    bias: Option<TensorFile>,
    eps: f32,
    out: Slot,
    mean: Option<Slot>,
    rstd: Option<Slot>,
}

impl LayerNorm {
    pub fn execute(self, runner: &Runner) -> Result<()> {
        let mut outputs = Outputs::default();
        let out = outputs.tensor("--out", "out", &self.out)?;
        let mean = self
            .mean
            .map(|path| outputs.tensor("--mean", "mean", &path))
            .transpose()?;
        let rstd = self
            .rstd
            .map(|path| outputs.tensor("--rstd", "rstd", &path))
            .transpose()?;
        let (x, float_type) = open_x(&self.x)?;
        let weight = open_optional("--weight", &self.weight, float_type)?;
        let bias = open_optional("--bias", &self.bias, float_type)?;
        let job = Job {
            x,
            weight,
            bias,
            eps: self.eps,
            out,
            mean,
            rstd,
        };
        with_float!(float_type, T => job.run::<T>(runner, outputs))
    }
}

impl Job {
    fn run<T: Real>(&self, runner: &Runner, outputs: Outputs) -> Result<()> {
        let stage = |stream: &Stream| self.stage::<T>(stream, runner.baseline);
        runner.run(outputs, stage, |call, session| {
            let mut saved = vec![session.save(self.out, &call.out)];
            let statistics = [
                self.mean.zip(call.mean.as_ref()),
                self.rstd.zip(call.rstd.as_ref()),
            ];
            saved.extend(
                statistics
                    .into_iter()
                    .flatten()
                    .map(|(slot, tensor)| session.save(slot, tensor)),
            );
            saved
        })
    }

    /// The baseline kernel has no optional operands, so it is given neutral ones.
    fn stage<T: Real>(&self, stream: &Stream, baseline: bool) -> Result<LayerNormCall<T>> {
        let x = upload(stream, &self.x)?;
        let affine = |file: &Option<TensorFile>, neutral: f32| -> Result<Option<Tensor<T>>> {
            if file.is_none() && baseline {
                // An `x` without rows can state any width, however small its file is.
                let mut values = Vec::new();
                values.try_reserve_exact(x.columns()).with_context(|| {
                    format!(
                        "--x: not enough memory for rows of {} elements",
                        x.columns()
                    )
                })?;
                values.resize(x.columns(), T::from_f32(neutral));
                return Ok(Some(stream.upload_slice(&values, &[x.columns()])?));
            }
            upload_optional(stream, file)
        };
        let statistic = |slot: Option<Slot>| {
            (slot.is_some() || baseline)
                .then(|| stream.empty(&[x.rows()]))
                .transpose()
        };
        Ok(LayerNormCall {
            weight: affine(&self.weight, 1.0)?,
            bias: affine(&self.bias, 0.0)?,
            eps: self.eps,
            baseline,
            out: stream.empty(x.shape())?,
            mean: statistic(self.mean)?,
            rstd: statistic(self.rstd)?,
            x,
        })
    }
}
