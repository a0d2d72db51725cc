//! One `[[kernel]]` table, checked and expanded into its variants.

use std::collections::BTreeMap;
use std::fmt;

use ascend_aot_bundle::{Constant, Scalar, is_identifier, limits};

use super::choice::{self, Choice, Constants};
use super::place::Place;
use super::syntax::{KernelTable, Text};
use crate::error::Result;
use crate::options::{self, Options};

/// CANN's runtime cuts these out of a kernel's name wherever they occur.
const RESERVED_IN_NAMES: [&str; 2] = ["_mix_aic", "_mix_aiv"];

/// Leaves room in a symbol for what the compilers and we append.
const NAME_BYTES: usize = 200;

/// The type variables, and the constants, of one kernel.
const CHOICES_PER_VARIANT: usize = 64;

/// The type of a Boolean that is passed by value.
pub(crate) const FLAG: &str = Scalar::I1.name();

/// One `[[kernel]]` table.
pub(crate) struct Entry {
    pub(crate) source: String,
    pub(crate) function: String,
    /// Each argument's type as it was spelled: a scalar or a type variable, perhaps after a `*`.
    pub(crate) signature: BTreeMap<String, String>,
    pub(crate) choices: Vec<Choice>,
    /// Without them, those of the matching `triton.Config` apply.
    pub(crate) options: Option<Options>,
    /// The line of each key that is present.
    lines: BTreeMap<&'static str, u32>,
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.function)
    }
}

impl Entry {
    /// Checks a table that follows `earlier` and may have up to `room` variants.
    pub(super) fn check(
        table: &KernelTable,
        earlier: &[Self],
        room: usize,
        place: &Place<'_>,
    ) -> Result<Self> {
        let function = name(&table.function, place)?;
        if let Some(reserved) = RESERVED_IN_NAMES
            .iter()
            .find(|part| function.contains(*part))
        {
            let message = format!(
                "CANN gives `{reserved}` in a kernel's name a meaning of its own; rename the function"
            );
            return Err(place.error(table.function.span(), message));
        }
        let source = table.source.get_ref();
        if source.is_empty() || source.contains(char::is_control) {
            return Err(place.error(
                table.source.span(),
                format!("{source:?} is not a file's path"),
            ));
        }
        let types = types(table, place)?;
        let signature = signature(table, &types, place)?;
        let constants = constants(table, &types, place)?;
        let count = types.values().fold(constants.len(), |count, list| {
            count.saturating_mul(list.len())
        });
        if count > room {
            let message = format!(
                "the manifest has over {} variants; list fewer types and constants",
                limits::VARIANTS
            );
            return Err(place.error(table.function.span(), message));
        }

        let mut lines = BTreeMap::from([
            ("source", place.line(table.source.span())),
            ("function", place.line(table.function.span())),
            ("signature", place.line(table.signature.span())),
        ]);
        lines.extend(
            table
                .constants
                .as_ref()
                .map(|list| ("constants", place.line(list.span()))),
        );
        let entry = Self {
            source: source.clone(),
            function,
            signature,
            choices: choice::product(&types, &constants),
            options: compiler_options(table, place)?,
            lines,
        };
        match earlier
            .iter()
            .find(|other| other.function == entry.function)
        {
            Some(first) if first.source != entry.source => {
                let message = format!(
                    "`{first}` is also listed on line {}, with another source; one name makes one \
                     launcher, so rename a function or give it a manifest of its own",
                    first.line("function")
                );
                Err(place.error(table.function.span(), message))
            }
            _ => Ok(entry),
        }
    }

    /// The line of a key of the table, or of `function` if the table lacks that key.
    pub(crate) fn line(&self, key: &str) -> u32 {
        *self.lines.get(key).unwrap_or(&self.lines["function"])
    }
}

fn name(text: &Text, place: &Place<'_>) -> Result<String> {
    let name = text.get_ref();
    if is_identifier(name) && name.len() <= NAME_BYTES {
        return Ok(name.clone());
    }
    let shown = &name[..name.floor_char_boundary(NAME_BYTES)];
    let message = format!(
        "{shown:?} is not a usable name; use up to {NAME_BYTES} ASCII letters, digits and underscores, with no digit first"
    );
    Err(place.error(text.span(), message))
}

fn scalar(spelling: &str, text: &Text, place: &Place<'_>) -> Result<Scalar> {
    Scalar::from_name(spelling).ok_or_else(|| {
        let fix = match spelling {
            "constexpr" => "give a tl.constexpr its values in `constants` instead".to_owned(),
            _ => format!(
                "the types are {}; a signature can also use the keys of `types`, and a pointer starts with `*`",
                Scalar::ALL.map(Scalar::name).join(", ")
            ),
        };
        place.error(text.span(), format!("unknown type {:?}; {fix}", text.get_ref()))
    })
}

