//! Python to linalg IR, by the toolchain's Triton-Ascend.

mod driver;
pub(crate) mod package;
mod signature;

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use ascend_aot_bundle::{Blob, Constant, Lookups, Source, Variant, Warning};
use serde_json::{Value, json};

use crate::error::{Error, ErrorKind, Result};
use crate::manifest::{Entry, Manifest};
use crate::toolchain::Toolchain;
use crate::workers::Workers;
use crate::{options, sources};

/// Starting Python costs about as much as this many variants, so longer lists are split.
const CHOICES_PER_JOB: usize = 12;

/// A variant that has no image yet.
#[derive(Clone)]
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
    /// The same without the rewrites that avoid the compiler's faults, and with warnings instead.
    pub(crate) unmended: Option<Box<Self>>,
    /// The same with copies of the tiles that its loops carry, which keeps their buffers apart.
    pub(crate) with_copies: Option<Box<Self>>,
}

impl fmt::Display for Lowered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.variant.fmt(f)
    }
}

/// Every variant of the manifest, the Python files that were read, and what they looked for.
pub(crate) fn lower(
    manifest: &Manifest,
    toolchain: &Toolchain,
    workers: &Workers<'_>,
) -> Result<(Vec<Lowered>, Vec<Source>, Lookups)> {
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
    let mut lookups = Lookups::default();
    for (job, output) in jobs.iter().zip(outputs) {
        files.extend(output.sources().map(|source| (source.path.clone(), source)));
        lookups.absent.extend(output.absent.iter().cloned());
        lookups.variables.extend(output.variables.keys().cloned());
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
    Ok((all, files.into_values().collect(), lookups))
}

/// The first variant of `entry`, from what `lower.to_linalg` made of it in another program's Python.
pub(crate) fn adopt(
    entry: &Entry,
    arguments: Vec<String>,
    defined_at: (String, u32),
    mut lowered: serde_json::Map<String, Value>,
) -> Result<Lowered> {
    lowered.extend([
        ("choice".to_owned(), json!(entry.choices[0])),
        ("tuned".to_owned(), json!(false)),
        (
            "options".to_owned(),
            json!(entry.options.clone().unwrap_or_default()),
        ),
    ]);
    let lowered = serde_json::from_value(Value::Object(lowered))
        .map_err(|cause| Error::new(ErrorKind::Kernel, cause))?;
    let mut output = driver::Output::default();
    (output.arguments, output.defined_at) = (arguments, defined_at);
    assemble(entry, &output, &lowered)
}

/// The IR with its function under a variant's symbol.
pub(crate) fn renamed(linalg: &str, function: &str, symbol: &str) -> String {
    linalg.replacen(&format!("@{function}("), &format!("@{symbol}("), 1)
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
    let rename = |linalg: &str| renamed(linalg, function, &symbol);
    let warnings = |remarks: &[Warning]| {
        let notices = output.replaced.iter().map(placeholder_notice);
        notices.chain(remarks.iter().cloned()).collect()
    };
    let stored = |(name, value): (&String, &Constant)| match entry.signature.get(name) {
        Some(_) => (name.clone(), Constant::Text(value.to_string())),
        None => (name.clone(), value.clone()),
    };
    let mended = Lowered {
        located_linalg: rename(&lowered.located_linalg),
        variant: Variant {
            function: function.clone(),
            types: lowered.choice.types.clone(),
            constants: lowered.choice.constants.iter().map(stored).collect(),
            options: options::effective(&lowered.options),
            arguments: signature::arguments(
                entry,
                &lowered.choice,
                &output.arguments,
                &lowered.linalg,
            )?,
            mix_mode: lowered.mix_mode,
            linalg: Blob::pack(rename(&lowered.linalg).as_bytes()),
            images: Vec::new(),
            warnings: warnings(&lowered.remarks),
            symbol: symbol.clone(),
        },
        source: output.source.clone(),
        doc: output.doc.clone(),
        defined_at: output.defined_at.clone(),
        tuned: lowered.tuned,
        unmended: None,
        with_copies: None,
    };
    let alternative = |ir: &driver::Alternative| {
        let mut other = mended.clone();
        other.located_linalg = rename(&ir.located_linalg);
        other.variant.linalg = Blob::pack(rename(&ir.linalg).as_bytes());
        other.variant.warnings = warnings(&ir.remarks);
        Box::new(other)
    };
    Ok(Lowered {
        unmended: lowered.unmended.as_ref().map(alternative),
        with_copies: lowered.with_copies.as_ref().map(alternative),
        ..mended
    })
}

fn placeholder_notice((module, (file, line)): (&String, &(String, u32))) -> Warning {
    Warning {
        file: file.clone(),
        line: *line,
        message: format!(
            "`{module}` was not found, so a placeholder stands in for it, which is false and \
             empty; if the kernel needs the real module, put it beside the kernel's file"
        ),
    }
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
