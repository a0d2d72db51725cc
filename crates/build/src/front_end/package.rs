//! The embedded Python package: its files, and how a program of it is run.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::error::{Error, Result};
use crate::process::Finished;
use crate::toolchain::Toolchain;
use crate::{files, process};

const NAME: &str = "ascend_aot_front_end";

macro_rules! embed {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("python/", $name)))),*] };
}

/// All that lowering a kernel depends on.
pub(super) const LOWERING: &[(&str, &str)] = embed!(
    "__init__.py" "__main__.py" "adapt.py" "binding.py" "constants.py" "diagnose.py" "loader.py"
    "lower.py" "mistake.py" "parameters.py" "pitfalls/__init__.py" "pitfalls/dots.py"
    "pitfalls/flow.py" "pitfalls/loops.py" "pitfalls/lowering.py" "pitfalls/masks.py"
    "pitfalls/mend.py" "pitfalls/oldest.py" "pitfalls/rewrite.py" "pitfalls/ttir.py"
    "pitfalls/warn.py" "placeholder.py" "statements.py" "unsaid.py" "variables.py"
);

const INTERPRETER: &[(&str, &str)] = embed!(
    "interpreter/__init__.py" "interpreter/__main__.py" "interpreter/arithmetic.py"
    "interpreter/builder.py" "interpreter/compare.py" "interpreter/dump.py" "interpreter/folds.py"
    "interpreter/memory.py" "interpreter/trial.py" "interpreter/walker.py"
);

#[derive(Clone, Copy)]
pub(crate) enum Program {
    /// Lowers variants of a kernel.
    Lower,
    /// Judges dumped launches.
    Interpret,
}

pub(crate) fn write(folder: &Path) -> Result<()> {
    let package = folder.join(NAME);
    for part in ["pitfalls", "interpreter"] {
        fs::create_dir_all(package.join(part)).map_err(Error::io("create", &package))?;
    }
    let mut all = LOWERING.iter().chain(INTERPRETER);
    all.try_for_each(|(name, code)| files::write(&package.join(name), code))
}

/// The same sources must give the same bundle, whatever the shell has set for Triton.
pub(super) fn is_withheld(variable: &str) -> bool {
    ["TRITON_", "MLIR_", "LLVM_"]
        .iter()
        .any(|start| variable.starts_with(start))
}

impl Program {
    /// The JSON that answers `request`, which is empty if Python crashed. `root` is the manifest's
    /// folder, in full.
    pub(crate) fn run(
        self,
        request: &str,
        root: &Path,
        toolchain: &Toolchain,
    ) -> Result<(Vec<u8>, Finished)> {
        let scratch = files::scratch_folder()?;
        let folder = scratch.path();
        let mut python = Command::new(toolchain.python());
        python.args(["-I", "-B", "-X", "utf8"]).args([folder, root]);
        for (name, _) in env::vars_os().filter(|(name, _)| is_withheld(&name.to_string_lossy())) {
            python.env_remove(name);
        }
        let module = match self {
            Self::Lower => "__main__",
            Self::Interpret => {
                // The jobs already fill the processors.
                python.env("OPENBLAS_NUM_THREADS", "1");
                "interpreter.__main__"
            }
        };

        write(folder)?;
        files::write(
            &folder.join("__main__.py"),
            format!("import {NAME}.{module}"),
        )?;
        files::write(&folder.join("job.json"), request)?;
        let finished = process::run(python.env("TRITON_CACHE_DIR", folder).current_dir(folder))?;
        let outcome = fs::read(folder.join("outcome.json")).unwrap_or_default();
        Ok((outcome, finished))
    }
}
