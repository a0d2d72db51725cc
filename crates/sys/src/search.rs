//! Where CANN's libraries may be.

use std::env;
use std::path::PathBuf;

/// The folders that may hold CANN, best first: those that `set_env.sh` names, then the
/// installer's defaults. They need not exist.
pub fn cann_roots() -> Vec<PathBuf> {
    let mut roots = configured_roots();
    roots.extend(default_roots());
    roots
}

/// The files to try, best first. A bare name stands for the dynamic loader's own search.
pub(crate) fn library_candidates(names: &[&str]) -> Vec<PathBuf> {
    // Only `lib64`: `devlib` beside it holds link-time stubs with the same names.
    let libraries = |root: PathBuf| names.iter().map(move |name| root.join("lib64").join(name));
    let mut candidates: Vec<_> = configured_roots().into_iter().flat_map(libraries).collect();
    candidates.extend(names.iter().map(PathBuf::from));
    candidates.extend(default_roots().into_iter().flat_map(libraries));
    candidates
}

fn configured_roots() -> Vec<PathBuf> {
    let variables = ["ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME"];
    let mut roots: Vec<_> = variables.into_iter().filter_map(folder_in).collect();
    roots.dedup();
    roots
}

fn default_roots() -> Vec<PathBuf> {
    [Some(PathBuf::from("/usr/local")), folder_in("HOME")]
        .into_iter()
        .flatten()
        .flat_map(|base| ["Ascend/cann", "Ascend/ascend-toolkit/latest"].map(|to| base.join(to)))
        .collect()
}

fn folder_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}
