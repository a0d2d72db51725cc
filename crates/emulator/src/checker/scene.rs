//! What the checks of one launch share.

use std::fmt;
use std::sync::Arc;

use super::access::{Finding, Names};
use super::allocations::{Checker, Tracked};
use crate::machine::View;

pub struct Scene<'a> {
    checker: &'a Checker,
    pub names: Arc<Names>,
    pub block: u32,
    /// The allocations that the launch has touched.
    pub allocations: Vec<Arc<Tracked>>,
    /// The first finding. Later ones mostly follow from it.
    pub finding: Option<Finding>,
}

impl<'a> Scene<'a> {
    pub fn new(checker: &'a Checker, names: Names) -> Self {
        Self {
            checker,
            names: Arc::new(names),
            block: 0,
            allocations: Vec::new(),
            finding: None,
        }
    }

    /// The index in `allocations` of the one that holds a view, unless it has just been freed.
    pub fn allocation_of(&mut self, view: &View) -> Option<usize> {
        let address = view.address();
        self.allocations
            .iter()
            .position(|tracked| tracked.range.contains(&address))
            .or_else(|| {
                self.allocations.push(self.checker.find(address)?);
                Some(self.allocations.len() - 1)
            })
    }

    /// Keeps a finding if it is the first, in the form that the machine's own faults have.
    #[cold]
    pub fn report<T: fmt::Display>(
        &mut self,
        instruction: u32,
        describe: impl FnOnce(&Names) -> T,
    ) {
        if self.finding.is_none() {
            let Self { names, block, .. } = &*self;
            let (line, what, kernel) = (
                names.line(instruction),
                describe(names),
                names.kernel.name(),
            );
            self.finding = Some(Finding(format!(
                "{line}: {what}; in kernel `{kernel}`, block {block}"
            )));
        }
    }
}
