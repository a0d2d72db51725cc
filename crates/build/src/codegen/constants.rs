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
    /// The narrowest type that holds all of `values`. Text holds any, such as 64 and `None`.
    pub(super) fn holding<'a>(values: impl Iterator<Item = &'a Constant>) -> Self {
        let widen = |a: Self, b: Self| match a.max(b) {
            widest if a == b || widest <= Self::Float => widest,
            _ => Self::Text,
        };
        values.map(Self::of).reduce(widen).unwrap_or(Self::Text)
    }

    fn of(value: &Constant) -> Self {
        match value {
            Constant::Int(0..) => Self::Size,
            Constant::Int(_) => Self::Integer,
            Constant::Float(_) => Self::Float,
            Constant::Bool(_) => Self::Bool,
            Constant::Text(_) | Constant::Tuple(_) | Constant::Function(_) => Self::Text,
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
            _ if self == Self::Text => syntax::string(&value.to_string()),
            Constant::Int(number) if self == Self::Float => format!("{number}.0"),
            Constant::Float(f64::INFINITY) => "f64::INFINITY".to_owned(),
            Constant::Float(f64::NEG_INFINITY) => "f64::NEG_INFINITY".to_owned(),
            Constant::Float(number) if number.is_nan() => "f64::NAN".to_owned(),
            _ => value.to_string(),
        }
    }
}
