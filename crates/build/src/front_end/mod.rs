//! Python to linalg IR, by the toolchain's Triton-Ascend.

mod driver;
mod signature;

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use ascend_aot_bundle::{Blob, Source, Variant};

use crate::error::Result;
use crate::manifest::{Entry, Manifest};
use crate::sources;
use crate::toolchain::Toolchain;
use crate::workers::Workers;

/// Starting Python costs about as much as this many variants, so longer lists are split.
const CHOICES_PER_JOB: usize = 12;

/// A variant that has no image yet.
pub(crate) struct Lowered {
    pub(crate) variant: Variant,
    /// The variant's IR with the Python line of each operation.
    pub(crate) located_linalg: String,
    /// The file that the manifest names, relative to it.
    pub(crate) source: String,
    pub(crate) doc: String,
    /// The file and line of the function's `def`.
    pub(crate) defined_at: (String, u32),
    /// Whether its constants come from `@triton.autotune` rather than from the manifest.
    pub(crate) tuned: bool,
}

impl fmt::Display for Lowered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.variant.fmt(f)
    }
}

/// Every variant of the manifest, and the Python files that were read.
pub(crate) fn lower(
    manifest: &Manifest,
    toolchain: &Toolchain,
    workers: &Workers<'_>,
) -> Result<(Vec<Lowered>, Vec<Source>)> {
    let mut jobs = Vec::new();
    for entry in &manifest.entries {
        driver::check_source(manifest, entry)?;
        jobs.extend(
            entry
                .choices
                .chunks(CHOICES_PER_JOB)
                .map(|choices| driver::Job { entry, choices }),
        );
    }
    let outputs = workers.map("Triton front end", &jobs, |job| {
        job.run(manifest, toolchain, &workers.cache)
    })?;

    let mut all: Vec<Lowered> = Vec::new();
    let mut labels = HashSet::new();
    let mut files = BTreeMap::new();
    for (job, output) in jobs.iter().zip(outputs) {
        files.extend(output.sources().map(|source| (source.path.clone(), source)));
        for each in &output.variants {
            let lowered = assemble(job.entry, &output, each)?;
            if !labels.insert(lowered.to_string()) {
                let message = format!("the variant {lowered} is listed twice");
                return Err(manifest.error(job.entry.line("constants"), message));
            }
            if let Some(first) = all
                .iter()
                .find(|other| other.variant.function == job.entry.function)
            {
                check_same_names(&first.variant, &lowered.variant, manifest, job.entry)?;
            }
            all.push(lowered);
        }
    }
    Ok((all, files.into_values().collect()))
}

fn assemble(
    entry: &Entry,
    output: &driver::Output,
    lowered: &driver::LoweredVariant,
) -> Result<Lowered> {
    let function = &entry.function;
    // A name of its own lets a profiler or a fault report on a card tell the variants apart.
    let digest = sources::sha256(lowered.choice.label(function).as_bytes());
    let symbol = format!("{function}_{}", &digest[..8]);
    let rename =
        |linalg: &str| linalg.replacen(&format!("@{function}("), &format!("@{symbol}("), 1);
    Ok(Lowered {
        located_linalg: rename(&lowered.located_linalg),
        variant: Variant {
            function: function.clone(),
            types: lowered.choice.types.clone(),
            constants: lowered.choice.constants.clone(),
            arguments: signature::arguments(
                entry,
                &lowered.choice,
                &output.arguments,
                &lowered.linalg,
            )?,
            mix_mode: lowered.mix_mode,
            linalg: Blob::pack(rename(&lowered.linalg).as_bytes()),
            images: Vec::new(),
            warnings: Vec::new(),
            symbol,
        },
        source: output.source.clone(),
        doc: output.doc.clone(),
        defined_at: output.defined_at.clone(),
        tuned: lowered.tuned,
    })
}

fn check_same_names(
    first: &Variant,
    other: &Variant,
    manifest: &Manifest,
    entry: &Entry,
) -> Result<()> {
    if first.types.keys().eq(other.types.keys())
        && first.constants.keys().eq(other.constants.keys())
    {
        return Ok(());
    }
    let message = format!(
        "all variants of a kernel must name the same types and constants, but {first} and {other} do not"
    );
    Err(manifest.error(entry.line("constants"), message))
}
