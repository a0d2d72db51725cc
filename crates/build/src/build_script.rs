//! What a `build.rs` calls.

use std::collections::BTreeMap;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use ascend_aot_bundle::Bundle;

use crate::cache::Cache;
use crate::cann::{self, Cann, SOC_VARIABLE, Socs};
use crate::error::{Error, ErrorKind, Result, bundle_error};
use crate::manifest::Manifest;
use crate::toolchain::{self, Toolchain};
use crate::workers::{Event, Workers};
use crate::{codegen, committed, environment, files, from_python, sources};

/// Lets a build install the toolchain. The command that does so cannot itself be built while
/// its own kernels are stale.
const INSTALL_VARIABLE: &str = "ASCEND_AOT_INSTALL_TOOLCHAIN";

/// Embeds a crate's kernels, from its build script.
///
/// For `kernels/kernels.toml`, the bundle is `kernels/kernels.bundle` if that file is up to date.
/// Otherwise the kernels are compiled, which needs `ascend-aot toolchain install`. Where CANN's
/// compiler is found, NPU binaries are added. The bundle and its launchers go to `OUT_DIR`, as
/// `kernels.bundle` and `kernels.rs`; nothing in the crate's own folder is changed.
///
/// ```no_run
/// fn main() -> Result<(), ascend_aot_build::Error> {
///     ascend_aot_build::Build::new("kernels/kernels.toml").run()
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Build {
    manifest: PathBuf,
    prebuilt_variable: Option<String>,
}

impl Build {
    /// Prepares to build a manifest, whose path is relative to the crate's root.
    pub fn new(manifest: impl AsRef<Path>) -> Self {
        Self {
            manifest: manifest.as_ref().to_owned(),
            prebuilt_variable: None,
        }
    }

    /// Names an environment variable that, when set, gives the path of a bundle from
    /// `ascend-aot compile`. That bundle is checked against the sources and embedded as it is,
    /// and nothing is compiled. Each crate needs a variable of its own: `ASCEND_AOT_BUNDLE` is
    /// the one for the kernels of `ascend-aot` itself.
    pub fn prebuilt_from_env(mut self, variable: &str) -> Self {
        self.prebuilt_variable = Some(variable.to_owned());
        self
    }

    /// Builds, and tells Cargo when to build again.
    ///
    /// # Errors
    ///
    /// If the manifest or a kernel is wrong, a compiler fails, or the toolchain is needed and
    /// not installed.
    pub fn run(self) -> Result<()> {
        let out_dir = environment::variable("OUT_DIR")
            .map(PathBuf::from)
            .ok_or_else(|| {
                Error::new(
                    ErrorKind::Setting,
                    "OUT_DIR is not set; outside a build script, run `ascend-aot compile`",
                )
            })?;
        let manifest = Manifest::read(&self.manifest)?;
        watch_path(manifest.path());
        let stem = out_dir.join(self.manifest.file_name().unwrap_or_default());
        let bundle_path = stem.with_extension("bundle");
        claim(&bundle_path, &self.manifest)?;
        let bundle = match self.prebuilt(&manifest)? {
            Some(bundle) => bundle,
            None => build(&manifest, &out_dir)?,
        };
        for source in bundle.sources().iter().skip(1) {
            watch_path(&manifest.root().join(&source.path));
        }

        files::write_whole(&bundle_path, &bundle.to_bytes().map_err(bundle_error)?)?;
        let launchers = codegen::launchers(&bundle, &bundle_path).map_err(|cause| {
            Error::new(
                ErrorKind::Manifest,
                format_args!("{}: {cause}", self.manifest.display()),
            )
        })?;
        files::write_whole(&stem.with_extension("rs"), launchers.as_bytes())
    }

    fn prebuilt(&self, manifest: &Manifest) -> Result<Option<Bundle>> {
        let Some(variable) = &self.prebuilt_variable else {
            return Ok(None);
        };
        watch_variable(variable);
        let Some(path) = environment::variable(variable).map(PathBuf::from) else {
            return Ok(None);
        };
        watch_path(&path);
        let refuse = |problem: String| {
            Error::new(
                ErrorKind::Bundle,
                format_args!("{variable}={}: {problem}", path.display()),
            )
        };
        let bundle = Bundle::open(&path).map_err(|cause| {
            let hint = if path.is_relative() && !path.exists() {
                "; give an absolute path, since Cargo builds each crate in its own folder"
            } else {
                ""
            };
            refuse(format!("{cause}{hint}"))
        })?;
        if let Some(file) = sources::first_change(&bundle, &manifest.source, manifest.root()) {
            let manifest = fs::canonicalize(manifest.path()).unwrap_or_default();
            return Err(refuse(format!(
                "the bundle was compiled from other sources: {file} differs; make it again with \
                 `ascend-aot compile {} --out BUNDLE`, or unset the variable",
                manifest.display()
            )));
        }
        if bundle
            .variants()
            .any(|variant| variant.npu_images().next().is_none())
        {
            warn(&format!(
                "{variable}={} holds no NPU binaries, so its kernels run only on the emulator",
                path.display()
            ));
        }
        Ok(Some(bundle))
    }
}

