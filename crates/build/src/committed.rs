//! The bundle that is committed beside a manifest, so that a build needs no Python.

use std::path::PathBuf;

use ascend_aot_bundle::Bundle;

use crate::manifest::Manifest;
use crate::sources;

/// Where it lies, if there is one.
pub(crate) fn path(manifest: &Manifest) -> PathBuf {
    manifest.path().with_extension("bundle")
}

/// The bundle if it is up to date, or why there is none to use.
pub(crate) fn fresh_bundle(manifest: &Manifest) -> Result<Bundle, String> {
    let path = path(manifest);
    if !path.exists() {
        return Err(format!("there is no compiled {}", path.display()));
    }
    let bundle = Bundle::open(&path).map_err(|cause| format!("{}: {cause}", path.display()))?;
    match sources::first_change(&bundle, &manifest.source, manifest.root()) {
        Some(file) => Err(format!(
            "{} is stale: {file} has changed since it was compiled",
            path.display()
        )),
        None => Ok(bundle),
    }
}
