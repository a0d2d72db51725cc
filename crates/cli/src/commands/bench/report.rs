//! The benchmark's results, as a table or as JSON.

use std::fmt;

use anyhow::Result;
use ascend_aot::testing::Trial;
use ascend_aot::{Device, Stream};
use serde::Serialize;

use super::published::{self, Published};
use crate::table::Table;

/// What one kind of device can tell about one kernel's run.
pub trait Figures: Serialize + Sized {
    /// Where the times come from, in a word and in full.
    const LABEL: &str;
    const NOTE: &str;
    /// The headings of [`cells`](Self::cells).
    const HEADINGS: &[&str];

    fn take(trial: &Trial, stream: &Stream) -> Result<Self>;
    fn microseconds(&self) -> f64;
    fn cells(&self) -> Vec<String>;
}

#[derive(Serialize)]
pub struct Report<F> {
    version: &'static str,
    device: String,
    soc: String,
    times: &'static str,
    note: &'static str,
    results: Vec<Row<F>>,
}

#[derive(Serialize)]
struct Row<F> {
    op: &'static str,
    shape: String,
    dtype: String,
    kernel: String,
    tuned: F,
    /// `None` where the shape is outside the baseline's reach.
    baseline: Option<F>,
    speedup: Option<f64>,
    /// What someone else measured for the same work on this chip.
    published: Option<Published>,
}

impl<F: Figures> Report<F> {
    pub fn new(device: &Device) -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION"),
            device: device.to_string(),
            soc: device.soc().to_owned(),
            times: F::LABEL,
            note: F::NOTE,
            results: Vec::new(),
        }
    }

    /// Runs the trial on the tuned kernel and on the baseline.
    pub fn add(&mut self, trial: &Trial, stream: &Stream) -> Result<()> {
        let tuned = F::take(trial, stream)?;
        let baseline = trial.on_baseline(stream.device());
        let baseline = baseline.map(|trial| F::take(&trial, stream)).transpose()?;
        let kernels: Vec<_> = trial
            .kernels(stream.device())?
            .iter()
            .map(ToString::to_string)
            .collect();
        self.results.push(Row {
            op: trial.op().name,
            shape: trial.label(),
            dtype: trial.type_name(),
            kernel: kernels.join(" "),
            speedup: baseline
                .as_ref()
                .map(|baseline| baseline.microseconds() / tuned.microseconds()),
            published: published::find(
                &self.soc,
                [trial.op().name, &trial.label(), &trial.type_name()],
            ),
            tuned,
            baseline,
        });
        Ok(())
    }
}

impl<F: Figures> fmt::Display for Report<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headings = [
            "op",
            "shape",
            "type",
            ">tuned us",
            ">baseline us",
            ">speedup",
        ];
        let mut table = Table::new(&[&headings, F::HEADINGS].concat());
        for row in &self.results {
            let cells = [
                row.op.to_owned(),
                row.shape.clone(),
                row.dtype.clone(),
                format!("{:.1}", row.tuned.microseconds()),
                or_dash(
                    row.baseline
                        .as_ref()
                        .map(|baseline| format!("{:.1}", baseline.microseconds())),
                ),
                or_dash(row.speedup.map(|speedup| format!("{speedup:.2}x"))),
            ];
            table.row(cells.into_iter().chain(row.tuned.cells()));
        }
        write!(f, "{}\n{}\n\n{table}", self.device, self.note)?;
        for row in &self.results {
            if let Some(Published { us, source }) = row.published {
                let (ours, label) = (row.tuned.microseconds(), self.times);
                write!(
                    f,
                    "\n{} {} {}: {ours:.1} us {label} here; ",
                    row.op, row.shape, row.dtype
                )?;
                write!(f, "{us:.1} us published, measured on a card ({source})")?;
            }
        }
        Ok(())
    }
}

pub fn or_dash(cell: Option<String>) -> String {
    cell.unwrap_or_else(|| "-".into())
}
