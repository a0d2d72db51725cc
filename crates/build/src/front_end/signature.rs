//! A variant's arguments: types from the manifest, order from Python, access from the IR.

use ascend_aot_bundle::{Access, Argument, ArgumentKind, Scalar};

use crate::error::{Error, ErrorKind, Result};
use crate::manifest::{Choice, Entry, FLAG};

/// In linalg IR, the lock and the workspace come before the kernel's own arguments.
const HIDDEN_ARGUMENTS: usize = 2;

pub(super) fn arguments(
    entry: &Entry,
    choice: &Choice,
    names: &[String],
    linalg: &str,
) -> Result<Vec<Argument>> {
    let argument = |(index, name): (usize, &String)| {
        let spelling = entry.signature.get(name)?;
        let (kind, base) = match spelling.strip_prefix('*') {
            Some(base) => (
                ArgumentKind::Pointer(access(linalg, HIDDEN_ARGUMENTS + index)?),
                base,
            ),
            None => (ArgumentKind::Value, spelling.as_str()),
        };
        let variable = choice.types.get(base).copied();
        let is_flag = spelling == FLAG;
        Some(Argument {
            name: name.clone(),
            kind,
            scalar: if is_flag {
                Scalar::I32
            } else {
                choice.type_of(base)?
            },
            is_flag,
            type_variable: variable.map(|_| base.to_owned()),
        })
    };
    names
        .iter()
        .enumerate()
        .map(argument)
        .collect::<Option<_>>()
        .ok_or_else(|| {
            Error::new(
                ErrorKind::Kernel,
                format_args!("the IR of `{entry}` does not match its signature"),
            )
        })
}

fn access(linalg: &str, position: usize) -> Option<Access> {
    let value = format!("%arg{position}");
    let (_, rest) = linalg.split_once(&format!("{value}: "))?;
    let (declaration, body) = rest.split_once(", %arg")?;
    let kind = declaration
        .split_once("tt.tensor_kind = ")
        .and_then(|(_, kind)| kind.chars().next());
    let is_used = || {
        body.split(&value)
            .skip(1)
            .any(|after| !after.starts_with(|c: char| c.is_ascii_digit()))
    };
    Some(match kind {
        Some('0') => Access::Read,
        Some('1') => Access::Write,
        None if !is_used() => Access::Read,
        // This includes a pointer whose use the front end could not follow.
        _ => Access::ReadWrite,
    })
}
