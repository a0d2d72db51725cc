//! Opening a device.

use ascend_aot_bundle::ImageKind;
use ascend_aot_sys::{Acl, Soc};

use super::choice::DeviceChoice;
use super::handle::{Device, Settings};
use crate::driver::{Session, switch_from_env, sync_launches_from_env};
use crate::error::Result;

impl Device {
    /// Opens the device that `ASCEND_AOT_DEVICE` names. By default that is card 0 if the machine
    /// has a card, and otherwise the emulator.
    ///
    /// # Errors
    ///
    /// As for [`DeviceOptions::open`].
    pub fn auto() -> Result<Self> {
        Self::options().open()
    }

    /// Opens a card.
    ///
    /// # Errors
    ///
    /// As for [`DeviceOptions::open`].
    pub fn npu(index: u32) -> Result<Self> {
        Self::options().choice(DeviceChoice::Npu(index)).open()
    }

    /// Opens a new emulated `Ascend910B4`, which shares nothing with any other.
    ///
    /// # Errors
    ///
    /// If the `emulator` feature is off.
    pub fn emulator() -> Result<Self> {
        Self::options().choice(DeviceChoice::Emulator).open()
    }

    /// Starts choosing how to open a device.
    pub fn options() -> DeviceOptions {
        DeviceOptions::default()
    }
}

/// How to open a [`Device`].
///
/// A card ignores the emulator's settings, so one test serves both:
///
/// ```
/// let device = ascend_aot::Device::options().check(true).open()?;
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DeviceOptions {
    choice: Option<DeviceChoice>,
    sync_launches: Option<bool>,
    soc: Option<String>,
    check: bool,
    waivers: Vec<String>,
    profile: bool,
    trace: bool,
    budget: Option<u64>,
    stop_on_nan: Option<bool>,
}

impl DeviceOptions {
    /// Which device to open, whatever `ASCEND_AOT_DEVICE` says.
    pub fn choice(mut self, choice: DeviceChoice) -> Self {
        self.choice = Some(choice);
        self
    }

    /// Whether to wait after every launch outside a capture, so that a fault names the one kernel
    /// that caused it. The default is `ASCEND_AOT_SYNC_LAUNCHES`, which is 0 or 1.
    pub fn sync_launches(mut self, on: bool) -> Self {
        self.sync_launches = Some(on);
        self
    }

    /// The chip to emulate. The default is `Ascend910B4`.
    pub fn soc(mut self, name: &str) -> Self {
        self.soc = Some(name.to_owned());
        self
    }

    /// Whether the emulator looks for accesses out of bounds, uninitialised results, races and
    /// deadlocks. A finding fails the next wait with [`Error::Fault`](crate::Error::Fault).
    pub fn check(mut self, on: bool) -> Self {
        self.check = on;
        self
    }

    /// Has the checker pass over findings: those of a kind, such as `equal-stores`, or of a kind at
    /// a line, such as `race@softmax.py:16`. Each call adds one waiver.
    pub fn waive(mut self, waiver: &str) -> Self {
        self.waivers.push(waiver.to_owned());
        self
    }

    /// Whether the emulator counts and estimates each launch, for `Device::take_profile`.
    pub fn profile(mut self, on: bool) -> Self {
        self.profile = on;
        self
    }

    /// Whether the emulator profiles, and also keeps each pipe's timeline for a trace file.
    pub fn trace(mut self, on: bool) -> Self {
        self.trace = on;
        self
    }

    /// The steps that one core may take in one block before the emulator stops it as endless.
    pub fn budget(mut self, steps: u64) -> Self {
        self.budget = Some(steps);
        self
    }

    /// Fails the first launch that makes a NaN or an infinity from finite inputs, and names the
    /// kernel, the argument and the element. The default is `ASCEND_AOT_STOP_ON_NAN`.
    ///
    /// It is slow. The emulator also names the Python line. On a card it waits and copies around
    /// each launch, and sees none in a graph. It reads each input to the end of its tensor, so a
    /// NaN in a part that was never written hides that launch.
    pub fn stop_on_nan(mut self, on: bool) -> Self {
        self.stop_on_nan = Some(on);
        self
    }

