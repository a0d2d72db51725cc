//! Deletes each synchronisation of the shipped programs in turn, and counts how many of the
//! deletions the checker catches.
//!
//! ```text
//! sync-deletion BUNDLE [--list]      --list also prints each survivor
//! ```
//!
//! It fails if an intact program raises a finding, or if the deletion of a flag that the runs
//! execute goes unnoticed.

#[macro_use]
#[path = "../../../crates/emulator/tests/runtime/host.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod host;

mod runs;

use std::collections::BTreeMap;
use std::error::Error;

use ascend_aot_bundle::{Bundle, Variant};
use rayon::prelude::*;
use runs::first_finding;

/// The operations that synchronise.
const SYNCS: [&str; 5] = [
    "set_flag",
    "wait_flag",
    "sync_block_set",
    "sync_block_wait",
    "pipe_barrier",
];

/// A wait that nothing satisfies, to learn whether a line is reached.
const TRIPWIRE: &str = r#""hivm.hir.wait_flag"() <{set_pipe = #hivm.pipe<PIPE_FIX>, static_event_id = #hivm.event<EVENT_ID7>, wait_pipe = #hivm.pipe<PIPE_MTE3>}> : () -> ()"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Race,
    UnpairedFlag,
    Deadlock,
    Uninitialised,
    /// The first of those that survive.
    NeverExecuted,
    EndsTheKernel,
    OrdersNothingAlone,
}

impl Fate {
    fn survives(self) -> bool {
        self >= Self::NeverExecuted
    }

    fn label(self) -> &'static str {
        match self {
            Self::Race => "caught: race",
            Self::UnpairedFlag => "caught: unpaired flag",
            Self::Deadlock => "caught: deadlock",
            Self::Uninitialised => "caught: uninitialised data",
            Self::NeverExecuted => "survived: never executed",
            Self::EndsTheKernel => "survived: ends the kernel",
            Self::OrdersNothingAlone => "survived: orders nothing alone",
        }
    }
}

struct Deletion {
    sync: &'static str,
    fate: Fate,
    place: String,
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (path, list) = match &arguments[..] {
        [path] => (path, false),
        [path, flag] if flag == "--list" => (path, true),
        _ => return Err("usage: sync-deletion BUNDLE [--list]".into()),
    };
    let bundle = Bundle::open(path)?;
    let variants: Vec<_> = bundle.variants().collect();
    let deletions: Result<Vec<_>, _> = variants
        .par_iter()
        .map(|variant| delete_each(variant))
        .collect();
    let deletions: Vec<_> = deletions?.into_iter().flatten().collect();

    if list {
        for Deletion { fate, place, .. } in deletions.iter().filter(|d| d.fate.survives()) {
            println!("{}: {place}", fate.label());
        }
    }
    print_table(&deletions);
    let caught = deletions
        .iter()
        .filter(|deletion| !deletion.fate.survives())
        .count();
    println!(
        "{caught} of {} deletions in {} programs were caught",
        deletions.len(),
        variants.len()
    );
    match deletions
        .iter()
        .find(|d| d.fate > Fate::NeverExecuted && d.sync != "pipe_barrier")
    {
        Some(missed) => Err(format!("a deleted flag went unnoticed: {}", missed.place).into()),
        None => Ok(()),
    }
}

fn delete_each(variant: &Variant) -> Result<Vec<Deletion>, String> {
    let program = host::program_of(variant);
    if let Some(finding) = first_finding(variant, &program) {
        return Err(format!("the intact {variant} fails: {finding}"));
    }
    let lines: Vec<_> = program.lines().collect();
    let delete = |index: usize| {
        let sync = SYNCS
            .into_iter()
            .find(|sync| lines[index].contains(&format!("\"hivm.hir.{sync}\"")))?;
        let with = |line| {
            [&lines[..index], &[line], &lines[index + 1..]]
                .concat()
                .join("\n")
        };
        // Later findings mostly follow from the first, but a deadlock ends the report.
        let decisive = |report: String| {
            let lines = report.lines().enumerate();
            let kept = lines.filter(|(at, line)| *at == 0 || line.contains("deadlock"));
            kept.map(|(_, line)| line).collect::<String>()
        };
        let fate = match first_finding(variant, &with("")).map(decisive) {
            Some(finding) if finding.contains("race between") => Fate::Race,
            Some(finding) if finding.contains("unpaired flag") => Fate::UnpairedFlag,
            Some(finding) if finding.contains("deadlock") => Fate::Deadlock,
            Some(finding) if finding.contains("uninitialised") => Fate::Uninitialised,
            Some(finding) => panic!("an unexpected fault in {variant}: {finding}"),
            None if first_finding(variant, &with(TRIPWIRE)).is_none() => Fate::NeverExecuted,
            None if ends_the_kernel(&lines[index + 1..]) => Fate::EndsTheKernel,
            None => Fate::OrdersNothingAlone,
        };
        let place = format!("{variant}, line {}: {}", index + 1, lines[index].trim());
        Some(Deletion { sync, fate, place })
    };
    Ok((0..lines.len()).filter_map(delete).collect())
}

/// Whether only flags and barriers come before the function returns.
fn ends_the_kernel(rest: &[&str]) -> bool {
    let work = rest
        .iter()
        .find(|line| !SYNCS.iter().any(|sync| line.contains(sync)));
    work.is_some_and(|line| line.contains("func.return"))
}

fn print_table(deletions: &[Deletion]) {
    let mut rows = BTreeMap::<Fate, BTreeMap<_, usize>>::new();
    for deletion in deletions {
        *rows
            .entry(deletion.fate)
            .or_default()
            .entry(deletion.sync)
            .or_default() += 1;
    }
    println!(
        "{:32}{}",
        "",
        SYNCS.map(|sync| format!("{sync:>17}")).concat()
    );
    for (fate, counts) in rows {
        let cells = SYNCS.map(|sync| format!("{:17}", counts.get(sync).unwrap_or(&0)));
        println!("{:32}{}", fate.label(), cells.concat());
    }
}
