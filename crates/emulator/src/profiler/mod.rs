//! Counts what launches do, and estimates how long they would take on a chip.
//!
//! A [`Launch`] observes the machine. It hands each event to a counter, whose figures are exact,
//! and to a recorder, which prices it and keeps it as a step. A timeline then plays the recorded
//! blocks on all of the chip's cores at once. `docs/profiler.md` describes the model.

mod byte_set;
mod chip;
mod cost;
mod counter;
mod groups;
mod launch;
mod links;
mod metrics;
mod profile;
mod recorder;
mod runs;
mod step;
mod summary;
#[cfg(test)]
mod tests;
mod timeline;
mod trace;

use ascend_aot_sys::Soc;

pub use groups::GroupProfile;
pub use launch::Launch;
pub use metrics::{ArgumentTraffic, Counts, Estimate, PipeTimes};
pub use profile::{LaunchProfile, Profile};

/// Gathers the profile of one device's launches.
pub struct Profiler {
    soc: Soc,
    traced: bool,
    profile: Profile,
}

impl Profiler {
    /// With `traced`, profiles also keep the timeline that [`Profile::write_trace`] writes.
    pub fn new(soc: Soc, traced: bool) -> Self {
        Self {
            soc,
            traced,
            profile: Profile::new(soc),
        }
    }

    /// The profile of the launches that have finished since the last call.
    pub fn take(&mut self) -> Profile {
        std::mem::replace(&mut self.profile, Profile::new(self.soc))
    }
}
