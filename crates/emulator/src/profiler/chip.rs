//! The model's constants for what a chip's cores share.

use ascend_aot_sys::Soc;

/// From the start of a launch to its first block. Fitted.
const LAUNCH_US: f64 = 1.0;
/// For a core to take a block and fetch its code and arguments. Fitted.
const BLOCK_US: f64 = 1.0;
/// Huawei's figure for L2. Its timed copies reach 4.8e6 into the cubes and 5.7e6 into vector cores.
const L2_BYTES_PER_US: f64 = 5.2e6;
/// The published rate of the chips with 64 GiB. Timings suggest half of it for those with 32 GiB.
const HBM_BYTES_PER_US: f64 = 1.6e6;

/// A chip as the timeline sees it, with times in cycles of its cores.
#[derive(Clone, Copy, Debug)]
pub struct Chip {
    pub cycles_per_us: f64,
    pub launch_cycles: u64,
    pub block_cycles: u64,
    pub hbm_bytes_per_cycle: f64,
    pub l2_bytes_per_cycle: f64,
    pub l2_bytes: u64,
}

impl Chip {
    pub fn new(soc: Soc) -> Self {
        let cycles_per_us = f64::from(soc.megahertz());
        let hbm_share = if soc.memory_bytes() < 64 << 30 {
            0.5
        } else {
            1.0
        };
        Self {
            cycles_per_us,
            launch_cycles: (LAUNCH_US * cycles_per_us).round() as u64,
            block_cycles: (BLOCK_US * cycles_per_us).round() as u64,
            hbm_bytes_per_cycle: HBM_BYTES_PER_US * hbm_share / cycles_per_us,
            l2_bytes_per_cycle: L2_BYTES_PER_US / cycles_per_us,
            l2_bytes: soc.l2_bytes(),
        }
    }

    pub fn microseconds(&self, cycles: u64) -> f64 {
        cycles as f64 / self.cycles_per_us
    }

    /// The time that HBM needs for this many bytes.
    pub fn hbm_microseconds(&self, bytes: u64) -> f64 {
        bytes as f64 / self.hbm_bytes_per_cycle / self.cycles_per_us
    }
}
