//! A whole bundle: reading, writing and finding kernels in it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::iter;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::kernel::{Kernel, Variant};
use crate::{format, validate};

/// A file that a bundle was compiled from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// The path relative to the manifest's folder, with `/` between its parts.
    pub path: String,
    /// The SHA-256 in hex of its text, with LF line ends and no byte-order mark.
    pub sha256: String,
}

/// What a bundle depends on besides the text of its sources.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Lookups {
    /// The paths, relative to the manifest, at which an import found no module. The bundle is
    /// stale once one of them exists.
    pub absent: BTreeSet<String>,
    /// The names of the environment variables that the sources read. No value is kept.
    pub variables: BTreeSet<String>,
}

impl Lookups {
    /// Stands among the variables for a source that walks the whole environment.
    pub const EVERY_VARIABLE: &str = "*";
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Index {
    sources: Vec<Source>,
    /// Format 1 has none.
    #[serde(default)]
    lookups: Lookups,
    kernels: Vec<Kernel>,
}

/// Compiled kernels. Two bundles are equal when they decode to the same content.
#[derive(Clone, Debug, PartialEq)]
pub struct Bundle(Index);

impl Bundle {
    /// Assembles a bundle. The first of `sources` is the manifest.
    ///
    /// # Errors
    ///
    /// If a name is not plain, a kernel's variants disagree, or a limit is passed.
    pub fn new(sources: Vec<Source>, kernels: Vec<Kernel>) -> Result<Self, Error> {
        sources
            .iter()
            .try_for_each(|source| validate::relative_path(&source.path))?;
        validate::kernels(&kernels)?;
        Ok(Self(Index {
            sources,
            lookups: Lookups::default(),
            kernels,
        }))
    }

    /// This bundle, with what its sources looked for.
    ///
    /// # Errors
    ///
    /// If a path is not relative.
    pub fn with_lookups(mut self, lookups: Lookups) -> Result<Self, Error> {
        (lookups.absent.iter()).try_for_each(|path| validate::relative_path(path))?;
        self.0.lookups = lookups;
        Ok(self)
    }

    /// What the sources looked for besides each other.
    pub fn lookups(&self) -> &Lookups {
        &self.0.lookups
    }

    /// A bundle of other `kernels` from the same sources.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn with_kernels(&self, kernels: Vec<Kernel>) -> Result<Self, Error> {
        Self::new(self.0.sources.clone(), kernels)?.with_lookups(self.0.lookups.clone())
    }

    /// Reads a bundle file.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, and as for [`from_bytes`](Self::from_bytes).
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let failed = |cause| Error::Read {
            path: path.to_owned(),
            cause,
        };
        let file = File::open(path).map_err(failed)?;
        let mut bytes = Vec::new();
        // The header alone comes first, so that a huge file of another kind is refused at once.
        (&file)
            .take(format::HEADER_BYTES as u64)
            .read_to_end(&mut bytes)
            .map_err(failed)?;
        let size = format::stated_size(&bytes)?;
        (&file).take(size).read_to_end(&mut bytes).map_err(failed)?;
        Self::from_bytes(bytes)
    }

    /// Reads a bundle from a `Vec` or from `include_bytes!`, without copying it.
    ///
    /// # Errors
    ///
    /// If the bytes are not a bundle, are damaged, come from a newer release or pass a limit.
    pub fn from_bytes(bytes: impl Into<Cow<'static, [u8]>>) -> Result<Self, Error> {
        let storage = Arc::new(bytes.into());
        let (index, mut next_blob) = format::decode(&storage)?;
        let Index {
            sources,
            lookups,
            mut kernels,
        } = serde_json::from_slice(&index).map_err(invalid_json)?;
        for variant in kernels.iter_mut().flat_map(|kernel| &mut kernel.variants) {
            next_blob = variant.linalg.attach(&storage, next_blob)?;
            for image in &mut variant.images {
                next_blob = image.code.attach(&storage, next_blob)?;
            }
        }
        if next_blob != storage.len() {
            return Err(Error::Damaged("it holds data that its index does not list"));
        }
        Self::new(sources, kernels)?.with_lookups(lookups)
    }

    /// The bytes of the bundle's file.
    ///
    /// # Errors
    ///
    /// If the file or its index would pass a limit.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let blobs: Vec<_> = self
            .variants()
            .flat_map(|variant| {
                iter::once(&variant.linalg).chain(variant.images.iter().map(|image| &image.code))
            })
            .map(|blob| blob.packed())
            .collect();
        format::encode(&serde_json::to_vec(&self.0).map_err(invalid_json)?, &blobs)
    }

    /// The files that it was compiled from: the manifest, then the kernels and their helpers.
    pub fn sources(&self) -> &[Source] {
        &self.0.sources
    }

    /// The kernels, in the manifest's order.
    pub fn kernels(&self) -> &[Kernel] {
        &self.0.kernels
    }

    /// The kernel whose Python function has this name.
    pub fn kernel(&self, function: &str) -> Option<&Kernel> {
        self.kernels()
            .iter()
            .find(|kernel| kernel.function == function)
    }

    /// The variants of all kernels, in order.
    pub fn variants(&self) -> impl Iterator<Item = &Variant> {
        self.kernels().iter().flat_map(|kernel| &kernel.variants)
    }
}

fn invalid_json(error: serde_json::Error) -> Error {
    Error::InvalidIndex(error.to_string())
}
