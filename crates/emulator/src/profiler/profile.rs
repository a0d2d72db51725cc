//! The result of profiling, and its JSON form.

use std::io::{self, BufWriter, Write};

use ascend_aot_sys::Soc;
use serde::Serialize;

use super::groups::{GroupProfile, Places};
use super::metrics::{ArgumentTraffic, Counts, Estimate};
use super::trace::Trace;
use crate::label;

/// How many launches a profile lists one by one, so that a long run does not fill memory.
const LISTED_LAUNCHES: usize = 4096;

/// Exact counts and estimated times of a series of launches on the emulator.
///
/// It displays as a summary of a few lines.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Profile {
    /// The name of the emulated chip.
    pub soc: &'static str,
    /// The number of launches.
    pub launches: u64,
    /// The totals over all launches.
    pub counts: Counts,
    /// The totals over all launches.
    pub estimate: Estimate,
    /// The first 4096 launches, in the order in which they ran.
    pub per_launch: Vec<LaunchProfile>,
    /// Every launch and collective, summed by label and kernel, in the order of first use.
    pub groups: Vec<GroupProfile>,
    places: Places,
    pub(super) trace: Trace,
}

/// Exact counts and estimated times of one launch.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LaunchProfile {
    /// The kernel's symbol.
    pub kernel: String,
    /// What it did.
    pub counts: Counts,
    /// How long that would take.
    pub estimate: Estimate,
    /// The traffic through each pointer that it used, in the order of its parameters.
    pub arguments: Vec<ArgumentTraffic>,
}

impl Profile {
    pub(super) fn new(soc: Soc) -> Self {
        Self {
            soc: soc.name(),
            launches: 0,
            counts: Counts::default(),
            estimate: Estimate::default(),
            per_launch: Vec::new(),
            groups: Vec::new(),
            places: Places::default(),
            trace: Trace::default(),
        }
    }

    pub(super) fn add(&mut self, launch: LaunchProfile, label: &label::Text) {
        self.launches += 1;
        self.add_group(GroupProfile::of_one(
            &launch.kernel,
            label,
            launch.counts.clone(),
            launch.estimate.clone(),
        ));
        if self.per_launch.len() < LISTED_LAUNCHES {
            self.per_launch.push(launch);
        }
    }

    pub(super) fn add_group(&mut self, group: GroupProfile) {
        self.counts.add(&group.counts);
        self.estimate.add(&group.estimate);
        self.places.add(&mut self.groups, group);
    }

    /// Two devices' profiles as one, with the trace of the first that launched anything.
    pub(crate) fn and(mut self, other: Self) -> Self {
        if self.launches == 0 {
            self.trace = other.trace;
        }
        self.launches += other.launches;
        other
            .groups
            .into_iter()
            .for_each(|group| self.add_group(group));
        self.per_launch.extend(other.per_launch);
        self.per_launch.truncate(LISTED_LAUNCHES);
        self
    }

    /// Writes the profile as a JSON object: the totals, and the same keys for each entry of `groups`
    /// and of `per_launch`.
    ///
    /// # Errors
    /// Those of `out`.
    pub fn write_json(&self, out: impl Write) -> io::Result<()> {
        let json = ProfileJson {
            soc: self.soc,
            note: "Counts are exact. Times are a model's estimates, not measurements.",
            launches: self.launches,
            totals: Figures::new(&self.counts, &self.estimate),
            groups: self.groups.iter().map(GroupJson::new).collect(),
            per_launch: self.per_launch.iter().map(LaunchJson::new).collect(),
        };
        let mut out = BufWriter::new(out);
        serde_json::to_writer_pretty(&mut out, &json)?;
        writeln!(out)?;
        out.flush()
    }

    /// Writes the estimated timeline as Chrome trace JSON, which Perfetto opens. It has no slices
    /// unless the device was opened with tracing on.
    ///
    /// # Errors
    /// Those of `out`.
    pub fn write_trace(&self, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        self.trace.write(self.soc, &mut out)?;
        out.flush()
    }
}

#[derive(Serialize)]
struct ProfileJson<'a> {
    soc: &'a str,
    note: &'a str,
    launches: u64,
    #[serde(flatten)]
    totals: Figures<'a>,
    groups: Vec<GroupJson<'a>>,
    per_launch: Vec<LaunchJson<'a>>,
}

#[derive(Serialize)]
struct GroupJson<'a> {
    label: Option<&'a str>,
    kernel: &'a str,
    variant: Option<&'a str>,
    launches: u64,
    #[serde(flatten)]
    figures: Figures<'a>,
}

impl<'a> GroupJson<'a> {
    fn new(group: &'a GroupProfile) -> Self {
        Self {
            label: group.label.as_deref(),
            kernel: &group.kernel,
            variant: group.variant.as_deref(),
            launches: group.launches,
            figures: Figures::new(&group.counts, &group.estimate),
        }
    }
}

#[derive(Serialize)]
struct LaunchJson<'a> {
    kernel: &'a str,
    #[serde(flatten)]
    figures: Figures<'a>,
    arguments: &'a [ArgumentTraffic],
}

impl<'a> LaunchJson<'a> {
    fn new(launch: &'a LaunchProfile) -> Self {
        let figures = Figures::new(&launch.counts, &launch.estimate);
        Self {
            kernel: &launch.kernel,
            figures,
            arguments: &launch.arguments,
        }
    }
}

/// Stored and derived figures side by side. A ratio that is not finite becomes `null`.
#[derive(Serialize)]
struct Figures<'a> {
    #[serde(flatten)]
    counts: &'a Counts,
    traffic_over_floor: f64,
    #[serde(flatten)]
    estimate: &'a Estimate,
    time_over_floor: f64,
    cube_utilization: f64,
    bottleneck: &'a str,
}

impl<'a> Figures<'a> {
    fn new(counts: &'a Counts, estimate: &'a Estimate) -> Self {
        Self {
            counts,
            traffic_over_floor: counts.traffic_over_floor(),
            estimate,
            time_over_floor: estimate.time_over_floor(),
            cube_utilization: estimate.cube_utilization(),
            bottleneck: estimate.bottleneck(),
        }
    }
}
