//! The timeline in Chrome's trace format: a process for each core, and a thread for each pipe.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::Arc;

use serde::Serialize;
use serde_json::json;

use crate::machine::Pipe;

use super::metrics::PIPE_NAMES;

/// With these limits a trace stays near 30 MB, and one long launch leaves room for others.
const SLICES: usize = 200_000;
const SLICES_PER_LAUNCH: usize = 60_000;

#[derive(Clone, Debug, Default)]
pub struct Trace {
    slices: Vec<Slice>,
    /// Slices were left out.
    pub cut: bool,
}

#[derive(Clone, Debug)]
pub struct Slice {
    pub track: Track,
    pub start_us: f64,
    pub end_us: f64,
    pub label: Arc<Label>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Track {
    Launches,
    Blocks(ChipCore),
    Pipe(ChipCore, Pipe),
}

/// One of the chip's cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChipCore {
    Cube(usize),
    Vector(usize),
}

#[derive(Debug, Default, Serialize)]
pub struct Label {
    #[serde(skip)]
    pub name: String,
    /// The Python file and line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Bytes of global memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
}

impl Label {
    pub fn named(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }
}

/// A "complete" event of the format.
#[derive(Serialize)]
struct SliceJson<'a> {
    ph: &'a str,
    name: &'a str,
    pid: usize,
    tid: usize,
    ts: f64,
    dur: f64,
    args: &'a Label,
}

impl Trace {
    /// How many slices the next launch may add, besides its own on [`Track::Launches`].
    pub fn room(&self) -> usize {
        SLICES
            .saturating_sub(self.slices.len() + 1)
            .min(SLICES_PER_LAUNCH)
    }

    pub fn push(&mut self, slice: Slice) {
        if self.slices.len() < SLICES {
            self.slices.push(slice);
        } else {
            self.cut = true;
        }
    }

    pub fn write(&self, soc: &str, out: &mut impl Write) -> io::Result<()> {
        let about =
            json!({ "soc": soc, "times": "estimated, not measured", "complete": !self.cut });
        write!(
            out,
            r#"{{"displayTimeUnit":"ns","otherData":{about},"traceEvents":["#
        )?;
        let mut separator = "\n";
        let mut next_event = |out: &mut dyn Write| {
            out.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())
        };
        let tracks: BTreeSet<_> = self.slices.iter().map(|slice| slice.track).collect();
        for track in tracks {
            let ((pid, tid), (process, thread)) = (track.ids(), track.names(soc));
            let kinds = [("process_name", process.as_str()), ("thread_name", thread)];
            for (kind, name) in kinds {
                next_event(out)?;
                let args = json!({ "name": name });
                write!(
                    out,
                    "{}",
                    json!({ "ph": "M", "name": kind, "pid": pid, "tid": tid, "args": args })
                )?;
            }
        }
        for slice in &self.slices {
            let (pid, tid) = slice.track.ids();
            // Viewers count in nanoseconds. Rounding both ends keeps neighbours from overlapping.
            let [start, end] = [slice.start_us, slice.end_us].map(|us| (us * 1e3).round());
            if start == end {
                continue;
            }
            let (ts, dur, args) = (start / 1e3, (end - start) / 1e3, &*slice.label);
            next_event(out)?;
            serde_json::to_writer(
                &mut *out,
                &SliceJson {
                    ph: "X",
                    name: &args.name,
                    pid,
                    tid,
                    ts,
                    dur,
                    args,
                },
            )?;
        }
        writeln!(out, "\n]}}")
    }
}

impl Track {
    /// The process and thread. Viewers sort by them, and want no thread in two processes.
    fn ids(self) -> (usize, usize) {
        let process = |core| match core {
            ChipCore::Cube(index) => 1000 + 10 * index,
            ChipCore::Vector(index) => 2000 + 10 * index,
        };
        match self {
            Self::Launches => (1, 1),
            Self::Blocks(core) => (process(core), process(core)),
            Self::Pipe(core, pipe) => (process(core), process(core) + 1 + pipe as usize),
        }
    }

    fn names(self, soc: &str) -> (String, &'static str) {
        let process = |core| match core {
            ChipCore::Cube(index) => format!("cube core {index}"),
            ChipCore::Vector(index) => format!("vector core {index}"),
        };
        match self {
            Self::Launches => (format!("{soc} (estimated)"), "launches"),
            Self::Blocks(core) => (process(core), "blocks"),
            Self::Pipe(core, pipe) => (process(core), PIPE_NAMES[pipe as usize]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slice(name: &str) -> Slice {
        let label = Label {
            name: name.into(),
            source: Some(name.into()),
            bytes: None,
        }
        .into();
        Slice {
            track: Track::Launches,
            start_us: 0.0,
            end_us: 1.0,
            label,
        }
    }

    #[test]
    fn names_stay_text() {
        let (name, mut trace, mut text) = ("\"}],\\\n核", Trace::default(), Vec::new());
        trace.push(slice(name));
        trace.write("chip", &mut text).unwrap();
        let json: serde_json::Value = serde_json::from_slice(&text).unwrap();
        assert_eq!(json["traceEvents"][2]["name"], name);
        assert_eq!(json["traceEvents"][2]["args"]["source"], name);
    }

    #[test]
    fn a_full_trace_takes_no_more_and_says_so() {
        let (mut trace, slice) = (Trace::default(), slice("kernel"));
        (0..SLICES).for_each(|_| trace.push(slice.clone()));
        assert_eq!((trace.room(), trace.cut), (0, false));
        trace.push(slice);
        assert_eq!((trace.slices.len(), trace.cut), (SLICES, true));
    }
}
