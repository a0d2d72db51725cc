//! The options that choose a device.

use anyhow::Result;
use ascend_aot::{Device, DeviceChoice, DeviceOptions};
use ascend_aot_sys::Soc;
use clap::Args;

use crate::console;

#[derive(Args)]
#[command(next_help_heading = "Device")]
pub struct DeviceArgs {
    /// auto, npu, npu:N or emulator [default: ASCEND_AOT_DEVICE, or else auto]
    #[arg(long, global = true)]
    device: Option<DeviceChoice>,
    /// The chip to emulate [default: Ascend910B4]
    #[arg(long, global = true, value_name = "NAME")]
    soc: Option<Soc>,
}

impl DeviceArgs {
    pub fn options(&self) -> DeviceOptions {
        let mut options = Device::options();
        if let Some(choice) = self.device {
            options = options.choice(choice);
        }
        if let Some(soc) = self.soc {
            options = options.soc(soc.name());
        }
        options
    }

    /// Opens the device, with further settings, and says which it is.
    pub fn open(&self, settings: impl FnOnce(DeviceOptions) -> DeviceOptions) -> Result<Device> {
        let device = settings(self.options()).open()?;
        console::remark("device", &device);
        if self.soc.is_some() && !device.is_emulated() {
            console::remark(
                "note",
                "--soc chooses an emulated chip, and has no effect on a card",
            );
        }
        Ok(device)
    }
}
