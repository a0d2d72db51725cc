//! How a workspace is shared between an op's scratch tensors and its launches.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::driver::LaunchMemory;

/// The start of a workspace, which scratch tensors hold. A launch uses what follows them.
///
/// The atomics stand for cells, which would make a `Call` unfit for `catch_unwind`.
#[derive(Debug, Default)]
pub(super) struct Stack {
    top: AtomicUsize,
    lent: AtomicUsize,
}

impl Stack {
    #[inline]
    pub(super) fn top(&self) -> usize {
        self.top.load(Relaxed)
    }

    /// The top once `bytes` more are lent.
    #[inline]
    pub(super) fn after(&self, bytes: usize) -> usize {
        self.top().saturating_add(LaunchMemory::padded(bytes))
    }

    /// Gives the offset of `bytes` more.
    #[inline]
    pub(super) fn push(&self, bytes: usize) -> usize {
        let offset = self.top();
        self.top.store(self.after(bytes), Relaxed);
        self.lent.store(self.lent.load(Relaxed) + 1, Relaxed);
        offset
    }

    /// What is given back from under another tensor stays taken until none is lent.
    #[inline]
    pub(super) fn pop(&self, offset: usize, bytes: usize) {
        let lent = self.lent.load(Relaxed).saturating_sub(1);
        self.lent.store(lent, Relaxed);
        if lent == 0 {
            self.top.store(0, Relaxed);
        } else if offset.saturating_add(LaunchMemory::padded(bytes)) == self.top() {
            self.top.store(offset, Relaxed);
        }
    }
}