/// Keeps one build script's manifests from overwriting each other's results.
fn claim(output: &Path, manifest: &Path) -> Result<()> {
    static MANIFESTS: Mutex<BTreeMap<PathBuf, PathBuf>> = Mutex::new(BTreeMap::new());
    let mut manifests = MANIFESTS.lock().unwrap_or_else(PoisonError::into_inner);
    let first = manifests
        .entry(output.to_owned())
        .or_insert_with(|| manifest.to_owned());
    if first == manifest {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Manifest,
        format_args!(
            "{} and {} would generate the same files; give them different file names",
            first.display(),
            manifest.display()
        ),
    ))
}

fn build(manifest: &Manifest, out_dir: &Path) -> Result<Bundle> {
    let variables = [
        SOC_VARIABLE,
        "ASCEND_HOME_PATH",
        "ASCEND_TOOLKIT_HOME",
        "BISHENG_INSTALL_PATH",
    ];
    variables.into_iter().for_each(watch_variable);
    let socs = Socs::chosen(None)?;
    let jobs = environment::variable("NUM_JOBS").and_then(|jobs| jobs.to_str()?.parse().ok());
    let workers = Workers {
        jobs: jobs.unwrap_or(NonZeroUsize::MIN),
        cache: Cache::open(Some(out_dir.join("ascend-aot-cache"))),
        on_event: &show,
    };

    let committed = committed::path(manifest);
    // Cargo would rerun at every build for a watched file that does not exist.
    if committed.exists() {
        watch_path(&committed);
    }
    let bundle = match committed::fresh_bundle(manifest) {
        Ok(bundle) => bundle,
        Err(why) => {
            let toolchain = installed_toolchain(&why)?;
            if committed.exists() {
                warn(&format!("{why}; compiling the kernels for this build only"));
            }
            from_python::compile(manifest, &toolchain, None, &workers)?
        }
    };
    let cann = Cann::find();
    cann.iter()
        .flat_map(Cann::watched_paths)
        .for_each(|path| watch_path(&path));
    cann::add_binaries(bundle, cann.as_ref(), socs, &workers)
}

fn installed_toolchain(why_needed: &str) -> Result<Toolchain> {
    watch_variable(toolchain::FOLDER_VARIABLE);
    let toolchain = Toolchain::locate()?;
    if environment::is_switched_on(INSTALL_VARIABLE)? {
        toolchain.install(|step| eprintln!("{step}"))?;
    }
    if !toolchain.is_installed() {
        let alternative = format!("or, without that command, build once with {INSTALL_VARIABLE}=1");
        return Err(Toolchain::missing(why_needed).note(alternative));
    }
    Ok(toolchain)
}

fn show(event: Event<'_>) {
    match event {
        Event::Progress(step) => eprintln!("[{}/{}] {step}", step.done, step.total),
        Event::Warning(message) => warn(message),
    }
}

/// Cargo reads each line as an instruction, so every line of the text needs the prefix.
fn warn(message: &str) {
    for line in message.lines() {
        println!("cargo::warning={line}");
    }
}

fn watch_path(path: &Path) {
    println!(
        "cargo::rerun-if-changed={}",
        path.display().to_string().replace('\n', " ")
    );
}

fn watch_variable(name: &str) {
    println!("cargo::rerun-if-env-changed={name}");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_manifests_cannot_generate_the_same_files() {
        let claim = |output: &str, manifest: &str| claim(output.as_ref(), manifest.as_ref());
        claim("k.bundle", "a/k.toml").unwrap();
        claim("k.bundle", "a/k.toml").unwrap();
        claim("other.bundle", "a/other.toml").unwrap();
        let message = claim("k.bundle", "b/k.toml").unwrap_err().to_string();
        assert!(message.contains("a/k.toml and b/k.toml"), "{message}");
    }
}
