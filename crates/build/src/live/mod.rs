//! For `ascend-aot python`, where the front end runs inside the user's own program.

mod launched;
mod rebuilt;
mod recording;
mod tables;

use std::path::{Path, PathBuf};
use std::{fs, iter, slice};

use ascend_aot_bundle::{Bundle, Kernel};
use serde_json::{Map, Value};
use tempfile::TempDir;

pub use launched::Launched;
pub(crate) use launched::dtype_name;
pub use recording::Recording;

use crate::back_end::BackEnd;
use crate::cache::Cache;
use crate::emulator::Scheduler;
use crate::error::{Error, Result, bundle_error};
use crate::interrupt::Temporary;
use crate::manifest::Manifest;
use crate::toolchain::Toolchain;
use crate::{environment, files, front_end, sources};

/// A folder that is removed when this is dropped, or on a signal.
pub struct Folder(Temporary<TempDir>);

impl Folder {
    /// Where it is.
    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

/// Compiles one variant at a time for the emulator, with the cache of `ascend-aot compile`.
pub struct Live {
    toolchain: Toolchain,
    back_end: BackEnd,
    cache: Cache,
}

impl Live {
    /// Uses the compilers of `toolchain`.
    ///
    /// # Errors
    ///
    /// If it is not installed.
    pub fn new(toolchain: Toolchain) -> Result<Self> {
        if !toolchain.is_installed() {
            return Err(Toolchain::missing(
                "the program's kernels are Triton source",
            ));
        }
        Ok(Self {
            back_end: BackEnd::at(toolchain.scheduler()),
            cache: Cache::open(environment::user_cache().map(|folder| folder.join("compiled"))),
            toolchain,
        })
    }

    /// The folder `pythonX.Y/site-packages` that has Triton.
    ///
    /// # Errors
    ///
    /// If the toolchain is damaged.
    pub fn packages(&self) -> Result<PathBuf> {
        // This leads to `site-packages/ascendnpuir/bin/bishengir-compile`.
        let scheduler = self.toolchain.scheduler();
        let found = fs::canonicalize(&scheduler).map_err(Error::io("find", &scheduler))?;
        Ok(found.ancestors().nth(3).unwrap_or(&found).to_owned())
    }

    /// A temporary folder that holds the front end's Python package.
    ///
    /// # Errors
    ///
    /// If it cannot be written.
    pub fn folder(&self) -> Result<Folder> {
        let folder = files::scratch_folder()?;
        front_end::package::write(folder.path())?;
        Ok(Folder(folder))
    }

    /// A bundle of this variant alone. `lowered` is what the package's `lower.to_linalg` made of it.
    ///
    /// # Errors
    ///
    /// If no manifest could describe its signature, or the compiler refuses it.
    pub fn compile(&self, variant: &Launched, lowered: Map<String, Value>) -> Result<Bundle> {
        let manifest = parse(&tables::write(slice::from_ref(variant)))?;
        let entry = &manifest.entries[0];
        let arguments = variant.signature.iter().map(|(name, _)| name.clone());
        let defined_at = (variant.source.clone(), variant.line);
        let lowered = front_end::adopt(entry, arguments.collect(), defined_at, lowered)?;
        let scheduler = Scheduler {
            manifest: &manifest,
            toolchain: &self.toolchain,
            back_end: self.back_end.clone(),
        };
        let kernel = Kernel {
            variants: vec![scheduler.compile(&lowered, &self.cache)?.value],
            function: entry.function.clone(),
            source: variant.source.trim_start_matches('/').to_owned(),
            doc: lowered.doc,
        };
        let text = files::read_at_most(Path::new(&variant.source), sources::SOURCE_BYTES);
        let own = text.map(|text| sources::describe(kernel.source.clone(), &text));
        let sources = iter::once(manifest.source.clone()).chain(own).collect();
        Bundle::new(sources, vec![kernel]).map_err(bundle_error)
    }
}

/// Checks a manifest that the user has not seen, so an error keeps only its reason.
fn parse(text: &str) -> Result<Manifest> {
    Manifest::parse(Path::new("/dev/null"), text.as_bytes()).map_err(|error| {
        let message = error.to_string();
        let reason = message.split_once(": ").map_or(&*message, |(_, rest)| rest);
        Error::new(error.kind(), reason)
    })
}
