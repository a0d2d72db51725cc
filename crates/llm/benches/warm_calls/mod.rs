//! Each op's first benchmark as an engine calls it, against ACL functions that do nothing.

#[path = "../../../../benches/host_cost/heap.rs"]
pub mod heap;
#[path = "../../../../benches/host_cost/idle_acl.rs"]
pub mod idle_acl;

use std::ptr::without_provenance_mut;

use ascend_aot::Result;
use ascend_aot::engine::{Context, DryRun, Workspace};
use ascend_aot::testing::Trial;

/// Passes `visit` each trial and a call of it.
pub fn for_each(mut visit: impl FnMut(&Trial, &dyn Fn())) -> Result<()> {
    // SAFETY: the table uses no handle.
    let context = unsafe { Context::with_table(idle_acl::table(true)) }?.sync_launches(false);
    for op in ascend_aot_llm::FAMILIES
        .iter()
        .flat_map(|family| family.ops)
    {
        let (trial, dry_run) = (&op.benchmarks()?[0], DryRun::new(&context));
        let operands = trial.imagine(&dry_run)?;
        operands.launch(&dry_run)?;
        let prepared = dry_run.prepare()?;
        let place = without_provenance_mut(1 << 20);
        let workspace = Workspace::new(place, dry_run.workspace_size());
        // SAFETY: the table touches no memory.
        let queue = || unsafe { prepared.on(place, workspace) };
        visit(trial, &|| operands.launch(&queue()).unwrap());
    }
    Ok(())
}
