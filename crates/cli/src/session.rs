//! What `run` and `launch` share: a device, what watches it, and the files to write at the end.

use std::io;
use std::num::NonZeroU64;
use std::path::PathBuf;

use anyhow::{Result, bail};
use ascend_aot::{Device, DeviceOptions, Element, Stream, TensorRef};
use ascend_aot_bundle::Warning;
use clap::Args;

use crate::console;
use crate::device_args::DeviceArgs;
use crate::tensor_file::{Outputs, Saved, Slot, Stored};
use crate::waivers::Waivers;

#[derive(Args)]
#[command(next_help_heading = "Emulator")]
pub struct SessionArgs {
    /// Look for races, out-of-bounds access, uninitialised data and deadlocks
    #[arg(long, global = true)]
    check: bool,
    #[command(flatten)]
    waivers: Waivers,
    /// Stop a kernel after this many steps of one block
    #[arg(long, global = true, value_name = "STEPS")]
    budget: Option<NonZeroU64>,
    /// Write exact counts and estimated times as JSON
    #[arg(long, global = true, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Write the estimated timeline as Chrome trace JSON, which Perfetto opens
    #[arg(long, global = true, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceArgs,
}

impl SessionArgs {
    /// The first option that has the emulator watch what kernels do.
    pub fn observer(&self) -> Option<&'static str> {
        let options = [
            ("--check", self.check),
            ("--profile", self.profile.is_some()),
            ("--trace", self.trace.is_some()),
        ];
        options
            .into_iter()
            .find_map(|(name, given)| given.then_some(name))
    }

    /// Another device of the same kind, with no checker or profiler to slow it.
    pub fn open_unobserved(&self) -> Result<Device> {
        Ok(self.with_budget(self.device.options()).open()?)
    }

    fn with_budget(&self, options: DeviceOptions) -> DeviceOptions {
        match self.budget {
            Some(steps) => options.budget(steps.get()),
            None => options,
        }
    }
}

pub struct Session {
    pub stream: Stream,
    outputs: Outputs,
    profile: Option<Slot>,
    trace: Option<Slot>,
    checked: bool,
}

impl Session {
    pub fn open(args: &SessionArgs, mut outputs: Outputs) -> Result<Self> {
        let mut text = |name, path: &Option<PathBuf>| {
            path.as_ref()
                .map(|path| outputs.text(name, path))
                .transpose()
        };
        let (profile, trace) = (
            text("--profile", &args.profile)?,
            text("--trace", &args.trace)?,
        );
        let device = args.device.open(|options| {
            let waivers = args.waivers.all.iter();
            let options = waivers.fold(options, |options, each| options.waive(&each.to_string()));
            args.with_budget(options)
                .check(args.check)
                .profile(profile.is_some())
                .trace(trace.is_some())
        })?;
        require_emulator(&device, args.observer().or(args.budget.map(|_| "--budget")))?;
        Ok(Self {
            stream: device.stream()?,
            outputs,
            profile,
            trace,
            checked: args.check,
        })
    }

    /// The checker sees only what the compiler made, so a miscompiled kernel can pass it.
    pub fn repeat_warnings(&self, warnings: &[Warning]) {
        for warning in warnings.iter().filter(|_| self.checked) {
            console::remark("warning", warning);
        }
    }

    /// A tensor for [`finish`](Self::finish) to download and write.
    pub fn save<'a, T: Element + Stored>(
        &'a self,
        slot: Slot,
        tensor: &'a TensorRef<T>,
        shape: &[usize],
    ) -> Saved<'a> {
        let download = |range| {
            let column = tensor.reshaped(&[tensor.len(), 1])?;
            self.stream.download_vec(&*column.slice_rows(range)?)
        };
        Saved::tensor(slot, shape, move |range| {
            download(range).map_err(io::Error::other)
        })
    }

    /// Writes every output, unless a kernel failed.
    pub fn finish(&self, mut saved: Vec<Saved<'_>>) -> Result<()> {
        self.stream.synchronize()?;
        if self.checked {
            console::remark("check", "no faults found");
        }
        if self.profile.or(self.trace).is_some() {
            let profile = self.stream.device().take_profile()?;
            if let Some(slot) = self.profile {
                saved.push(Saved::text(slot, |text| profile.write_json(text))?);
            }
            if let Some(slot) = self.trace {
                saved.push(Saved::text(slot, |text| profile.write_trace(text))?);
            }
            console::remark("profile", profile);
        }
        saved
            .iter()
            .for_each(|saved| console::note(self.outputs.note(saved)));
        Ok(self.outputs.commit(&saved)?)
    }
}

/// A card would ignore the option, and the user would believe that it had been applied.
pub fn require_emulator(device: &Device, option: Option<&str>) -> Result<()> {
    match option {
        Some(option) if !device.is_emulated() => {
            bail!("{option} works only on the emulator; add --device emulator")
        }
        _ => Ok(()),
    }
}
