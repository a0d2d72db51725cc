//! What an emulator stands in for.

use ascend_aot_sys::Soc;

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
    pub profile: bool,
    pub trace: bool,
    pub budget: u64,
}

impl Settings {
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
            profile: false,
            trace: false,
            budget: DEFAULT_STEP_BUDGET,
        }
    }
}
