//! The toolchain's part of a compile: Python to a bundle with emulator programs.

use std::collections::BTreeSet;
use std::iter;
use std::path::PathBuf;

use ascend_aot_bundle::{Bundle, Kernel, Variant};

use crate::back_end::BackEnd;
use crate::cache::Outcome;
use crate::emulator::Scheduler;
use crate::error::{ErrorKind, Result, bundle_error};
use crate::front_end::{self, Lowered};
use crate::manifest::Manifest;
use crate::toolchain::Toolchain;
use crate::workers::Workers;

/// `scheduler` is a `bishengir-compile` to use in place of the toolchain's.
pub(crate) fn compile(
    manifest: &Manifest,
    toolchain: &Toolchain,
    scheduler: Option<PathBuf>,
    workers: &Workers<'_>,
) -> Result<Bundle> {
    let (lowered, python_files, lookups) = front_end::lower(manifest, toolchain, workers)?;
    let back_end = BackEnd::at(scheduler.unwrap_or_else(|| toolchain.scheduler()));
    let scheduler = Scheduler {
        manifest,
        toolchain,
        back_end,
    };
    let results = workers.map("emulator programs", &lowered, |each| {
        match scheduler.compile(each, &workers.cache) {
            // Triton's autotuner also passes over a configuration that does not fit.
            Err(error) if each.tuned && error.kind() == ErrorKind::Overflow => Ok(Outcome {
                value: Err(error),
                cached: false,
            }),
            result => result?.try_map(|variant| Ok(Ok(variant))),
        }
    })?;

    let sources = iter::once(manifest.source.clone())
        .chain(python_files)
        .collect();
    let bundle = Bundle::new(sources, gather(&lowered, results, workers)?)
        .and_then(|bundle| bundle.with_lookups(lookups))
        .map_err(bundle_error)?;
    report_warnings(&bundle, manifest, workers);
    Ok(bundle)
}

/// Groups variants by function. One that failed is left out if another has the same types.
fn gather(
    lowered: &[Lowered],
    results: Vec<Result<Variant>>,
    workers: &Workers<'_>,
) -> Result<Vec<Kernel>> {
    let key = |variant: &Variant| (variant.function.clone(), variant.types.clone());
    let compiled: BTreeSet<_> = results.iter().flatten().map(key).collect();
    let mut kernels: Vec<Kernel> = Vec::new();
    for (each, result) in lowered.iter().zip(results) {
        let variant = match result {
            Ok(variant) => variant,
            Err(error) if compiled.contains(&key(&each.variant)) => {
                workers.warn(error.note("this autotune configuration is left out"));
                continue;
            }
            Err(error) => return Err(error),
        };
        match kernels
            .iter_mut()
            .find(|kernel| kernel.function == variant.function)
        {
            Some(kernel) => kernel.variants.push(variant),
            None => kernels.push(Kernel {
                function: variant.function.clone(),
                source: each.source.clone(),
                doc: each.doc.clone(),
                variants: vec![variant],
            }),
        }
    }
    Ok(kernels)
}

/// Reports each warning once per kernel, with the variants that it concerns.
pub(crate) fn report_warnings(bundle: &Bundle, manifest: &Manifest, workers: &Workers<'_>) {
    for Kernel { variants, .. } in bundle.kernels() {
        for warning in variants
            .iter()
            .flat_map(|variant| &variant.warnings)
            .collect::<BTreeSet<_>>()
        {
            let concerned: Vec<_> = variants
                .iter()
                .filter(|variant| variant.warnings.contains(warning))
                .collect();
            let others = match concerned.len() - 1 {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            let file = manifest.path().with_file_name(&warning.file);
            workers.warn(format_args!(
                "{}:{}: {} (in {}{others})",
                file.display(),
                warning.line,
                warning.message,
                concerned[0]
            ));
        }
    }
}
