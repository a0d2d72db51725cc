//! The manifest as TOML, before any check of its meaning.

use std::collections::BTreeMap;
use std::fmt;

use ascend_aot_bundle::Constant;
use serde::{Deserialize, Deserializer, de};
use toml::Spanned;

pub(super) type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Document {
    #[serde(default)]
    pub(super) kernel: Vec<KernelTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a `[[kernel]]` table")]
pub(super) struct KernelTable {
    pub(super) source: Text,
    pub(super) function: Text,
    pub(super) signature: Spanned<BTreeMap<Text, Text>>,
    #[serde(default)]
    pub(super) types: BTreeMap<Text, Vec<Text>>,
    pub(super) constants: Option<Spanned<Vec<ConstantsTable>>>,
}

pub(super) type ConstantsTable = Spanned<BTreeMap<Text, ConstantValue>>;

pub(super) struct ConstantValue(pub(super) Constant);

impl<'de> Deserialize<'de> for ConstantValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ConstantVisitor).map(Self)
    }
}

struct ConstantVisitor;

impl de::Visitor<'_> for ConstantVisitor {
    type Value = Constant;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "one integer, float, Boolean or string; for several values write \
             `constants = [{ N = 64 }, { N = 128 }]`",
        )
    }

    fn visit_bool<E>(self, value: bool) -> Result<Constant, E> {
        Ok(Constant::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Constant, E> {
        Ok(Constant::Int(value))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Constant, E> {
        if value.is_nan() {
            return Err(E::custom(
                "a constant cannot be NaN, since no variant could be selected by it",
            ));
        }
        Ok(Constant::Float(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Constant, E> {
        Ok(Constant::Text(value.to_owned()))
    }
}
