//! What happens to any op once its files are open: launch it, time it, save its results.

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use anyhow::Result;
use ascend_aot::Stream;
use clap::Args;

use crate::console;
use crate::session::{Session, SessionArgs};
use crate::statistics::median;
use crate::tensor_file::{Outputs, Saved};
use crate::workload::Call;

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
    /// Launches the call that `stage` puts on a device, and writes what `save` takes from it.
    pub fn run<C: Call>(
        &self,
        outputs: Outputs,
        stage: impl Fn(&Stream) -> Result<C>,
        save: impl for<'a> FnOnce(&'a C, &'a Session) -> Vec<Saved<'a>>,
    ) -> Result<()> {
        let session = Session::open(&self.session, outputs)?;
        let mut call = stage(&session.stream)?;
        time(&mut call, &session.stream)?;

        let median = match self.repeat {
            None => None,
            Some(repeats) if self.session.observer().is_some() => {
                let stream = self.session.open_unobserved()?.stream()?;
                let mut call = stage(&stream)?;
                // The first launch on a device also loads the kernel.
                time(&mut call, &stream)?;
                Some(median_time(&mut call, &stream, repeats)?)
            }
            Some(repeats) => Some(median_time(&mut call, &session.stream, repeats)?),
        };

        session.finish(save(&call, &session))?;
        median.map_or(Ok(()), |median| {
            console::result(format_args!(
                "{{\"median_ms\": {:.6}}}",
                median.as_secs_f64() * 1e3
            ))
        })
    }
}

fn time(call: &mut dyn Call, stream: &Stream) -> Result<Duration> {
    let start = Instant::now();
    call.launch(stream)?;
    stream.synchronize()?;
    Ok(start.elapsed())
}

fn median_time(call: &mut dyn Call, stream: &Stream, repeats: NonZeroU32) -> Result<Duration> {
    (0..repeats.get())
        .map(|_| time(call, stream))
        .collect::<Result<_>>()
        .map(median)
}
