//! An op's description, and lists of them.

use super::Rng;
use super::case::Case;
use super::expected::Expected;
use super::operands::Operands;
use super::parameter::Parameter;
use super::request::Request;
use super::trial::Values;
use crate::{Bundle, Cores, DType, Error, Float, Queue, Result, Stream, bf16, f16};

/// All that the tools need to know about an op. Implement it on a unit struct.
pub trait Describe {
    /// As `ascend-aot run` spells it.
    const NAME: &str;
    /// What it computes, in a line, and after an empty line whatever else `--help` should say.
    const ABOUT: &str;
    /// Command lines, each without its `ascend-aot run NAME`.
    const EXAMPLES: &[&str];
    /// The operands and options. The first float input gives a call its type.
    const PARAMETERS: &[Parameter];
    /// The types that it computes in.
    const FLOATS: &[DType] = &[DType::F16, DType::Bf16, DType::F32];
    /// Whether it has a textbook kernel, for [`Request::is_baseline`].
    const HAS_BASELINE: bool = false;

    /// The shape of the output `name`. The op itself checks that the inputs agree.
    ///
    /// # Errors
    ///
    /// If the inputs' shapes do not even give one.
    fn output_shape(request: &Request, name: &str) -> Result<Vec<usize>>;

    /// Work on the host before the first launch, which few ops have.
    ///
    /// # Errors
    ///
    /// If it finds the operands wrong.
    fn complete(_stream: &Stream, _operands: &mut Operands) -> Result<()> {
        Ok(())
    }

    /// Calls the op. It allocates nothing, since the host's cost is measured through it.
    ///
    /// # Errors
    ///
    /// The op's own.
    fn launch<T: Float>(queue: &impl Queue, operands: &Operands) -> Result<()>;

    /// Each tensor that the op writes, computed in f64. The flag is 0 unless it is among them,
    /// and those that the call lacks are ignored.
    ///
    /// # Errors
    ///
    /// If an operand or option is missing.
    fn reference(values: &Values) -> Result<Vec<(&'static str, Expected)>>;

    /// Small calls that end inside tiles and together reach every variant. Only the values of
    /// their tensors depend on `rng`, so that a graph of one can be replayed on another's.
    fn samples(rng: &mut Rng, cores: Cores) -> Vec<Case>;

    /// The calls that `ascend-aot bench` times. The host's cost is measured on the first.
    fn benchmarks(rng: &mut Rng) -> Vec<Case>;

    /// The call that `ascend-aot demo` shows, if any.
    fn demo(_rng: &mut Rng) -> Option<Case> {
        None
    }
}

type Reference = fn(&Values) -> Result<Vec<(&'static str, Expected)>>;

/// A [`Describe`] as a value, whose items it has under the same names.
#[derive(Debug)]
#[allow(missing_docs, reason = "the trait documents them")]
pub struct Op {
    pub name: &'static str,
    pub about: &'static str,
    pub examples: &'static [&'static str],
    pub parameters: &'static [Parameter],
    pub floats: &'static [DType],
    pub has_baseline: bool,
    pub(super) output_shape: fn(&Request, &str) -> Result<Vec<usize>>,
    pub(super) complete: fn(&Stream, &mut Operands) -> Result<()>,
    pub(super) launch: fn(&dyn Queue, &Operands) -> Result<()>,
    pub(super) reference: Reference,
    pub(super) samples: fn(&mut Rng, Cores) -> Vec<Case>,
    pub(super) benchmarks: fn(&mut Rng) -> Vec<Case>,
    pub(super) demo: fn(&mut Rng) -> Option<Case>,
}

impl Op {
    /// The op that `D` describes.
    pub const fn of<D: Describe>() -> Self {
        Self {
            name: D::NAME,
            about: D::ABOUT,
            examples: D::EXAMPLES,
            parameters: D::PARAMETERS,
            floats: D::FLOATS,
            has_baseline: D::HAS_BASELINE,
            output_shape: D::output_shape,
            complete: D::complete,
            launch: |queue, operands| match operands.float() {
                DType::F16 => D::launch::<f16>(&queue, operands),
                DType::Bf16 => D::launch::<bf16>(&queue, operands),
                _ => D::launch::<f32>(&queue, operands),
            },
            reference: D::reference,
            samples: D::samples,
            benchmarks: D::benchmarks,
            demo: D::demo,
        }
    }

    #[inline]
    pub(super) fn position(&self, name: &str) -> Result<usize> {
        let position = self.parameters.iter().position(|p| p.name == name);
        position.ok_or_else(|| {
            Error::invalid("name", format_args!("a parameter of {}", self.name), name)
        })
    }
}

/// The ops of one manifest.
#[derive(Debug)]
pub struct Family {
    /// What it is called.
    pub name: &'static str,
    /// The generated module's `bundle`.
    pub bundle: fn() -> Result<&'static Bundle>,
    /// Its ops.
    pub ops: &'static [Op],
}

impl Family {
    /// The op of that name.
    ///
    /// # Errors
    ///
    /// If the family has none.
    pub fn op(&self, name: &str) -> Result<&'static Op> {
        let op = self.ops.iter().find(|op| op.name == name);
        op.ok_or_else(|| Error::invalid("name", format_args!("an op of {}", self.name), name))
    }
}
