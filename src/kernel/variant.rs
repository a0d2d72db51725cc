//! One compiled variant.

use std::fmt;
use std::sync::{Arc, Weak};

use ascend_aot_bundle::Variant;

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
    parameters: Vec<Parameter>,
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
    pub(super) fn new(variant: &Variant) -> Self {
        Self(Arc::new(Compiled {
            parameters: variant.arguments.iter().map(Parameter::new).collect(),
            variant: variant.clone(),
        }))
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
