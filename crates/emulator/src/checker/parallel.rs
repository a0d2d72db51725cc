//! Checks a launch on all the host's cores.
//!
//! Each thread checks its own blocks, and their footprints are compared afterwards. What is found
//! that way would depend on timing. So a launch with anything to report is undone, and its blocks
//! run again in order.

use std::sync::Arc;

use parking_lot::Mutex;

use super::allocations::Checker;
use super::launch::LaunchCheck;
use super::undo::Undo;
use crate::machine::{Event, Fault, Kernel, Launch, Observer, Site, Taint, View};

/// Runs the launch, and gives its check with how it ended. With `None`, it has had no effect.
pub fn check_in_parallel<'a>(
    checker: &'a Checker,
    kernel: &Arc<Kernel>,
    launch: Launch<'a>,
) -> Option<(LaunchCheck<'a>, Result<(), Fault>)> {
    if launch.blocks < 2 || !kernel.can_be_undone() {
        return None;
    }
    let (arguments, memory) = (launch.arguments, launch.memory);
    let (undo, checks) = (Undo::new(checker, memory), Mutex::new(Vec::new()));
    let ended = kernel.launch_with(launch, &|work| {
        let check = LaunchCheck::new(checker, kernel, arguments, memory);
        let mut share = Share { check, undo: &undo };
        work(Some(&mut share));
        checks.lock().push(share.check);
    });
    let mut checks = checks.into_inner();
    let mut whole = checks.pop()?;
    let ran_in_order = checks.is_empty();
    if ran_in_order || (ended.is_ok() && checks.into_iter().all(|part| whole.absorb(part))) {
        return Some((whole, ended));
    }
    undo.restore();
    None
}

/// The observer of one thread.
struct Share<'a, 'u> {
    check: LaunchCheck<'a>,
    undo: &'u Undo<'a>,
}

impl Observer for Share<'_, '_> {
    fn begin_block(&mut self, block: u32) {
        self.check.begin_block(block);
    }

    fn event(&mut self, site: Site, event: &Event<'_>) {
        self.undo.before(event);
        self.check.event(site, event);
    }

    fn loaded_taint(&mut self, site: Site, element: &View) -> Taint {
        self.check.loaded_taint(site, element)
    }

    fn end_block(&mut self, block: u32) {
        self.check.end_block(block);
    }
}
