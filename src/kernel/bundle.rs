//! Finding kernels in a bundle.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use ascend_aot_bundle::{self as file, Selector};

use super::variant::Kernel;
use crate::element::DType;
use crate::error::{Error, Result};

/// A file of compiled kernels, from `ascend-aot compile` or a build script. Clones are cheap.
///
/// A bundle is code: open only one that you would run.
///
/// ```no_run
/// use ascend_aot::{Arg, Bundle, Device};
///
/// let stream = Device::auto()?.stream()?;
/// let x = stream.upload_slice(&[1.0_f32, 2.0, 3.0], &[1, 3])?;
/// let mut y = stream.empty::<f32>(&[1, 3])?;
///
/// let softmax = Bundle::open("softmax.bundle")?.kernel("softmax", "T=fp32,BLOCK=1024")?;
/// let args = [Arg::input(&x), Arg::output(&mut y), Arg::scalar(1), Arg::scalar(3)];
/// // SAFETY: the kernel touches 1 row of 3 elements in each tensor.
/// unsafe { softmax.launch(&stream, 1, &args) }?;
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Clone)]
pub struct Bundle {
    contents: Arc<file::Bundle>,
    kernels: Arc<[Kernel]>,
}

impl Bundle {
    /// Reads a bundle file.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is not a bundle, is damaged, or comes from a newer release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::new(file::Bundle::open(path)?))
    }

    /// Reads a bundle from memory, which it copies.
    ///
    /// # Errors
    ///
    /// If the bytes are not a bundle, are damaged, or come from a newer release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(Self::new(file::Bundle::from_bytes(bytes.to_vec())?))
    }

    fn new(contents: file::Bundle) -> Self {
        let digests = contents.sources().into();
        let kernel = |variant| Kernel::new(variant, &digests);
        let kernels: Arc<[_]> = contents.variants().map(kernel).collect();
        let sources = (contents.kernels().iter())
            .flat_map(|function| function.variants.iter().map(|_| &function.source));
        let mut files = HashMap::<_, Vec<_>>::new();
        for (source, kernel) in sources.zip(&*kernels) {
            files.entry(source).or_default().push(kernel);
        }
        files.values().for_each(|file| Kernel::relate(file));
        Self {
            kernels,
            contents: Arc::new(contents),
        }
    }

    /// Every variant of every function, in the manifest's order.
    pub fn kernels(&self) -> impl Iterator<Item = Kernel> {
        self.kernels.iter().cloned()
    }

    /// The variant of `function` with the types and constants in `select`, such as
    /// `"T=fp16,BLOCK=1024"`. Name only as many as tell it from the others.
    ///
    /// # Errors
    ///
    /// Unless exactly one variant fits. The message lists those that there are.
    pub fn kernel(&self, function: &str, select: &str) -> Result<Kernel> {
        let selector = Selector::parse(select).ok_or_else(|| {
            let expected = "a list such as T=fp16,BLOCK=1024";
            Error::invalid("select", expected, format_args!("{select:?}"))
        })?;
        let variants: Vec<_> = self.variants_of(function).collect();
        if variants.is_empty() {
            let functions = self
                .contents
                .kernels()
                .iter()
                .map(|kernel| &kernel.function);
            return Err(no_variant(
                format!("the bundle has no kernel {function:?}"),
                functions,
            ));
        }
        let fits = |kernel: &&Kernel| selector.matches(kernel.variant());
        match variants.iter().copied().filter(fits).collect::<Vec<_>>()[..] {
            [kernel] => Ok(kernel.clone()),
            [] => Err(no_variant(
                format!("no variant of {function} has {select:?}"),
                variants,
            )),
            ref several if selector.pairs().is_empty() => Err(no_variant(
                format!("there are several variants of {function}, so `select` must name one"),
                several,
            )),
            ref several => Err(no_variant(
                format!("several variants of {function} fit the selection {select:?}"),
                several,
            )),
        }
    }

    fn variants_of(&self, function: &str) -> impl Iterator<Item = &Kernel> {
        self.kernels
            .iter()
            .filter(move |kernel| kernel.function() == function)
    }

    /// Everything in the file, for the `ascend-aot` command.
    #[doc(hidden)]
    pub fn contents(&self) -> &file::Bundle {
        &self.contents
    }
}

impl fmt::Debug for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Bundle").field(&self.kernels).finish()
    }
}

fn no_variant(problem: String, available: impl IntoIterator<Item: fmt::Display>) -> Error {
    Error::NoVariant {
        problem,
        available: available.into_iter().map(|item| item.to_string()).collect(),
    }
}

/// The bundle that generated launchers embed. It is read on first use.
#[derive(Debug)]
pub struct Embedded {
    bytes: &'static [u8],
    bundle: OnceLock<Bundle>,
}

impl Embedded {
    /// Wraps the result of `include_bytes!`.
    pub const fn new(bytes: &'static [u8]) -> Self {
        Self {
            bytes,
            bundle: OnceLock::new(),
        }
    }

    /// The bundle.
    ///
    /// # Errors
    ///
    /// As for [`Bundle::from_bytes`].
    #[inline]
    pub fn bundle(&self) -> Result<&Bundle> {
        self.bundle.get().map_or_else(|| self.read(), Ok)
    }

    #[cold]
    fn read(&self) -> Result<&Bundle> {
        let contents = file::Bundle::from_bytes(self.bytes)?;
        Ok(self.bundle.get_or_init(|| Bundle::new(contents)))
    }

    /// The kernel at `index` among all the bundle's variants.
    ///
    /// # Errors
    ///
    /// If the launchers were generated from another bundle.
    #[inline]
    pub fn kernel(&self, index: usize) -> Result<&Kernel> {
        self.bundle()?.kernels.get(index).ok_or_else(|| {
            Error::unsupported("the launchers do not match their bundle", "build again")
        })
    }

    /// The error for a launcher that has no variant for `types`, or none that its caller accepts.
    #[cold]
    pub fn no_variant(&self, function: &str, types: &[DType], any_for_types: bool) -> Error {
        let types: Vec<_> = types.iter().map(DType::to_string).collect();
        let problem = match (any_for_types, types.join(", ")) {
            (false, types) => format!("{function} is not compiled for {types}"),
            (true, types) if types.is_empty() => {
                format!("no variant of {function} has the wanted constants")
            }
            (true, types) => {
                format!("no variant of {function} for {types} has the wanted constants")
            }
        };
        match self.bundle() {
            Ok(bundle) => no_variant(problem, bundle.variants_of(function)),
            Err(error) => error,
        }
    }
}
