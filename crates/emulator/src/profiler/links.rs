//! A collective's time, from published link speeds alone. It is uncalibrated.

use ascend_aot_sys::Family;

use super::Profiler;
use super::groups::GroupProfile;
use super::metrics::{Counts, Estimate};
use crate::label;

/// Bytes a microsecond in one direction. An A2 card has a link of 56 GB/s, both ways together, to
/// each other card. A pair of A3 devices has 784 GB/s for all its peers.
const A2_LINK: f64 = 28e3;
const A3_DEVICE: f64 = 196e3;

/// No latency is published, so this is only that of an empty launch.
const START_US: f64 = 2.0;

impl Profiler {
    /// Counts one rank's share of a collective.
    pub fn add_collective(
        &mut self,
        name: &str,
        label: &label::Text,
        bytes_per_peer: u64,
        peers: usize,
    ) {
        let link_bytes = bytes_per_peer * peers as u64;
        let transfer_us = match self.soc.family() {
            Family::A2 => bytes_per_peer.min(link_bytes) as f64 / A2_LINK,
            _ => link_bytes as f64 / A3_DEVICE,
        };
        let counts = Counts {
            link_bytes,
            ..Counts::default()
        };
        let estimated_us = START_US + transfer_us;
        let estimate = Estimate {
            estimated_us,
            warm_us: estimated_us,
            ..Estimate::default()
        };
        self.profile
            .add_group(GroupProfile::of_one(name, label, counts, estimate));
    }
}