    /// Opens the device.
    ///
    /// # Errors
    ///
    /// If a setting or an environment variable is not valid, CANN cannot be loaded, there is no
    /// such card, its chip is not an A2 or A3, or the emulator is wanted and its feature is off.
    pub fn open(&self) -> Result<Device> {
        Ok(self.open_cards(1)?.swap_remove(0))
    }

    /// Opens `count` cards, from the chosen one on, or as many cards of one emulator.
    ///
    /// # Errors
    ///
    /// If `count` is not from 1 to 64, or as for [`open`](Self::open).
    pub fn open_cards(&self, count: usize) -> Result<Vec<Device>> {
        if !(1..=64).contains(&count) {
            return Err(crate::Error::invalid("count", "from 1 to 64", count));
        }
        let soc = self.soc.as_deref().map(str::parse::<Soc>).transpose()?;
        let choice = self.choice.map_or_else(DeviceChoice::from_env, Ok)?;
        let Some(first) = choice.card() else {
            return self.open_emulator(choice, soc.unwrap_or_default(), count as u32);
        };
        let open = |offset| {
            let looks_for_nan = self.stops_on_nan()?;
            let settings = Settings {
                looks_for_nan,
                // The search runs to a block's end, where a cached one has stale bytes.
                exact_allocations: looks_for_nan,
                ..self.settings()?
            };
            let session =
                Session::open(Acl::find()?, first.saturating_add(offset), ImageKind::Npu)?;
            Ok(Device::new(session, settings))
        };
        (0..count as u32).map(open).collect()
    }

    fn stops_on_nan(&self) -> Result<bool> {
        (self.stop_on_nan).map_or_else(|| switch_from_env("ASCEND_AOT_STOP_ON_NAN"), Ok)
    }

    fn settings(&self) -> Result<Settings> {
        Ok(Settings {
            sync_launches: self.sync_launches.map_or_else(sync_launches_from_env, Ok)?,
            ..Settings::default()
        })
    }

    #[cfg(feature = "emulator")]
    fn open_emulator(&self, _: DeviceChoice, soc: Soc, count: u32) -> Result<Vec<Device>> {
        let mut builder = ascend_aot_emulator::Emulator::builder()
            .soc(soc)
            .devices(count)
            .stop_on_nan(self.stops_on_nan()?)
            .check(self.check)
            .profile(self.profile)
            .trace(self.trace);
        for text in &self.waivers {
            let invalid =
                |form| crate::error::Error::invalid("waive", form, format_args!("{text:?}"));
            builder = builder.waive(text.parse().map_err(invalid)?);
        }
        if let Some(budget) = self.budget {
            builder = builder.budget(budget);
        }
        let emulator = builder.build();
        (0..count)
            .map(|index| self.open_on(&emulator, index))
            .collect()
    }

    #[cfg(not(feature = "emulator"))]
    fn open_emulator(&self, choice: DeviceChoice, _: Soc, _: u32) -> Result<Vec<Device>> {
        let what = match choice {
            DeviceChoice::Auto => "this machine has no card, and this build has no emulator",
            _ => "this build has no emulator",
        };
        Err(crate::error::Error::unsupported(
            what,
            "turn on the `emulator` feature of ascend-aot",
        ))
    }

    /// Opens one device of an emulator that a test has set up, and so keeps its settings.
    ///
    /// # Errors
    ///
    /// If the emulator has no device `index`, or an ACL call fails.
    #[cfg(feature = "emulator")]
    pub fn open_on(&self, emulator: &ascend_aot_emulator::Emulator, index: u32) -> Result<Device> {
        let settings = Settings {
            exact_allocations: emulator.checks() || crate::dump::is_on(),
            profiles: self.profile || self.trace,
            emulator: Some(emulator.clone()),
            ..self.settings()?
        };
        Ok(Device::new(
            Session::open(emulator.acl(), index, ImageKind::Emulator)?,
            settings,
        ))
    }
}
