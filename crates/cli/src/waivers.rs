//! The option that has the checker pass over findings.

use ascend_aot_emulator::Waiver;
use clap::Args;

#[derive(Args)]
pub struct Waivers {
    /// With --check, accept findings of a kind (uninitialised, race, equal-stores or
    /// unpaired-flag), everywhere or at one line. It can be repeated
    #[arg(long = "waive", global = true, value_name = "KIND[@FILE:LINE]", value_parser = parse, requires = "check")]
    pub all: Vec<Waiver>,
}

fn parse(text: &str) -> Result<Waiver, String> {
    text.parse().map_err(|form| format!("write {form}"))
}
