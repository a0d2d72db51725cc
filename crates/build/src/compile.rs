//! A manifest to a bundle, by both legs: the toolchain's and CANN's.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::{fmt, iter, thread};

use ascend_aot_bundle::{Bundle, Kernel, Variant};

use crate::back_end::BackEnd;
use crate::cache::{Cache, Outcome};
use crate::cann::{self, Cann, SOC_VARIABLE, Socs};
use crate::emulator::Scheduler;
use crate::error::{Error, ErrorKind, Result, bundle_error};
use crate::front_end::{self, Lowered};
use crate::manifest::Manifest;
use crate::toolchain::Toolchain;
use crate::workers::{Event, Workers};
use crate::{files, sources};

/// Compiles a manifest to a bundle file.
///
/// The bundle always gets emulator programs, and NPU binaries where [`Cann`] has a compiler.
///
/// ```no_run
/// use ascend_aot_build::{Compile, Event};
///
/// Compile::new("kernels/kernels.toml")
///     .on_event(|event| {
///         if let Event::Warning(warning) = event {
///             eprintln!("warning: {warning}");
///         }
///     })
///     .write("kernels/kernels.bundle")?;
/// # Ok::<(), ascend_aot_build::Error>(())
/// ```
#[must_use]
pub struct Compile<'a> {
    manifest: PathBuf,
    jobs: NonZeroUsize,
    cache: bool,
    socs: Option<String>,
    scheduler: Option<PathBuf>,
    on_event: Box<dyn Fn(Event<'_>) + Sync + 'a>,
}

impl fmt::Debug for Compile<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compile")
            .field("manifest", &self.manifest)
            .finish_non_exhaustive()
    }
}

impl<'a> Compile<'a> {
    /// Prepares to compile a `kernels.toml`.
    pub fn new(manifest: impl AsRef<Path>) -> Self {
        Self {
            manifest: manifest.as_ref().to_owned(),
            jobs: thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            cache: true,
            socs: None,
            scheduler: None,
            on_event: Box::new(|_| {}),
        }
    }

    /// How many compilers run at once. The default is one for each processor.
    pub fn jobs(mut self, jobs: NonZeroUsize) -> Self {
        self.jobs = jobs;
        self
    }

    /// Whether to keep and reuse results in `~/.cache/ascend-aot/compiled`, as is the default.
    pub fn cache(mut self, cache: bool) -> Self {
        self.cache = cache;
        self
    }

    /// The chips to make NPU binaries for, separated by commas, or `none`. The default is
    /// `ASCEND_AOT_SOC`, or else the local card's chip, or else one A2 and one A3 chip.
    pub fn socs(mut self, list: &str) -> Self {
        self.socs = Some(list.to_owned());
        self
    }

    /// Receives progress and warnings, from several threads.
    pub fn on_event(mut self, on_event: impl Fn(Event<'_>) + Sync + 'a) -> Self {
        self.on_event = Box::new(on_event);
        self
    }

    /// Schedules the emulator programs with another release of `bishengir-compile`.
    #[doc(hidden)]
    pub fn scheduler(mut self, program: PathBuf) -> Self {
        self.scheduler = Some(program);
        self
    }

    /// Compiles, and replaces `out` with the bundle. A failure leaves `out` as it was.
    ///
    /// Without the [`Toolchain`], this starts from the bundle that is committed beside the
    /// manifest, if that is up to date. So a machine with CANN needs no Python.
    ///
    /// # Errors
    ///
    /// If the manifest or a kernel is wrong, a compiler fails, or the toolchain is needed and
    /// not installed.
    pub fn write(self, out: impl AsRef<Path>) -> Result<Bundle> {
        let out = out.as_ref();
        let manifest = Manifest::read(&self.manifest)?;
        let socs = chosen_socs(self.socs.as_deref())?;
        check_output(out)?;
        let cache = files::user_cache()
            .filter(|_| self.cache)
            .map(|folder| folder.join("compiled"));
        let workers = Workers {
            jobs: self.jobs,
            cache: Cache(cache),
            on_event: &self.on_event,
        };

        let bundle = match Toolchain::locate() {
            Ok(toolchain) if toolchain.is_installed() => {
                from_python(&manifest, &toolchain, self.scheduler, &workers)?
            }
            _ => {
                let bundle = committed_bundle(&manifest).map_err(|why| needs_toolchain(&why))?;
                report_warnings(&bundle, &manifest, &workers);
                bundle
            }
        };
        refuse_overwriting(
            out,
            bundle
                .sources()
                .iter()
                .map(|source| manifest.root().join(&source.path)),
        )?;
        let bundle = cann::add_binaries(bundle, Cann::find().as_ref(), socs, &workers)?;
        files::write_whole(out, &bundle.to_bytes().map_err(bundle_error)?)?;
        Ok(bundle)
    }
}

/// The chips in `list`, or else in the environment.
pub(crate) fn chosen_socs(list: Option<&str>) -> Result<Socs> {
    let variable = files::variable(SOC_VARIABLE).unwrap_or_default();
    Socs::parse(list.unwrap_or(&variable.to_string_lossy()))
}

/// The bundle beside the manifest if it is up to date, or why there is none to use.
pub(crate) fn committed_bundle(manifest: &Manifest) -> std::result::Result<Bundle, String> {
    let path = manifest.committed_bundle();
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

pub(crate) fn needs_toolchain(why: &str) -> Error {
    let place =
        Toolchain::locate().map(|toolchain| format!(" in {}", toolchain.directory().display()));
    let message = format!(
        "{why}\ncompiling the kernels needs the toolchain ({}), which is not installed{}\n\
         install it with `ascend-aot toolchain install`",
        Toolchain::PACKAGES,
        place.unwrap_or_default()
    );
    Error::new(ErrorKind::Toolchain, message)
}

/// Runs the toolchain's leg: a bundle with emulator programs.
pub(crate) fn from_python(
    manifest: &Manifest,
    toolchain: &Toolchain,
    scheduler: Option<PathBuf>,
    workers: &Workers<'_>,
) -> Result<Bundle> {
    let (lowered, python_files) = front_end::lower(manifest, toolchain, workers)?;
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
    let bundle = Bundle::new(sources, gather(&lowered, results, workers)?).map_err(bundle_error)?;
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
fn report_warnings(bundle: &Bundle, manifest: &Manifest, workers: &Workers<'_>) {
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

/// Refuses a bad `out` before the compile rather than after it.
fn check_output(out: &Path) -> Result<()> {
    let folder = files::folder_of(out);
    if out.is_dir() || !folder.is_dir() {
        let problem = if out.is_dir() {
            "it is a folder".to_owned()
        } else {
            format!("there is no folder {}", folder.display())
        };
        return Err(Error::new(
            ErrorKind::Io,
            format_args!("cannot write {}: {problem}", out.display()),
        ));
    }
    Ok(())
}

fn refuse_overwriting(out: &Path, mut sources: impl Iterator<Item = PathBuf>) -> Result<()> {
    let Ok(target) = out.canonicalize() else {
        return Ok(());
    };
    if sources.any(|source| source.canonicalize().is_ok_and(|source| source == target)) {
        let message = format!(
            "{} is one of the bundle's own sources; name another output",
            out.display()
        );
        return Err(Error::new(ErrorKind::Setting, message));
    }
    Ok(())
}
