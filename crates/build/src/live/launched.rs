//! One variant, as Triton has specialised it for a launch.

use std::collections::BTreeMap;

use ascend_aot_bundle::{Constant, Scalar};
use serde::Deserialize;

use crate::manifest::{Choice, Entry};
use crate::options::{self, Options};

/// One variant of a kernel, in a manifest's terms but with no type variable.
#[derive(Clone, PartialEq, Deserialize)]
pub struct Launched {
    pub(super) source: String,
    pub(super) line: u32,
    pub(super) function: String,
    /// The run-time arguments with their types, in the function's order.
    pub(super) signature: Vec<(String, String)>,
    pub(super) constants: Vec<(String, Constant)>,
    options: Options,
    /// Those of each `triton.Config`, which a table gets unless it has `options`.
    tuned_options: Vec<Options>,
    /// The constants that a manifest gets without naming them: defaults, and what `autotune` lists.
    implied: Vec<String>,
    /// Why a manifest cannot give this variant.
    pub(super) obstacle: Option<String>,
    /// By constant, how it may tie the variant down.
    #[serde(default)]
    pub(super) remarks: BTreeMap<String, String>,
    /// The IR that ran, if the variant is being recorded.
    #[serde(default)]
    pub(super) linalg: String,
}

impl Launched {
    /// The table's `options`, if it needs that key.
    pub(super) fn options(&self) -> Option<Options> {
        let mut all = self.tuned_options.iter().chain([&self.options]);
        all.any(|each| !options::effective(each).is_empty())
            .then(|| options::effective(&self.options))
    }

    /// Whether a bundle could not tell the two apart.
    pub(super) fn is_same_variant(&self, other: &Self) -> bool {
        (
            &self.source,
            &self.function,
            &self.signature,
            &self.constants,
        ) == (
            &other.source,
            &other.function,
            &other.signature,
            &other.constants,
        )
    }

    /// Whether compiling `entry` gives this variant.
    pub(super) fn is_listed_in(&self, entry: &Entry) -> bool {
        entry
            .choices
            .iter()
            .any(|choice| self.is_given_by(entry, choice))
    }

    fn is_given_by(&self, entry: &Entry, choice: &Choice) -> bool {
        let has_argument = |(name, ours): &(String, String)| {
            let is_open =
                (choice.constants.get(name)).is_none_or(|value| value.to_string() == Constant::ANY);
            is_open
                && entry.signature.get(name).is_some_and(|theirs| {
                    theirs.starts_with('*') == ours.starts_with('*')
                        && choice.type_of(theirs) == choice.type_of(ours)
                })
        };
        let has_constant = |(name, ours): &(String, Constant)| match choice.constants.get(name) {
            Some(Constant::Text(variable)) if choice.types.contains_key(variable) => {
                ours.to_string() == dtype_name(choice.types[variable])
            }
            Some(theirs) => theirs == ours,
            None => self.implied.contains(name),
        };
        self.signature.iter().all(has_argument) && self.constants.iter().all(has_constant)
    }
}

/// As a manifest spells the constant, such as `tl.float16`.
pub(crate) fn dtype_name(scalar: Scalar) -> String {
    let name = scalar.name();
    let (kind, bits) = name.split_at(name.trim_end_matches(char::is_numeric).len());
    let kind = match kind {
        "fp" => "float",
        "bf" => "bfloat",
        "u" => "uint",
        _ => "int",
    };
    format!("tl.{kind}{bits}")
}
