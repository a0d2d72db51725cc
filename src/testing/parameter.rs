//! The operands and options that an op takes.

use crate::{DType, Error, Result};

/// The element type of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// The type that the call computes in.
    Float,
    /// That, or `i8`.
    FloatOrI8,
    /// `i32` or `i64`, the same for all such operands of a call.
    Index,
    /// The type that the call computes in, or `f32` if the switch of this name is on.
    F32If(&'static str),
    /// Always this one.
    Fixed(DType),
}

/// What a parameter is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A tensor that is read.
    Input(Type),
    /// A tensor that is written.
    Output(Type),
    /// A tensor that changes in place. The command reads `--NAME` and writes `--NAME-out`.
    Updated(Type),
    /// The one `i32` that a bad index raises. It is always supplied, and starts at 0.
    Flag,
    /// An option that is on or off.
    Switch,
    /// A whole number that is not negative.
    Integer,
    /// A finite number, with its least value.
    Number(f32),
    /// One of these words.
    Word(&'static [&'static str]),
}

/// Where an operand may have gaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gaps {
    Nowhere,
    BetweenRows,
    BetweenTokens,
}

/// An option's value.
#[derive(Clone, Copy, Debug)]
pub(super) enum Value {
    On,
    Integer(usize),
    Number(f32),
    Word(&'static str),
}

/// One operand or option. Its name is the command's flag.
#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    /// In lower case, with hyphens.
    pub name: &'static str,
    /// One line for `--help`.
    pub help: &'static str,
    /// What it is.
    pub kind: Kind,
    /// Whether every call has it.
    pub is_required: bool,
    /// An option's value where none is given.
    pub default: Option<&'static str>,
    pub(super) gaps: Gaps,
}

impl Parameter {
    /// The [flag](Kind::Flag), which is named `flag`.
    pub const FLAG: Self = Self::new("flag", Kind::Flag, "");

    /// The option that chooses the type to compute in, where no input need have it.
    pub const DTYPE: Self = Self::new(
        "dtype",
        Kind::Word(&["f16", "bf16", "f32"]),
        "The type to compute in",
    )
    .optional();

    /// A parameter that every call has, unless it is a switch.
    pub const fn new(name: &'static str, kind: Kind, help: &'static str) -> Self {
        Self {
            name,
            help,
            kind,
            is_required: !matches!(kind, Kind::Switch),
            default: None,
            gaps: Gaps::Nowhere,
        }
    }

    /// A call may leave it out.
    pub const fn optional(mut self) -> Self {
        self.is_required = false;
        self
    }

    /// An option has this value unless it is given.
    pub const fn default(mut self, text: &'static str) -> Self {
        self.default = Some(text);
        self.optional()
    }

    /// The op takes gaps between this operand's rows, so the tests put some there.
    pub const fn strided(mut self) -> Self {
        self.gaps = Gaps::BetweenRows;
        self
    }

    /// The operand is `[T, H, D]`. It reaches the op as a matrix `[T, H * D]` that may have gaps,
    /// ready for [`heads`](crate::TensorRef::heads).
    pub const fn heads(mut self) -> Self {
        self.gaps = Gaps::BetweenTokens;
        self
    }

    /// The type of a tensor, or `None` for an option.
    pub fn element(&self) -> Option<Type> {
        match self.kind {
            Kind::Input(element) | Kind::Output(element) | Kind::Updated(element) => Some(element),
            Kind::Flag => Some(Type::Fixed(DType::I32)),
            _ => None,
        }
    }

    /// Whether the op reads this tensor, and the caller provides its values.
    pub fn is_input(&self) -> bool {
        matches!(self.kind, Kind::Input(_) | Kind::Updated(_))
    }

    /// Whether the op writes this tensor.
    pub fn is_written(&self) -> bool {
        matches!(self.kind, Kind::Output(_) | Kind::Updated(_) | Kind::Flag)
    }

    /// Whether `text` is a value of this option.
    ///
    /// # Errors
    ///
    /// What was expected, if it is not.
    pub fn check(&self, text: &str) -> Result<()> {
        self.parse(text).map(drop)
    }

    pub(super) fn parse(&self, text: &str) -> Result<Value> {
        let (value, expected) = match self.kind {
            Kind::Switch => return Ok(Value::On),
            Kind::Integer => (
                text.parse().ok().map(Value::Integer),
                "a whole number that is not negative".to_owned(),
            ),
            Kind::Number(least) => {
                let fits = |number: &f32| number.is_finite() && *number >= least;
                let bound = match least.is_finite() {
                    true => format!(" of at least {least}"),
                    false => String::new(),
                };
                (
                    text.parse().ok().filter(fits).map(Value::Number),
                    format!("a finite number{bound}"),
                )
            }
            Kind::Word(words) => (
                (words.iter().find(|&&word| word == text)).map(|word| Value::Word(word)),
                format!("one of {}", words.join(", ")),
            ),
            _ => (None, "a tensor".to_owned()),
        };
        value.ok_or_else(|| Error::invalid(self.name, expected, format_args!("{text:?}")))
    }

    /// The shape under which a tensor of `shape` reaches the op.
    pub(super) fn view_shape(&self, shape: &[usize]) -> Vec<usize> {
        match (self.gaps, shape) {
            (Gaps::BetweenTokens, &[tokens, heads, size]) => {
                vec![tokens, heads.saturating_mul(size)]
            }
            _ => shape.to_vec(),
        }
    }
}
