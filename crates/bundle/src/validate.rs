//! The rules that every bundle keeps, whether read from a file or assembled by the compiler.
//!
//! Names from a bundle end up in generated Rust, so they are checked here, once.

use std::collections::HashSet;
use std::hash::Hash;

use crate::error::{Error, within};
use crate::image::ImageKind;
use crate::kernel::{Constant, Kernel, Variant};
use crate::limits;
use crate::signature::{Argument, ArgumentKind, Scalar};

/// Whether a bundle accepts `name` for a function, symbol, argument, type variable or constant:
/// ASCII letters, digits and underscores, with no digit first.
pub fn is_identifier(name: &str) -> bool {
    name.len() <= limits::NAME_BYTES
        && name.starts_with(|c: char| !c.is_ascii_digit())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
}

/// A path that is one line of text and names no particular machine's root.
pub(crate) fn relative_path(path: &str) -> Result<(), Error> {
    let plain = !path.is_empty() && !path.starts_with('/') && !path.contains(char::is_control);
    require(plain, || format!("{path:?} is not a relative path"))
}

pub(crate) fn kernels(kernels: &[Kernel]) -> Result<(), Error> {
    let variants = || kernels.iter().flat_map(|kernel| &kernel.variants);
    within(
        "the number of variants",
        variants().count() as u64,
        limits::VARIANTS as u64,
    )?;
    kernels.iter().try_for_each(kernel)?;
    distinct("function", kernels.iter().map(|kernel| &kernel.function))?;
    distinct("symbol", variants().map(|variant| &variant.symbol))
}

fn kernel(kernel: &Kernel) -> Result<(), Error> {
    let function = &kernel.function;
    identifier(function)?;
    relative_path(&kernel.source)?;
    require(!kernel.variants.is_empty(), || {
        format!("`{function}` has no variant")
    })?;
    for each in &kernel.variants {
        variant(each)?;
        require(
            each.function == *function && same_shape(each, &kernel.variants[0]),
            || {
                format!(
                    "the variants of `{function}` differ in their arguments, types or constants"
                )
            },
        )?;
    }
    distinct(
        "variant",
        kernel
            .variants
            .iter()
            .map(|variant| (function, variant.choices().collect::<Vec<_>>())),
    )
}

fn variant(variant: &Variant) -> Result<(), Error> {
    identifier(&variant.symbol)?;
    within(
        "the number of arguments",
        variant.arguments.len() as u64,
        limits::ARGUMENTS as u64,
    )?;
    let arguments = || variant.arguments.iter().map(|argument| &argument.name);
    let constants = || variant.constants.keys();
    arguments()
        .chain(constants())
        .chain(variant.types.keys())
        .try_for_each(|name| identifier(name))?;
    let never_arguments = (variant.constants.iter())
        .filter(|(_, value)| !matches!(value, Constant::Text(_)))
        .map(|(name, _)| name);
    distinct("parameter", arguments().chain(never_arguments))?;
    distinct("type or constant", variant.types.keys().chain(constants()))?;
    for (name, value) in &variant.constants {
        let is_nan = matches!(value, Constant::Float(value) if value.is_nan());
        require(!is_nan, || format!("the constant `{name}` is NaN"))?;
    }
    variant
        .arguments
        .iter()
        .try_for_each(|each| argument(each, variant))?;

    variant.linalg.check_size()?;
    for image in &variant.images {
        image.code.check_size()?;
    }
    let targets = variant.images.iter().map(|image| match image.kind {
        ImageKind::Emulator => "the emulator",
        ImageKind::Npu => &image.soc,
    });
    distinct("image for", targets)
}

fn argument(argument: &Argument, variant: &Variant) -> Result<(), Error> {
    require(
        argument.is_pointer() || argument.scalar.can_be_passed_by_value(),
        || format!("`{argument}` cannot be passed by value"),
    )?;
    let is_plain_i32 = (argument.kind, argument.scalar) == (ArgumentKind::Value, Scalar::I32)
        && argument.type_variable.is_none();
    require(!argument.is_flag || is_plain_i32, || {
        format!("`{argument}` cannot be a flag")
    })?;
    let agrees = |variable| variant.types.get(variable) == Some(&argument.scalar);
    require(argument.type_variable.as_ref().is_none_or(agrees), || {
        format!("`{argument}` disagrees with its type variable")
    })
}

fn same_shape(a: &Variant, b: &Variant) -> bool {
    let same_argument = |(a, b): (&Argument, &Argument)| {
        a.name == b.name
            && a.is_pointer() == b.is_pointer()
            && a.is_flag == b.is_flag
            && a.type_variable == b.type_variable
            && (a.type_variable.is_some() || a.scalar == b.scalar)
    };
    a.types.keys().eq(b.types.keys())
        && a.constants.keys().eq(b.constants.keys())
        && a.arguments.len() == b.arguments.len()
        && a.arguments.iter().zip(&b.arguments).all(same_argument)
}

fn identifier(name: &str) -> Result<(), Error> {
    require(is_identifier(name), || {
        format!("{name:?} is not a plain name")
    })
}

fn distinct<T>(what: &str, items: impl Iterator<Item = T>) -> Result<(), Error>
where
    T: Eq + Hash + std::fmt::Debug,
{
    let mut seen = HashSet::new();
    for item in items {
        if let Some(repeated) = seen.replace(item) {
            return Err(Error::InvalidIndex(format!(
                "the {what} {repeated:?} occurs twice"
            )));
        }
    }
    Ok(())
}

fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<(), Error> {
    if holds {
        Ok(())
    } else {
        Err(Error::InvalidIndex(problem()))
    }
}
