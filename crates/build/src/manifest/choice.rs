//! The types and constants that make one variant.

use std::collections::BTreeMap;

use ascend_aot_bundle::{Constant, Scalar};
use serde::{Deserialize, Serialize};

pub(super) type Constants = BTreeMap<String, Constant>;

/// The types and constants of one variant.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Choice {
    pub(crate) types: BTreeMap<String, Scalar>,
    pub(crate) constants: Constants,
}

impl Choice {
    /// The type, or that of the elements, which a signature's `spelling` has in this variant.
    pub(crate) fn type_of(&self, spelling: &str) -> Option<Scalar> {
        let name = spelling.trim_start_matches('*');
        (self.types.get(name).copied()).or_else(|| Scalar::from_name(name))
    }

    /// The variant's name in messages, such as `softmax[T=fp16,BLOCK=1024]`.
    pub(crate) fn label(&self, function: &str) -> String {
        let types = self
            .types
            .iter()
            .map(|(name, scalar)| format!("{name}={scalar}"));
        let constants = self
            .constants
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        match types
            .chain(constants)
            .collect::<Vec<_>>()
            .join(",")
            .as_str()
        {
            "" => function.to_owned(),
            selector => format!("{function}[{selector}]"),
        }
    }
}

/// Every choice of types with every set of constants; the constants vary fastest.
pub(super) fn product(
    types: &BTreeMap<String, Vec<Scalar>>,
    constants: &[Constants],
) -> Vec<Choice> {
    let mut bindings = vec![BTreeMap::new()];
    for (variable, scalars) in types {
        let bind = |binding: &BTreeMap<_, _>, scalar| {
            let mut binding = binding.clone();
            binding.insert(variable.clone(), scalar);
            binding
        };
        bindings = bindings
            .iter()
            .flat_map(|binding| scalars.iter().map(|&scalar| bind(binding, scalar)))
            .collect();
    }
    let with_constants = |types: BTreeMap<_, _>| {
        constants.iter().map(move |constants| Choice {
            types: types.clone(),
            constants: constants.clone(),
        })
    };
    bindings.into_iter().flat_map(with_constants).collect()
}
