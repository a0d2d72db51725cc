//! The pinned compilers, in a Python virtual environment of their own.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{self, Path, PathBuf};
use std::process::Command;

use crate::error::{Error, ErrorKind, Result};
use crate::{environment, files, process};

/// Names the toolchain's folder.
pub(crate) const FOLDER_VARIABLE: &str = "ASCEND_AOT_TOOLCHAIN";

/// Installed without their declared dependencies; the last three are all that Triton imports.
const PINS: [&str; 5] = [
    "triton-ascend==3.2.0",
    "ascendnpu-ir==1.2.0",
    "numpy==2.2.6",
    "pybind11==3.0.1",
    "setuptools==80.9.0",
];
pub(crate) const ENVIRONMENT_FOLDER: &str = "ascend-aot-venv";
const PINNED_COMPILER: &str = "1.2.0";
const DEFAULT_FOLDER: &str = "toolchain-3.2.0-1.2.0";

/// The interpreters that both wheels are built for, best first.
const PYTHONS: [&str; 3] = ["python3.11", "python3.10", "python3"];
const PYTHON_CHECK: &str =
    "import sys, ensurepip; sys.exit(sys.version_info[:2] not in [(3, 10), (3, 11)])";

/// `bishengir-compile` has no flag that stops before `hivmc`, so this takes the place of `hivmc`
/// and keeps its input.
const CAPTURE_SCRIPT: &str = r#"#!/bin/sh
[ "$1" = --version ] && echo "hivmc 0.2.0" && exit
command -p cp "$1" "$SCHEDULED_PROGRAM"
"#;

/// Triton-Ascend and Huawei's `bishengir-compile`, at the versions that this release pins.
///
/// It is needed to compile Python to a bundle, and for nothing after that.
///
/// ```no_run
/// let toolchain = ascend_aot_build::Toolchain::locate()?;
/// toolchain.install(|step| eprintln!("{step}"))?;
/// # Ok::<(), ascend_aot_build::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Toolchain {
    directory: PathBuf,
}

impl Toolchain {
    /// The compilers and their versions.
    pub const PACKAGES: &str = "triton-ascend 3.2.0, ascendnpu-ir 1.2.0";

    /// The releases of `bishengir-compile` that [`compiler`](Self::compiler) can give, oldest first.
    pub const COMPILERS: [&str; 3] = ["1.0.0", "1.1.0", PINNED_COMPILER];

    /// The toolchain's place, installed or not: `ASCEND_AOT_TOOLCHAIN`, or else a folder in
    /// `$XDG_CACHE_HOME/ascend-aot` or `~/.cache/ascend-aot`.
    ///
    /// # Errors
    ///
    /// If that variable is unset and there is no home folder.
    pub fn locate() -> Result<Self> {
        let directory = environment::variable(FOLDER_VARIABLE)
            .map(PathBuf::from)
            .or_else(|| Some(environment::user_cache()?.join(DEFAULT_FOLDER)))
            .ok_or_else(|| {
                failure(format!(
                    "there is no home folder for the toolchain; set {FOLDER_VARIABLE}"
                ))
            })?;
        let directory = path::absolute(&directory).map_err(Error::io("find", &directory))?;
        Ok(Self { directory })
    }

    /// The folder that holds it.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Whether an installation of these versions has run to its end there.
    pub fn is_installed(&self) -> bool {
        fs::read_to_string(self.receipt()).is_ok_and(|receipt| receipt == Self::identity())
            && self.python().is_file()
            && self.compilers().is_dir()
    }

    /// Installs it with pip, unless it is installed: about 300 MB to download and 1 GB on disk.
    /// Each step is announced to `on_step`. Several processes may call this at once.
    ///
    /// # Errors
    ///
    /// If no Python 3.10 or 3.11 is on `PATH`, or pip fails.
    pub fn install(&self, mut on_step: impl FnMut(&str)) -> Result<()> {
        if self.is_installed() {
            return Ok(());
        }
        let python = find_python()?;
        fs::create_dir_all(&self.directory).map_err(Error::io("create", &self.directory))?;
        let _lock = self.lock()?;
        if self.is_installed() {
            return Ok(());
        }
        // The receipt is written last, so an interrupted installation never counts.
        let _ = fs::remove_file(self.receipt());

        on_step(&format!(
            "creating a Python environment in {}",
            self.directory.display()
        ));
        succeed(
            "create a Python environment",
            Command::new(python)
                .args(["-I", "-m", "venv", "--clear"])
                .arg(self.environment()),
        )?;
        on_step(&format!("downloading and installing {}", Self::PACKAGES));
        succeed("install the toolchain", self.pip_install().args(PINS))?;
        on_step("checking the installation");
        self.link_compilers()?;
        self.write_capture_script()?;
        succeed(
            "load Triton-Ascend",
            Command::new(self.python()).args([
                "-I",
                "-c",
                "import triton.backends.ascend.compiler",
            ]),
        )?;
        succeed(
            "run bishengir-compile",
            Command::new(self.scheduler()).arg("--version"),
        )?;
        files::write_whole(&self.receipt(), Self::identity().as_bytes())
    }

