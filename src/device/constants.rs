//! The ops' constants that a device has uploaded.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::handle::Device;
use crate::error::Result;
use crate::kernel::Table;
use crate::memory::Owner;
use crate::tensor::{Region, TensorView};

#[derive(Default)]
pub(super) struct Constants(Mutex<HashMap<usize, Region>>);

impl Device {
    pub(crate) fn uploaded(&self, table: Table) -> Option<TensorView<'static, u8>> {
        let region = self.constants().0.lock().get(&table.key()).cloned();
        region.map(TensorView::new)
    }

    /// Makes a blocking copy, which a thread that is capturing may not.
    pub(crate) fn upload(&self, table: Table) -> Result<TensorView<'static, u8>> {
        let size = table.bytes.len();
        let region = Region::dense(&[size], 1)?.within(self.pool().allocate(size, Owner::SHARED)?);
        // SAFETY: the block is new, and its context is bound.
        unsafe { table.upload(self.session().bind()?, region.address as *mut _) }?;
        let mut by_key = self.constants().0.lock();
        let first = by_key.entry(table.key()).or_insert(region);
        Ok(TensorView::new(first.clone()))
    }
}
