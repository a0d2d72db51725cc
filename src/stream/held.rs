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
}

impl Held {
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

    /// An event, a graph or pinned memory.
    pub(super) fn add<T: Send + Sync + 'static>(&mut self, thing: &Arc<T>) {
        let entry = self.others.entry(Arc::as_ptr(thing).addr());
        entry.or_insert_with(|| thing.clone());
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
        self.others.clear();
        self.kernels.clear();
        self.blocks.clear();
    }
}
