//! The call log and planted failures.

use ascend_aot_sys as sys;

use crate::runtime::{Failure, Outcome};

#[derive(Default)]
pub struct Interception {
    /// `None` unless a test asked for it, since it grows with every call.
    pub log: Option<Vec<&'static str>>,
    /// How many calls pass before one fails.
    pub until_failure: Option<u64>,
    pub failed: Option<&'static str>,
}

impl Interception {
    pub fn admit(&mut self, name: &'static str) -> Outcome {
        if let Some(log) = &mut self.log {
            log.push(name);
        }
        let fails = self.until_failure == Some(0);
        self.until_failure = self.until_failure.and_then(|calls| calls.checked_sub(1));
        if fails {
            self.failed = Some(name);
            let message = format!("planted failure of {name}");
            return Err(Failure::new(sys::ACL_ERROR_RT_INTERNAL_ERROR, message));
        }
        Ok(())
    }
}
