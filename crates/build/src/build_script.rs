//! What a `build.rs` calls.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use ascend_aot_bundle::{Bundle, is_identifier};

use crate::cache::Cache;
use crate::cann::{self, Cann, SOC_VARIABLE, Socs};
use crate::cargo::{warn, watch_absent, watch_path, watch_variable};
use crate::error::{Error, ErrorKind, Result, bundle_error};
use crate::exclusions::Exclusions;
use crate::manifest::Manifest;
use crate::prebuilt::Prebuilt;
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
    module: Option<String>,
    excluded: Vec<String>,
    prebuilt_variable: Option<String>,
}

impl Build {
    /// Prepares to build a manifest, whose path is relative to the crate's root.
    pub fn new(manifest: impl AsRef<Path>) -> Self {
        Self {
            manifest: manifest.as_ref().to_owned(),
            module: None,
            excluded: Vec::new(),
            prebuilt_variable: None,
        }
    }

    /// Names the generated files `NAME.rs` and `NAME.bundle`, so that one build script can build
    /// several manifests that have the same file name.
    ///
    /// ```no_run
    /// for family in ["norm", "attention"] {
    ///     ascend_aot_build::Build::new(format!("src/{family}/kernels.toml")).module(family).run()?;
    /// }
    /// # Ok::<(), ascend_aot_build::Error>(())
    /// ```
    pub fn module(mut self, name: &str) -> Self {
        self.module = Some(name.to_owned());
        self
    }

    /// Leaves out the variants that have all of these types and constants, such as `"T=fp32"`:
    /// they are neither embedded nor compiled for a card. Each call leaves out more.
    ///
    /// The launchers keep their items and types, so the same code compiles with and without. To
    /// select a variant that was left out is an error at run time.
    pub fn exclude(mut self, select: &str) -> Self {
        self.excluded.push(select.to_owned());
        self
    }

    /// Names an environment variable that, when set, gives the path of a bundle from
    /// `ascend-aot compile`. That bundle is checked against the sources and embedded, and nothing
    /// is compiled.
    ///
    /// The path may also be a folder of `*.bundle` files, of which each build takes the one that
    /// was compiled from its manifest. So builds can share a variable, as those of `ascend-aot`
    /// and its own crates share `ASCEND_AOT_BUNDLE`. Since one file cannot serve them all, a build
    /// with a [`module`](Self::module) name passes over a file of other kernels, with a warning.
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
        let exclusions = Exclusions::parse(&self.excluded, &manifest)?;
        let stem = out_dir.join(self.output_name()?);
        let bundle_path = stem.with_extension("bundle");
        claim(&bundle_path, &self.manifest)?;
        let (whole, embedded) = match self.prebuilt(&manifest)? {
            Some(whole) => (whole.clone(), exclusions.apply(&whole)?),
            None => build(&manifest, &exclusions, &out_dir)?,
        };
        for source in whole.sources().iter().skip(1) {
            watch_path(&manifest.root().join(&source.path));
        }
        let absent = whole.lookups().absent.iter();
        let absent = absent.map(|path| manifest.root().join(path));
        let links = stem.with_extension("absent");
        watch_absent(absent.chain([committed::path(&manifest)]), &links)
            .map_err(Error::io("create", &links))?;

        files::write_whole(&bundle_path, &embedded.to_bytes().map_err(bundle_error)?)?;
        let launchers = codegen::launchers(&whole, &embedded, &bundle_path).map_err(|cause| {
            Error::new(
                ErrorKind::Manifest,
                format_args!("{}: {cause}", self.manifest.display()),
            )
        })?;
        files::write_whole(&stem.with_extension("rs"), launchers.as_bytes())
    }

    fn output_name(&self) -> Result<&OsStr> {
        match &self.module {
            None => Ok(self.manifest.file_name().unwrap_or_default()),
            Some(name) if is_identifier(name) => Ok(name.as_ref()),
            Some(name) => Err(Error::new(
                ErrorKind::Setting,
                format_args!(
                    "module({name:?}): use ASCII letters, digits and underscores, with no digit first"
                ),
            )),
        }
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
        let prebuilt = Prebuilt {
            variable,
            path,
            manifest,
        };
        let bundle = prebuilt.open()?;
        if self.module.is_some() && prebuilt.is_for_other_kernels(&bundle) {
            warn(&prebuilt.describe(format_args!(
                "it holds other kernels, so {} is built as usual; name a folder with a bundle for \
                 each manifest",
                self.manifest.display()
            )));
            return Ok(None);
        }
        prebuilt.check_sources(&bundle)?;
        if (bundle.variants()).any(|variant| variant.npu_images().next().is_none()) {
            let problem = "it holds no NPU binaries, so its kernels run only on the emulator";
            warn(&prebuilt.describe(problem));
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
            "{} and {} would generate the same files; give each its own name with `Build::module`",
            first.display(),
            manifest.display()
        ),
    ))
}

/// The whole bundle, and what is embedded of it.
fn build(
    manifest: &Manifest,
    exclusions: &Exclusions<'_>,
    out_dir: &Path,
) -> Result<(Bundle, Bundle)> {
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
    if committed.exists() {
        watch_path(&committed);
    }
    let bundle = match committed::fresh_bundle(manifest) {
        Ok(bundle) => {
            if let Some(warning) = sources::variables_warning(&bundle, &committed) {
                warn(&warning);
            }
            bundle
        }
        Err(why) => {
            let toolchain = installed_toolchain(&why)?;
            if committed.exists() {
                warn(&format!("{why}; compiling the kernels for this build only"));
            }
            let bundle = from_python::compile(manifest, &toolchain, None, &workers)?;
            for name in &bundle.lookups().variables {
                watch_variable(name);
            }
            bundle
        }
    };
    let cann = Cann::find();
    cann.iter()
        .flat_map(Cann::watched_paths)
        .for_each(|path| watch_path(&path));
    let embedded = cann::add_binaries(exclusions.apply(&bundle)?, cann.as_ref(), socs, &workers)?;
    Ok((bundle, embedded))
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
