//! Launches summed by label and kernel, however many there are.

use std::collections::HashMap;

use super::metrics::{Counts, Estimate};
use crate::label;

/// The launches of one variant under one label, or the calls of one collective.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GroupProfile {
    /// The [label](crate::Label) under which they were enqueued or captured.
    pub label: Option<String>,
    /// The kernel's symbol, or HCCL's function.
    pub kernel: String,
    /// The kernel with its types and constants, where the library that launched it says.
    pub variant: Option<String>,
    /// How many they were.
    pub launches: u64,
    /// Their totals.
    pub counts: Counts,
    /// Their totals.
    pub estimate: Estimate,
}

impl GroupProfile {
    pub(super) fn of_one(
        kernel: &str,
        label: &label::Text,
        counts: Counts,
        estimate: Estimate,
    ) -> Self {
        let label = label.as_deref().map(str::to_owned);
        Self {
            label,
            kernel: kernel.to_owned(),
            variant: None,
            launches: 1,
            counts,
            estimate,
        }
    }

    /// The variant if it is known, or else the kernel.
    pub fn name(&self) -> &str {
        self.variant.as_deref().unwrap_or(&self.kernel)
    }
}

/// Where each label and kernel has its group.
#[derive(Clone, Debug, Default)]
pub(super) struct Places(HashMap<(Option<String>, String), usize>);

impl Places {
    pub(super) fn add(&mut self, groups: &mut Vec<GroupProfile>, more: GroupProfile) {
        let place = *self
            .0
            .entry((more.label.clone(), more.kernel.clone()))
            .or_insert(groups.len());
        let Some(group) = groups.get_mut(place) else {
            return groups.push(more);
        };
        group.launches += more.launches;
        group.counts.add(&more.counts);
        group.estimate.add(&more.estimate);
    }
}
