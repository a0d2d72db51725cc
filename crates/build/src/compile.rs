//! What `ascend-aot compile` calls.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::{fmt, iter, thread};

use ascend_aot_bundle::Bundle;

use crate::cache::Cache;
use crate::cann::{self, Cann, Socs};
use crate::error::{Error, ErrorKind, Result, bundle_error};
use crate::manifest::Manifest;
use crate::replace::folder_of;
use crate::toolchain::Toolchain;
use crate::workers::{Event, Workers};
use crate::{codegen, committed, environment, files, from_python, sources};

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
    c_header: Option<PathBuf>,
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
            c_header: None,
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

    /// Schedules the emulator programs with another release of `bishengir-compile`, as
    /// [`Toolchain::compiler`] gives.
    pub fn scheduler(mut self, program: PathBuf) -> Self {
        self.scheduler = Some(program);
        self
    }

    /// Also writes a C99 header with a typed function for each kernel.
    pub fn c_header(mut self, path: PathBuf) -> Self {
        self.c_header = Some(path);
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
        let socs = Socs::chosen(self.socs.as_deref())?;
        let outputs = || iter::once(out).chain(self.c_header.as_deref());
        outputs().try_for_each(files::check_writable)?;
        if self
            .c_header
            .as_ref()
            .is_some_and(|header| is_same_file(header, out))
        {
            let message = format!(
                "{} cannot be both the bundle and its C header",
                out.display()
            );
            return Err(Error::new(ErrorKind::Setting, message));
        }
        let cache = environment::user_cache()
            .filter(|_| self.cache)
            .map(|folder| folder.join("compiled"));
        let workers = Workers {
            jobs: self.jobs,
            cache: Cache::open(cache),
            on_event: &self.on_event,
        };

        let bundle = match Toolchain::locate() {
            Ok(toolchain) if toolchain.is_installed() => {
                from_python::compile(&manifest, &toolchain, self.scheduler, &workers)?
            }
            _ => {
                let bundle =
                    committed::fresh_bundle(&manifest).map_err(|why| Toolchain::missing(&why))?;
                from_python::report_warnings(&bundle, &manifest, &workers);
                bundle
            }
        };
        if let Some(warning) = sources::variables_warning(&bundle, out) {
            workers.warn(warning);
        }
        let sources = || {
            bundle
                .sources()
                .iter()
                .map(|source| manifest.root().join(&source.path))
        };
        outputs().try_for_each(|path| refuse_overwriting(path, sources()))?;
        let bundle = cann::add_binaries(bundle, Cann::find().as_ref(), socs, &workers)?;
        files::write_whole(out, &bundle.to_bytes().map_err(bundle_error)?)?;
        if let Some(path) = &self.c_header {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            files::write_whole(path, codegen::c_header(&bundle, &stem).as_bytes())?;
        }
        Ok(bundle)
    }
}

/// Neither need exist, but their folders do.
fn is_same_file(a: &Path, b: &Path) -> bool {
    let resolve = |path: &Path| {
        let in_folder = || Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?));
        path.canonicalize().ok().or_else(in_folder)
    };
    resolve(a) == resolve(b)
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
