//! Whether a build makes of recorded variants what the program ran. A build has no PyTorch and none
//! of the user's packages, so a kernel's globals may differ there.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::Path;
use std::thread;

use super::launched::Launched;
use super::tables;
use crate::cache::Cache;
use crate::error::Result;
use crate::front_end::{self, Lowered};
use crate::manifest::Manifest;
use crate::toolchain::Toolchain;
use crate::workers::Workers;

/// A note for each function among `variants` that the manifest at `path` would not give as it ran.
pub(super) fn differences(
    path: &Path,
    variants: &[Launched],
    toolchain: &Toolchain,
) -> Vec<String> {
    // In one manifest, a variant would also get the arguments that only others have.
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for variant in variants {
        let arguments: Vec<_> = variant.signature.iter().map(|(name, _)| name).collect();
        let group = groups.entry((&variant.function, arguments)).or_default();
        group.push(variant.clone());
    }
    let note = |group: Vec<Launched>| {
        let function = &group[0].function;
        match is_same(path, &group, toolchain) {
            Ok(true) => None,
            Ok(false) => Some(format!(
                "warning: `{function}` builds to other code than ran here; its globals must not \
                 depend on installed packages, or on what the program sets"
            )),
            Err(error) => Some(format!("warning: `{function}` will not build: {error}")),
        }
    };
    groups.into_values().filter_map(note).collect()
}

fn is_same(path: &Path, variants: &[Launched], toolchain: &Toolchain) -> Result<bool> {
    let manifest = Manifest::parse(path, tables::write(variants).as_bytes())?;
    let workers = Workers {
        jobs: thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
        cache: Cache::open(None),
        on_event: &|_| {},
    };
    let (built, ..) = front_end::lower(&manifest, toolchain, &workers)?;
    let gives = |built: &Lowered, ran: &Launched| {
        let renamed = front_end::renamed(&ran.linalg, &ran.function, &built.variant.symbol);
        (built.variant.linalg.unpack()).is_ok_and(|linalg| *linalg == *renamed.as_bytes())
    };
    Ok((variants.iter()).all(|ran| built.iter().any(|built| gives(built, ran))))
}
