//! What an emulator stands in for.

use std::time::Duration;

use ascend_aot_sys::Soc;

use crate::checker::Waiver;
use crate::machine::DEFAULT_STEP_BUDGET;

/// The CANN release to act as, where releases differ.
///
/// | | 8.5 | 9.x |
/// |---|---|---|
/// | `aclrtGetCurrentContext` with no context | succeeds with null | 107002 |
/// | A copy or memset of no bytes | 107000 | succeeds |
/// | Loading a binary with no magic | 107000 | loads it for the cube cores |
/// | A pageable copy on a capturing stream | 107027 | 107000 |
/// | An async copy to or from pinned memory that is not 64-byte aligned | faults | runs |
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cann {
    /// CANN 8.5.
    #[default]
    V8_5,
    /// CANN 9.x.
    V9,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub soc: Soc,
    pub devices: u32,
    pub memory_limit: Option<u64>,
    pub cann: Cann,
    pub check: bool,
    pub waivers: Vec<Waiver>,
    pub profile: bool,
    pub trace: bool,
    pub budget: Option<u64>,
    pub stop_on_nan: bool,
    /// How long a rank waits for others while nothing happens.
    pub collective_timeout: Duration,
}

impl Settings {
    /// The checker makes a step several times slower, so it gets fewer by default.
    pub fn step_budget(&self) -> u64 {
        let slowdown = if self.check { 8 } else { 1 };
        self.budget.unwrap_or(DEFAULT_STEP_BUDGET / slowdown)
    }

    pub fn is_profiled(&self) -> bool {
        self.profile || self.trace
    }

    pub fn memory_bytes(&self) -> u64 {
        self.memory_limit.unwrap_or(self.soc.memory_bytes())
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            soc: Soc::default(),
            devices: 1,
            memory_limit: None,
            cann: Cann::default(),
            check: false,
            waivers: Vec::new(),
            profile: false,
            trace: false,
            budget: None,
            stop_on_nan: false,
            collective_timeout: Duration::from_secs(120),
        }
    }
}
