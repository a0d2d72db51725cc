//! `ascend-aot run token-reorder`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use ascend_aot::Stream;
use ascend_aot::ops::Indices;
use clap::Args;

use super::operands::open_x;
use super::runner::Runner;
use crate::tensor_file::{Outputs, TensorFile};
use crate::upload::upload;
use crate::workload::{ReorderCall, RowChoice, with_float};

/// out[j] = x[indices[j]], bit for bit
///
/// An index outside x fails before anything is launched.
#[derive(Args)]
#[command(after_help = "\
Examples:
  ascend-aot run token-reorder --x tokens.npy --indices order.npy --out sorted.npy")]
pub struct TokenReorder {
    /// The input, [S, D]
    #[arg(long, value_name = "F")]
    x: PathBuf,
    /// The rows to take: a vector of any integer type
    #[arg(long, value_name = "F")]
    indices: PathBuf,
    /// Where to write the result, with a row for each index
    #[arg(long, value_name = "F")]
    out: PathBuf,
}

impl TokenReorder {
    pub fn execute(self, runner: &Runner) -> Result<()> {
        let mut outputs = Outputs::default();
        let out = outputs.tensor("--out", "out", &self.out)?;
        let (x, float_type) = open_x(&self.x)?;
        let file = TensorFile::open("--indices", &self.indices)?;
        let indices = file.read::<i64>()?;
        ensure!(
            x.shape().len() == 2,
            "--x must be a matrix, but has the shape {:?}",
            x.shape()
        );
        ensure!(
            file.shape().len() == 1,
            "--indices must be a vector, but has the shape {:?}",
            file.shape()
        );

        with_float!(float_type, T => {
            let stage = |stream: &Stream| {
                let rows = RowChoice::Checked(Indices::new(stream, &indices, x.shape()[0])?);
                let x = upload::<T>(stream, &x)?;
                let out = stream.empty(&[indices.len(), x.columns()])?;
                Ok(ReorderCall { x, rows, baseline: runner.baseline, out })
            };
            runner.run(outputs, stage, |call, session| vec![session.save(out, &call.out)])
        })
    }
}
