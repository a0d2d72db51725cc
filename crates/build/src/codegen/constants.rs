//! A kernel's `tl.constexpr` values as Rust.

use ascend_aot_bundle::Constant;

use super::syntax;

/// The type of the field that holds one constant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum FieldType {
    /// Sizes are the usual case, and shapes are `usize` too.
    Size,
    Integer,
    Float,
    Bool,
    Text,
}

impl FieldType {
    /// The narrowest type that holds all of `values`, if there is one.
    pub(super) fn holding<'a>(values: impl Iterator<Item = &'a Constant>) -> Option<Self> {
        let types: Vec<_> = values.map(Self::of).collect();
        let (&narrowest, &widest) = (types.iter().min()?, types.iter().max()?);
        (narrowest == widest || widest <= Self::Float).then_some(widest)
    }

    fn of(value: &Constant) -> Self {
        match value {
            Constant::Int(0..) => Self::Size,
            Constant::Int(_) => Self::Integer,
            Constant::Float(_) => Self::Float,
            Constant::Bool(_) => Self::Bool,
            Constant::Text(_) => Self::Text,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Size => "usize",
            Self::Integer => "i64",
            Self::Float => "f64",
            Self::Bool => "bool",
            Self::Text => "&'static str",
        }
    }

    pub(super) fn literal(self, value: &Constant) -> String {
        match value {
            Constant::Int(number) if self == Self::Float => format!("{number}.0"),
            Constant::Float(f64::INFINITY) => "f64::INFINITY".to_owned(),
            Constant::Float(f64::NEG_INFINITY) => "f64::NEG_INFINITY".to_owned(),
            Constant::Float(number) if number.is_nan() => "f64::NAN".to_owned(),
            Constant::Text(text) => syntax::string(text),
            Constant::Int(_) | Constant::Float(_) | Constant::Bool(_) => value.to_string(),
        }
    }
}
