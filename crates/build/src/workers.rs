//! Runs compiles in parallel and reports on them.

use std::fmt::{self, Display};
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use crate::cache::{Cache, Outcome};
use crate::error::Result;

/// Something to show while a compile runs.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// One item of a stage is done. Stages follow one another.
    Progress(Progress<'a>),
    /// Something that did not stop the compile, but deserves attention.
    Warning(&'a str),
}

/// A finished item. It is displayed as `NPU binaries: softmax for Ascend910B4 (cached)`.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// What is being made, such as `NPU binaries`.
    pub stage: &'a str,
    /// How many of the stage's items are done, this one included.
    pub done: usize,
    /// How many items the stage has.
    pub total: usize,
    /// The kernel or variant.
    pub item: &'a str,
    /// Whether it came from the cache.
    pub cached: bool,
}

impl Display for Progress<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cached = if self.cached { " (cached)" } else { "" };
        write!(f, "{}: {}{cached}", self.stage, self.item)
    }
}

/// What every stage of a compile shares.
pub(crate) struct Workers<'a> {
    pub(crate) jobs: NonZeroUsize,
    pub(crate) cache: Cache,
    pub(crate) on_event: &'a (dyn Fn(Event<'_>) + Sync),
}

impl Workers<'_> {
    pub(crate) fn warn(&self, message: impl Display) {
        (self.on_event)(Event::Warning(&message.to_string()));
    }

    /// Does `work` on each item. After a failure no more is started, and the error returned is
    /// that of the earliest item, whichever failed first.
    pub(crate) fn map<I: Display + Sync, O: Send>(
        &self,
        stage: &str,
        items: &[I],
        work: impl Fn(&I) -> Result<Outcome<O>> + Sync,
    ) -> Result<Vec<O>> {
        let next = AtomicUsize::new(0);
        let failed = AtomicBool::new(false);
        let results = Mutex::new(Vec::new());
        let worker = || {
            while !failed.load(Ordering::Relaxed) {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(item) = items.get(index) else { break };
                let result = work(item);
                let mut results = results.lock().unwrap_or_else(PoisonError::into_inner);
                match &result {
                    Ok(outcome) => (self.on_event)(Event::Progress(Progress {
                        stage,
                        done: results.len() + 1,
                        total: items.len(),
                        item: &item.to_string(),
                        cached: outcome.cached,
                    })),
                    Err(_) => failed.store(true, Ordering::Relaxed),
                }
                results.push((index, result));
            }
        };
        thread::scope(|scope| {
            for _ in 1..self.jobs.get().min(items.len()) {
                // A thread that the system refuses leaves its share to the others.
                let _ = thread::Builder::new().spawn_scoped(scope, worker);
            }
            worker();
        });
        let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        results.sort_by_key(|&(index, _)| index);
        results
            .into_iter()
            .map(|(_, result)| Ok(result?.value))
            .collect()
    }
}