fn at_most(
    count: usize,
    limit: usize,
    what: &str,
    table: &KernelTable,
    place: &Place<'_>,
) -> Result<()> {
    if count > limit {
        return Err(place.error(
            table.function.span(),
            format!("a kernel can have at most {limit} {what}, not {count}"),
        ));
    }
    Ok(())
}

fn types(table: &KernelTable, place: &Place<'_>) -> Result<BTreeMap<String, Vec<Scalar>>> {
    at_most(
        table.types.len(),
        CHOICES_PER_VARIANT,
        "type variables",
        table,
        place,
    )?;
    let mut types = BTreeMap::new();
    for (key, list) in &table.types {
        let variable = name(key, place)?;
        if Scalar::from_name(&variable).is_some() {
            return Err(place.error(
                key.span(),
                format!("`{variable}` is a type, so it cannot name a type variable"),
            ));
        }
        if list.is_empty() {
            return Err(place.error(key.span(), format!("`{variable}` lists no type")));
        }
        let scalars = list.iter().map(|text| scalar(text.get_ref(), text, place));
        types.insert(variable, scalars.collect::<Result<_>>()?);
    }
    Ok(types)
}

fn signature(
    table: &KernelTable,
    types: &BTreeMap<String, Vec<Scalar>>,
    place: &Place<'_>,
) -> Result<BTreeMap<String, String>> {
    at_most(
        table.signature.get_ref().len(),
        limits::ARGUMENTS,
        "arguments",
        table,
        place,
    )?;
    let mut signature = BTreeMap::new();
    for (key, text) in table.signature.get_ref() {
        let argument = name(key, place)?;
        let pointee = text.get_ref().strip_prefix('*');
        let spelling = pointee.unwrap_or(text.get_ref());
        let scalars = match types.get(spelling) {
            Some(scalars) => scalars.clone(),
            None => vec![scalar(spelling, text, place)?],
        };
        if let Some(narrow) = scalars
            .iter()
            .find(|scalar| pointee.is_none() && !scalar.can_be_passed_by_value())
            .filter(|_| spelling != FLAG)
        {
            let wide = if matches!(narrow, Scalar::Fp16 | Scalar::Bf16) {
                "fp32"
            } else {
                "i32"
            };
            let message = format!(
                "`{argument}` cannot be passed by value as {narrow}: Huawei's launchers disagree on \
                 the layout of scalars under 4 bytes; pass it as {wide} and convert it in the kernel"
            );
            return Err(place.error(text.span(), message));
        }
        signature.insert(argument, text.get_ref().clone());
    }
    Ok(signature)
}

fn constants(
    table: &KernelTable,
    types: &BTreeMap<String, Vec<Scalar>>,
    place: &Place<'_>,
) -> Result<Vec<Constants>> {
    let Some(list) = table
        .constants
        .as_ref()
        .filter(|list| !list.get_ref().is_empty())
    else {
        return Ok(vec![Constants::new()]);
    };
    let mut all = Vec::new();
    for set in list.get_ref() {
        at_most(
            set.get_ref().len(),
            CHOICES_PER_VARIANT,
            "constants",
            table,
            place,
        )?;
        let mut constants = Constants::new();
        for (key, value) in set.get_ref() {
            let constant = name(key, place)?;
            if table.signature.get_ref().contains_key(key) {
                let message = format!(
                    "`{constant}` is in both `signature` and `constants`; keep a tl.constexpr in `constants` only"
                );
                return Err(place.error(key.span(), message));
            }
            if types.contains_key(&constant) {
                return Err(place.error(
                    key.span(),
                    format!("`{constant}` names both a constant and a type variable"),
                ));
            }
            if !matches!(value.0, Constant::Float(_)) && value.0.to_string().len() > NAME_BYTES {
                return Err(place.error(
                    key.span(),
                    format!("the text of `{constant}` is over {NAME_BYTES} bytes long"),
                ));
            }
            constants.insert(constant, value.0.clone());
        }
        all.push(constants);
    }
    Ok(all)
}

fn compiler_options(table: &KernelTable, place: &Place<'_>) -> Result<Option<Options>> {
    let Some(given) = &table.options else {
        return Ok(None);
    };
    let mut all = Options::new();
    for (key, value) in given {
        let name = key.get_ref();
        options::check(name, &value.0).map_err(|problem| place.error(key.span(), problem))?;
        all.insert(name.clone(), value.0.clone());
    }
    Ok(Some(all))
}
