//! The variants that a build leaves out.

use ascend_aot_bundle::{Bundle, Scalar, Selector, Variant};

use crate::error::{Error, ErrorKind, Result, bundle_error};
use crate::manifest::Manifest;

pub(crate) struct Exclusions<'a>(Vec<Selector<'a>>);

impl<'a> Exclusions<'a> {
    pub(crate) fn parse(texts: &'a [String], manifest: &Manifest) -> Result<Self> {
        let is_type_variable = |name: &str| {
            let mut choices = manifest.entries.iter().flat_map(|entry| &entry.choices);
            choices.any(|choice| choice.types.contains_key(name))
        };
        let parse = |text: &'a String| {
            let refuse = |problem: &str| {
                Error::new(
                    ErrorKind::Setting,
                    format_args!("exclude({text:?}): {problem}"),
                )
            };
            let selector = Selector::parse(text)
                .filter(|selector| !selector.pairs().is_empty())
                .ok_or_else(|| refuse("expected a list such as T=fp32,BLOCK=1024"))?;
            for &(name, value) in selector.pairs() {
                if is_type_variable(name) && Scalar::from_name(value).is_none() {
                    let types = Scalar::ALL.map(Scalar::name).join(", ");
                    return Err(refuse(&format!("{name} takes one of {types}")));
                }
            }
            Ok(selector)
        };
        texts.iter().map(parse).collect::<Result<_>>().map(Self)
    }

    fn keeps(&self, variant: &Variant) -> bool {
        !self.0.iter().any(|selector| selector.matches(variant))
    }

    pub(crate) fn apply(&self, bundle: &Bundle) -> Result<Bundle> {
        let mut kernels = bundle.kernels().to_vec();
        for kernel in &mut kernels {
            kernel.variants.retain(|variant| self.keeps(variant));
        }
        kernels.retain(|kernel| !kernel.variants.is_empty());
        bundle.with_kernels(kernels).map_err(bundle_error)
    }
}
