//! One compiled variant.

use std::fmt;
use std::sync::{Arc, OnceLock, Weak};

use ascend_aot_bundle::{Source, Variant};

use super::argument::{Arg, Parameter};
use crate::error::{Error, Result};

/// A Triton function compiled for one choice of types and constants, with arguments that are
/// checked at run time. A [`Bundle`](crate::Bundle) gives it, and clones are cheap.
///
/// It belongs to no device, and is displayed as `softmax[T=fp16,BLOCK=1024]`.
#[derive(Clone)]
pub struct Kernel(Arc<Compiled>);

struct Compiled {
    variant: Variant,
    /// The files that its bundle was compiled from.
    sources: Arc<[Source]>,
    parameters: Vec<Parameter>,
    /// The variants of every function in its Python file.
    file: OnceLock<Arc<[Weak<Compiled>]>>,
}

/// Recognises a kernel and its clones, without keeping its bundle in memory.
#[derive(Debug)]
pub(crate) struct KernelId(Weak<Compiled>);

impl KernelId {
    /// Whether the kernel can still be launched.
    pub(crate) fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }
}

impl Kernel {
    pub(super) fn new(variant: &Variant, sources: &Arc<[Source]>) -> Self {
        Self(Arc::new(Compiled {
            parameters: variant.arguments.iter().map(Parameter::new).collect(),
            variant: variant.clone(),
            sources: Arc::clone(sources),
            file: OnceLock::new(),
        }))
    }

    /// Tells the kernels of one Python file of each other.
    pub(super) fn relate(kernels: &[&Self]) {
        let file: Arc<[_]> = kernels.iter().map(|k| Arc::downgrade(&k.0)).collect();
        for kernel in kernels {
            kernel.0.file.get_or_init(|| Arc::clone(&file));
        }
    }

    /// The kernels of its file, itself among them, that give no type variable another value.
    pub(crate) fn relatives(&self) -> impl Iterator<Item = Self> {
        let agrees = |other: &Self| {
            let theirs = &other.variant().types;
            let mut ours = self.variant().types.iter();
            ours.all(|(name, scalar)| theirs.get(name).is_none_or(|their| their == scalar))
        };
        let file = self.0.file.get().into_iter().flat_map(|file| file.iter());
        file.filter_map(Weak::upgrade).map(Self).filter(agrees)
    }

    /// The Python function's name.
    pub fn function(&self) -> &str {
        &self.variant().function
    }

    /// The name that CANN's tools show for this variant.
    pub fn symbol(&self) -> &str {
        &self.variant().symbol
    }

    /// What a launch must give, in order. Constants are compiled in, and are not among them.
    #[inline]
    pub fn parameters(&self) -> &[Parameter] {
        &self.0.parameters
    }

    pub(crate) fn variant(&self) -> &Variant {
        &self.0.variant
    }

    pub(crate) fn sources(&self) -> &[Source] {
        &self.0.sources
    }

    /// No other kernel has this key while the kernel or its [`id`](Self::id) lives.
    #[inline]
    pub(crate) fn key(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn id(&self) -> KernelId {
        KernelId(Arc::downgrade(&self.0))
    }

    #[inline]
    pub(super) fn check(&self, args: &[Arg<'_>]) -> Result<()> {
        if args.len() != self.parameters().len() {
            return Err(self.wrong_count(args.len()));
        }
        let mut pairs = self.parameters().iter().zip(args);
        pairs.try_for_each(|(parameter, arg)| parameter.check(arg))
    }

    #[cold]
    fn wrong_count(&self, given: usize) -> Error {
        let parameters: Vec<_> = self.parameters().iter().map(Parameter::to_string).collect();
        let (count, list) = (parameters.len(), parameters.join(", "));
        let expected = format_args!("the {count} arguments of {}({list})", self.function());
        Error::invalid("args", expected, format_args!("a list of {given}"))
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.variant().fmt(f)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({self})")
    }
}
