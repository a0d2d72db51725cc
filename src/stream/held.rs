//! What enqueued work uses. ACL frees and unloads at once, so we must keep all of it alive.

use std::collections::HashMap;
use std::sync::Arc;

use crate::device::LoadedKernel;
use crate::memory::Block;

/// A block, and whether any of the work writes it.
pub(super) struct BlockUse {
    pub(super) block: Arc<Block>,
    pub(super) written: bool,
}

/// Each thing is held once, however often it is used.
#[derive(Default)]
pub(super) struct Held {
    blocks: HashMap<usize, BlockUse>,
    /// In the order of their first launch.
    kernels: Vec<Arc<LoadedKernel>>,
    others: HashMap<usize, Arc<dyn Send + Sync>>,
    /// The milliseconds that a wait may take, if some of the work depends on other ranks.
    pub(super) wait_limit: Option<i32>,
}

impl Held {
    pub(super) fn limit_waits(&mut self, milliseconds: Option<i32>) {
        self.wait_limit = self.wait_limit.max(milliseconds);
    }

    pub(super) fn add_block(&mut self, block: &Arc<Block>, written: bool) {
        let entry = self.blocks.entry(Arc::as_ptr(block).addr());
        let held = entry.or_insert_with(|| BlockUse {
            block: Arc::clone(block),
            written,
        });
        held.written |= written;
    }

    pub(super) fn add_kernel(&mut self, kernel: &Arc<LoadedKernel>) {
        if !self.kernels.iter().any(|held| Arc::ptr_eq(held, kernel)) {
            self.kernels.push(Arc::clone(kernel));
        }
    }

    /// An event, a graph or pinned memory. Says whether it is new here.
    pub(super) fn add<T: Send + Sync + 'static>(&mut self, thing: &Arc<T>) -> bool {
        let key = Arc::as_ptr(thing).addr();
        self.others.insert(key, thing.clone()).is_none()
    }

    pub(super) fn blocks(&self) -> impl Iterator<Item = &BlockUse> {
        self.blocks.values()
    }

    pub(super) fn kernels(&self) -> &[Arc<LoadedKernel>] {
        &self.kernels
    }

    pub(super) fn len(&self) -> usize {
        self.blocks.len() + self.kernels.len() + self.others.len()
    }

    pub(super) fn clear(&mut self) {
        self.wait_limit = None;
        self.others.clear();
        self.kernels.clear();
        self.blocks.clear();
    }
}
