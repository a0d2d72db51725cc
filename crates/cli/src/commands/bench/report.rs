//! The benchmark's results, as a table or as JSON.

use std::fmt;

use anyhow::Result;
use ascend_aot::{Device, Stream};
use serde::Serialize;

use crate::table::Table;
use crate::workload::Case;

/// What one kind of device can tell about one kernel's run.
pub trait Figures: Serialize + Sized {
    /// Where the times come from, in a word and in full.
    const LABEL: &str;
    const NOTE: &str;
    /// The headings of [`cells`](Self::cells).
    const HEADINGS: &[&str];

    fn take(case: Case, stream: &Stream) -> Result<Self>;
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

    /// Runs the case on the tuned kernel and on the baseline.
    pub fn add(&mut self, case: Case, stream: &Stream) -> Result<()> {
        let tuned = F::take(case, stream)?;
        let baseline = case
            .on_baseline(stream.cores())
            .map(|case| F::take(case, stream))
            .transpose()?;
        self.results.push(Row {
            op: case.op.name(),
            shape: case.op.shape(),
            dtype: case.float_type.to_string(),
            kernel: case.kernel(stream.cores())?.to_string(),
            speedup: baseline
                .as_ref()
                .map(|baseline| baseline.microseconds() / tuned.microseconds()),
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
        write!(f, "{}\n{}\n\n{table}", self.device, self.note)
    }
}

pub fn or_dash(cell: Option<String>) -> String {
    cell.unwrap_or_else(|| "-".into())
}
