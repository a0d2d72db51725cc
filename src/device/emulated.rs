//! What only an emulated device can tell.

use ascend_aot_emulator::{Emulator, Profile};

use super::handle::Device;
use crate::error::{Error, Result};

impl Device {
    /// Takes the counts and estimates of the launches that have run since the last call. Wait for
    /// the streams first, since the emulator runs work only when something waits for it.
    ///
    /// # Errors
    ///
    /// Unless this is an emulator that was opened with
    /// [`profile(true)`](crate::DeviceOptions::profile).
    pub fn take_profile(&self) -> Result<Profile> {
        let profiler = self.emulator_control().filter(|_| self.settings().profiles);
        let take = |emulator: &Emulator| {
            let mut profile = emulator.take_profile_of(self.session().index().cast_unsigned());
            for group in &mut profile.groups {
                group.variant = self.variant_of(&group.kernel);
            }
            profile
        };
        profiler.map(take).ok_or_else(|| {
            Error::unsupported(
                format_args!("{self} keeps no profile"),
                "open the emulator with `Device::options().profile(true)`",
            )
        })
    }

    /// The emulator's call log, held streams and planted faults, for tests.
    pub fn emulator_control(&self) -> Option<&Emulator> {
        self.settings().emulator.as_ref()
    }
}
