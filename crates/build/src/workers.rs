//! Runs compiles in parallel and reports on them.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use crate::cache::{Cache, Outcome};
use crate::error::Result;

/// Something to show while a [`Compile`](crate::Compile) runs.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// One item of a stage is done. Stages follow one another.
    #[non_exhaustive]
    Progress {
        /// What is being made, such as `NPU binaries`.
        stage: &'a str,
        /// How many of the stage's items are done, this one included.
        done: usize,
        /// How many items the stage has.
        total: usize,
        /// The kernel or variant.
        item: &'a str,
        /// Whether it came from the cache.
        cached: bool,
    },
    /// Something that did not stop the compile, but deserves attention.
    Warning(&'a str),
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
                    Ok(outcome) => (self.on_event)(Event::Progress {
                        stage,
                        done: results.len() + 1,
                        total: items.len(),
                        item: &item.to_string(),
                        cached: outcome.cached,
                    }),
                    Err(_) => failed.store(true, Ordering::Relaxed),
                }
                results.push((index, result));
            }
        };
        thread::scope(|scope| {
            for _ in 0..self.jobs.get().min(items.len()) {
                scope.spawn(worker);
            }
        });
        let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        results.sort_by_key(|&(index, _)| index);
        results
            .into_iter()
            .map(|(_, result)| Ok(result?.value))
            .collect()
    }
}
