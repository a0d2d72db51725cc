//! An engine rehearses one shape of an op, and then serves any.

use std::ptr::without_provenance_mut;

use ascend_aot::engine::{Context, DryRun, Workspace};
use ascend_aot::testing::Trial;
use ascend_aot::{Queue, Result};
use ascend_aot_llm::{FAMILIES, MoeRoute};

use crate::host_cost::warm_calls::idle_acl;

/// Which operands and options a call has, and their types.
fn form(trial: &Trial) -> impl PartialEq {
    let parameters = trial.op().parameters.iter();
    let given = parameters.map(|each| (trial.has(each.name), trial.dtype(each.name).ok()));
    given.collect::<Vec<_>>()
}

fn idle_context() -> Context {
    // SAFETY: the table uses no handle.
    unsafe { Context::with_table(idle_acl::table(true)) }.unwrap()
}

#[test]
fn a_dry_run_of_one_shape_prepares_for_all() {
    let (context, place) = (idle_context(), without_provenance_mut(1 << 20));
    let mut failures = Vec::new();
    for op in FAMILIES.iter().flat_map(|family| family.ops) {
        let samples = op.samples(context.cores()).unwrap();
        let rehearse = |trial: &Trial| {
            let dry_run = DryRun::new(&context);
            let operands = trial.imagine(&dry_run).unwrap();
            operands.launch(&dry_run).unwrap();
            let workspace = Workspace::new(place, dry_run.workspace_size());
            (operands, dry_run.prepare().unwrap(), workspace)
        };
        let runs: Vec<_> = samples.iter().map(rehearse).collect();
        for (first, (_, prepared, _)) in samples.iter().zip(&runs) {
            let alike = (samples.iter().zip(&runs)).filter(|(each, _)| form(each) == form(first));
            for (later, (operands, _, workspace)) in alike {
                // SAFETY: the table touches no memory.
                if let Err(error) = operands.launch(&unsafe { prepared.on(place, *workspace) }) {
                    failures.push(format!("{later} after {first}: {error}"));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn routing_one_token_with_its_dispatch_prepares_for_many() -> Result<()> {
    fn route(queue: &impl Queue, memory: &DryRun, tokens: usize) -> Result<()> {
        let picks = [tokens, 2];
        let (mut offsets, mut sources) = (memory.tensor(&[5])?, memory.tensor(&[2 * tokens])?);
        let (mut positions, mut experts) = (memory.tensor(&picks)?, memory.tensor(&picks)?);
        let (logits, mut weights) = (memory.tensor::<f32>(&[tokens, 4])?, memory.tensor(&picks)?);
        MoeRoute::new()
            .dispatch(0, &mut offsets, &mut sources, &mut positions)
            .run_into(queue, &logits, &mut weights, &mut experts)
    }
    let dry_run = DryRun::new(&idle_context());
    route(&dry_run, &dry_run, 1)?;
    let prepared = dry_run.prepare()?;
    // SAFETY: the table touches no memory.
    let call = unsafe { prepared.on(without_provenance_mut(64), Workspace::NONE) };
    route(&call, &dry_run, 2)
}