    /// The `bishengir-compile` of one of the [`COMPILERS`](Self::COMPILERS). An older release is
    /// installed with pip on first use, which is announced to `on_step`.
    ///
    /// # Errors
    ///
    /// If `release` is not one of those, the toolchain is not installed, or pip fails.
    pub fn compiler(&self, release: &str, mut on_step: impl FnMut(&str)) -> Result<PathBuf> {
        if !Self::COMPILERS.contains(&release) {
            let known = Self::COMPILERS.join(", ");
            let message = format!("there is no compiler {release:?}; the releases are {known}");
            return Err(Error::new(ErrorKind::Setting, message));
        }
        if !self.is_installed() {
            return Err(Self::missing(&format!("compiler {release} was asked for")));
        }
        if release == PINNED_COMPILER {
            return Ok(self.scheduler());
        }
        let folder = self.environment().join(format!("ascendnpu-ir-{release}"));
        let program = folder.join("ascendnpuir/bin/bishengir-compile");
        if program.is_file() {
            return Ok(program);
        }
        let _lock = self.lock()?;
        if !program.is_file() {
            on_step(&format!(
                "downloading and installing ascendnpu-ir {release}"
            ));
            // It gets its name last, so an interrupted installation never counts.
            let partial = self.environment().join("partial");
            for stale in [&partial, &folder] {
                let _ = fs::remove_dir_all(stale);
            }
            succeed(
                &format!("install compiler {release}"),
                (self.pip_install().arg("--target").arg(&partial))
                    .arg(format!("ascendnpu-ir=={release}")),
            )?;
            fs::rename(&partial, &folder).map_err(Error::io("create", &folder))?;
        }
        Ok(program)
    }

    /// The error for a compile that needs it, for the reason `why`, and does not find it.
    pub(crate) fn missing(why: &str) -> Error {
        let place =
            Self::locate().map(|toolchain| format!(" in {}", toolchain.directory.display()));
        failure(format!(
            "{why}\ncompiling the kernels needs the toolchain ({}), which is not installed{}\n\
             install it with `ascend-aot toolchain install`",
            Self::PACKAGES,
            place.unwrap_or_default()
        ))
    }

    /// Text that changes whenever the compilers do.
    pub(crate) fn identity() -> String {
        PINS.join("\n")
    }

    pub(crate) fn python(&self) -> PathBuf {
        self.environment().join("bin/python")
    }

    /// The wheel's `bishengir-compile`.
    pub(crate) fn scheduler(&self) -> PathBuf {
        self.compilers().join("bishengir-compile")
    }

    pub(crate) fn optimiser(&self) -> PathBuf {
        self.compilers().join("bishengir-opt")
    }

    /// Holds a `hivmc` that copies its input to the file that `SCHEDULED_PROGRAM` names.
    pub(crate) fn capture_folder(&self) -> PathBuf {
        self.environment().join("capture")
    }

    /// Everything but the lock and the receipt is in here, so that a folder of the user's own
    /// choosing loses nothing when the environment is made afresh.
    fn environment(&self) -> PathBuf {
        self.directory.join(ENVIRONMENT_FOLDER)
    }

    fn compilers(&self) -> PathBuf {
        self.environment().join("compilers")
    }

    fn receipt(&self) -> PathBuf {
        self.directory.join("installed.txt")
    }

    /// Keeps other installers out until the file is dropped.
    fn lock(&self) -> Result<File> {
        let path = self.directory.join("install.lock");
        let lock = File::create(&path).map_err(Error::io("create", &path))?;
        lock.lock().map_err(Error::io("lock", &path))?;
        Ok(lock)
    }

    fn pip_install(&self) -> Command {
        let mut pip = Command::new(self.python());
        pip.args(["-I", "-m", "pip", "install"]);
        pip.args(["--quiet", "--no-deps", "--only-binary=:all:"]);
        pip
    }

    /// Gives the wheel's programs a path that does not depend on Python's version.
    fn link_compilers(&self) -> Result<()> {
        let lib = self.environment().join("lib");
        let pythons = fs::read_dir(&lib).map_err(Error::io("read", &lib))?;
        let target = pythons
            .flatten()
            .map(|python| {
                Path::new("lib")
                    .join(python.file_name())
                    .join("site-packages/ascendnpuir/bin")
            })
            .find(|target| self.environment().join(target).is_dir())
            .ok_or_else(|| failure("the ascendnpu-ir wheel holds no compilers".into()))?;
        symlink(target, self.compilers()).map_err(Error::io("create", &self.compilers()))
    }

    fn write_capture_script(&self) -> Result<()> {
        let script = self.capture_folder().join("hivmc");
        fs::create_dir_all(self.capture_folder())
            .and_then(|()| fs::write(&script, CAPTURE_SCRIPT))
            .and_then(|()| fs::set_permissions(&script, Permissions::from_mode(0o755)))
            .map_err(Error::io("write", &script))
    }
}

fn find_python() -> Result<&'static str> {
    let suits = |python: &&str| {
        process::run(Command::new(python).args(["-I", "-c", PYTHON_CHECK]))
            .is_ok_and(|run| run.status.success())
    };
    PYTHONS.into_iter().find(suits).ok_or_else(|| {
        failure(format!(
            "the toolchain needs Python 3.10 or 3.11 with its venv module, and none of {} on PATH \
             is that; install one (on Debian 12 or Ubuntu 22.04: `apt install python3-venv`)",
            PYTHONS.join(", ")
        ))
    })
}

fn succeed(aim: &str, command: &mut Command) -> Result<()> {
    let finished = process::run(command)?;
    if finished.status.success() {
        return Ok(());
    }
    Err(failure(format!("could not {aim} {}", finished.report())))
}

fn failure(message: String) -> Error {
    Error::new(ErrorKind::Toolchain, message)
}
