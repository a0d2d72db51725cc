//! What happens to any op once its files are open: launch it, time it, save its results.

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use anyhow::Result;
use ascend_aot::Stream;
use ascend_aot::testing::Operands;
use clap::Args;

use super::job::Job;
use crate::console;
use crate::session::{Session, SessionArgs};
use crate::statistics::median;
use crate::tensor_file::Outputs;

#[derive(Args)]
pub struct Runner {
    /// Use the textbook kernel, which takes fewer shapes, in place of the tuned one
    #[arg(long, global = true, display_order = 100)]
    pub baseline: bool,
    /// Time N more launches, and print {"median_ms": ...}
    ///
    /// This is the wall time of one launch and sync, with the data already on the device and the
    /// checker and profiler off.
    #[arg(long, global = true, value_name = "N", display_order = 100)]
    repeat: Option<NonZeroU32>,
    #[command(flatten)]
    session: SessionArgs,
}

impl Runner {
    /// Launches the job, and writes its results.
    pub fn run(&self, job: &Job, outputs: Outputs) -> Result<()> {
        let session = Session::open(&self.session, outputs)?;
        let call = job.stage(&session.stream)?;
        time(&call, &session.stream)?;

        let median = match self.repeat {
            None => None,
            // An op that works in place would change its results with each repeat.
            Some(repeats) if self.session.observer().is_some() || call.updates_an_input() => {
                let stream = self.session.open_unobserved()?.stream()?;
                let call = job.stage(&stream)?;
                // The first launch on a device also loads the kernel.
                time(&call, &stream)?;
                Some(median_time(&call, &stream, repeats)?)
            }
            Some(repeats) => Some(median_time(&call, &session.stream, repeats)?),
        };

        session.finish(job.results(&call, &session)?)?;
        median.map_or(Ok(()), |median| {
            console::result(format_args!(
                "{{\"median_ms\": {:.6}}}",
                median.as_secs_f64() * 1e3
            ))
        })
    }
}

fn time(call: &Operands, stream: &Stream) -> Result<Duration> {
    let start = Instant::now();
    call.launch(stream)?;
    stream.synchronize()?;
    Ok(start.elapsed())
}

fn median_time(call: &Operands, stream: &Stream, repeats: NonZeroU32) -> Result<Duration> {
    (0..repeats.get())
        .map(|_| time(call, stream))
        .collect::<Result<_>>()
        .map(median)
}
