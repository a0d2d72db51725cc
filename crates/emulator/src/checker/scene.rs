//! What the checks of one launch share.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use super::access::{Finding, Names};
use super::allocations::{Checker, Tracked};
use super::waiver::Kind;
use crate::machine::{Memory, View};

pub struct Scene<'a> {
    checker: &'a Checker,
    pub names: Arc<Names>,
    pub block: u32,
    /// The allocations that the launch has touched.
    pub allocations: Vec<Arc<Tracked>>,
    pub memory: &'a Memory,
    reported: BTreeSet<(Kind, u32)>,
    /// Each with its Python line and its text.
    findings: Vec<(Kind, String, String)>,
}

impl<'a> Scene<'a> {
    pub fn new(checker: &'a Checker, names: Names, memory: &'a Memory) -> Self {
        Self {
            checker,
            names: Arc::new(names),
            block: 0,
            allocations: Vec::new(),
            memory,
            reported: BTreeSet::new(),
            findings: Vec::new(),
        }
    }

    /// The index in `allocations` of the one that holds a view, unless it has just been freed.
    pub fn allocation_of(&mut self, view: &View) -> Option<usize> {
        self.allocation_at(view.address())
    }

    pub fn allocation_at(&mut self, address: u64) -> Option<usize> {
        self.allocations
            .iter()
            .position(|tracked| tracked.range.contains(&address))
            .or_else(|| {
                self.allocations.push(self.checker.find(address)?);
                Some(self.allocations.len() - 1)
            })
    }

    pub fn is_quiet(&self) -> bool {
        self.reported.is_empty()
    }

    /// Whether [`report`](Self::report) has been given this before.
    pub fn knows(&self, kind: Kind, instruction: u32) -> bool {
        self.reported.contains(&(kind, instruction))
    }

    /// Keeps the first finding of each kind at each line, unless it is waived, in the form that
    /// the machine's own faults have.
    #[cold]
    pub fn report<T: fmt::Display>(
        &mut self,
        kind: Kind,
        instruction: u32,
        describe: impl FnOnce(&Names) -> T,
    ) {
        if !self.reported.insert((kind, instruction)) {
            return;
        }
        let Self { names, block, .. } = &*self;
        let line = names.line(instruction);
        let is_waived = (self.checker.waivers.iter()).any(|waiver| waiver.covers(kind, &line));
        if !is_waived
            && !self
                .findings
                .iter()
                .any(|old| (old.0, &old.1) == (kind, &line))
        {
            let (what, kernel) = (describe(names), names.kernel.name());
            let text = format!("{line}: {what}; in kernel `{kernel}`, block {block}");
            self.findings.push((kind, line, text));
        }
    }

    /// The findings, one to a line, in the order in which they were made.
    pub fn verdict(self, between_streams: Result<(), Finding>) -> Result<(), Finding> {
        let within = self.findings.into_iter().map(|(.., text)| text);
        let all: Vec<_> = within
            .chain(between_streams.err().map(|Finding(text)| text))
            .collect();
        if all.is_empty() {
            Ok(())
        } else {
            Err(Finding(all.join("\n")))
        }
    }
}
