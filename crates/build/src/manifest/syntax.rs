//! The manifest as TOML, before any check of its meaning.

use std::collections::BTreeMap;
use std::fmt;

use ascend_aot_bundle::{Constant, is_identifier};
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
    pub(super) options: Option<BTreeMap<Text, ConstantValue>>,
}

pub(super) type ConstantsTable = Spanned<BTreeMap<Text, ConstantValue>>;

pub(super) struct ConstantValue(pub(super) Constant);

impl<'de> Deserialize<'de> for ConstantValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ConstantVisitor).map(Self)
    }
}

struct ConstantVisitor;

impl<'de> de::Visitor<'de> for ConstantVisitor {
    type Value = Constant;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an integer, float, Boolean, string, array or `{ function = \"name\" }`")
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

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut array: A) -> Result<Constant, A::Error> {
        let mut items = Vec::new();
        while let Some(ConstantValue(item)) = array.next_element()? {
            items.push(item);
        }
        Ok(Constant::Tuple(items))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut table: A) -> Result<Constant, A::Error> {
        let only = table.next_entry::<String, ConstantValue>()?;
        match (only, table.next_key::<String>()?) {
            (Some((key, ConstantValue(Constant::Text(name)))), None)
                if key == "function" && name.split('.').all(is_identifier) =>
            {
                Ok(Constant::Function(name))
            }
            _ => Err(de::Error::invalid_type(de::Unexpected::Map, &self)),
        }
    }
}
