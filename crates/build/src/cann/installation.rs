//! Finding CANN and its programs.

use std::path::{Path, PathBuf};

use crate::back_end::BackEnd;
use crate::environment;
use crate::toolchain::ENVIRONMENT_FOLDER;

const COMPILER: &str = "bishengir-compile";
pub(super) const LAST_STEP: &str = "hivmc";

/// Where `set_env.sh` finds the compilers, below CANN's root.
const PROGRAM_FOLDERS: [&str; 4] = [
    "bin",
    "tools/bishengir/bin",
    "compiler/bishengir/bin",
    "compiler/bin",
];

/// A compiler below one of these came from a Python wheel, and is never CANN's.
const WHEEL_FOLDERS: [&str; 3] = ["site-packages", "dist-packages", ENVIRONMENT_FOLDER];

/// The compilers that the shipped kernels are checked under, each with its commit. Different
/// compilers give themselves one version: CANN 9.2's is also 1.2.0.
const TESTED: [(&str, &str); 3] = [
    ("1.0.0", "e4e2ba9841d1"),
    ("1.1.0", "428ab8fdab46"),
    ("1.2.0", "8796a8ac1508"),
];

/// An installation of CANN, Huawei's software for Ascend cards.
#[derive(Clone, Debug)]
pub struct Cann {
    home: Option<PathBuf>,
    pub(super) back_end: Option<BackEnd>,
    /// `PATH`, and then CANN's own program folders.
    pub(super) search_path: Vec<PathBuf>,
}

impl Cann {
    /// Looks under `ASCEND_HOME_PATH`, in the installer's default folders and on `PATH`.
    pub fn find() -> Option<Self> {
        let home = ascend_aot_sys::cann_roots()
            .into_iter()
            .find(|root| root.is_dir());
        Self::find_in(
            home.and_then(|home| std::path::absolute(home).ok()),
            environment::search_path(),
        )
    }

    fn find_in(home: Option<PathBuf>, mut search_path: Vec<PathBuf>) -> Option<Self> {
        search_path.extend(
            home.iter()
                .flat_map(|home| PROGRAM_FOLDERS.map(|folder| home.join(folder))),
        );
        let mut cann = Self {
            home,
            back_end: None,
            search_path,
        };
        // A lone `bishengir-compile` is somebody's copy of the open part, which makes no binary.
        if cann.home.is_none() && cann.program(LAST_STEP).is_none() {
            return None;
        }
        cann.back_end = cann.program(COMPILER).map(BackEnd::at);
        Some(cann)
    }

    /// Its `bishengir-compile`. An installation of only the runtime has none.
    pub fn compiler(&self) -> Option<&Path> {
        Some(&self.back_end.as_ref()?.path)
    }

    /// That compiler's release, such as `1.1.0`.
    pub fn compiler_version(&self) -> Option<&str> {
        self.back_end.as_ref()?.version.as_deref()
    }

    /// What is amiss, with the fix: there is no compiler, or it is of an untested release.
    pub fn warning(&self) -> Option<String> {
        let Some(back_end) = &self.back_end else {
            return Some(format!(
                "CANN has no {COMPILER} here, so no NPU binaries are made; install CANN's toolkit \
                 and source its set_env.sh, or run `ascend-aot compile` on a machine that has it"
            ));
        };
        let (version, commit) = (
            back_end.name(),
            back_end.commit.as_deref().unwrap_or("unknown"),
        );
        (!TESTED.contains(&(&version, commit))).then(|| {
            let tested = TESTED.map(|(version, commit)| format!("{version} at {commit}"));
            format!(
                "{} is of an untested version ({version} at commit {commit}; tested: {}); check its binaries with `ascend-aot selftest`",
                back_end.path.display(),
                tested.join(", ")
            )
        })
    }

    /// The paths whose change can change the binaries.
    pub(crate) fn watched_paths(&self) -> Vec<PathBuf> {
        match (self.compiler(), &self.home) {
            (Some(compiler), _) => [compiler.to_owned()]
                .into_iter()
                .chain(self.program(LAST_STEP))
                .collect(),
            (None, Some(home)) => PROGRAM_FOLDERS
                .iter()
                .map(|folder| home.join(folder))
                .filter(|folder| folder.is_dir())
                .collect(),
            (None, None) => Vec::new(),
        }
    }

    pub(super) fn program(&self, name: &str) -> Option<PathBuf> {
        let is_from_wheel = |folder: &Path| {
            folder
                .iter()
                .any(|part| WHEEL_FOLDERS.iter().any(|name| part == *name))
        };
        let folders = self
            .search_path
            .iter()
            .filter(|folder| !is_from_wheel(folder));
        folders
            .map(|folder| folder.join(name))
            .find(|program| program.is_file())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_a_compiler_that_can_make_binaries_counts() {
        let root = tempfile::tempdir().unwrap();
        let folder_with = |folder: &str, programs: &[&str]| {
            let folder = root.path().join(folder);
            fs::create_dir_all(&folder).unwrap();
            programs
                .iter()
                .for_each(|program| fs::write(folder.join(program), "").unwrap());
            folder
        };
        let wheel = folder_with("site-packages/ascendnpuir/bin", &[COMPILER]);
        let lone = folder_with("lone", &[COMPILER]);
        let whole = folder_with("whole", &[COMPILER, LAST_STEP]);
        let inside = folder_with("cann/tools/bishengir/bin", &[COMPILER]);
        let home = Some(root.path().join("cann"));
        let found = |home, path: &PathBuf| {
            Some(
                Cann::find_in(home, vec![path.clone()])?
                    .compiler()?
                    .parent()?
                    .to_owned(),
            )
        };

        assert_eq!(found(None, &lone), None);
        assert_eq!(found(None, &whole).as_ref(), Some(&whole));
        assert_eq!(found(home.clone(), &whole), Some(whole));
        assert_eq!(found(home, &wheel), Some(inside));
    }
}
