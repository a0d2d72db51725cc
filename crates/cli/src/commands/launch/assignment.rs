//! Matches `NAME=VALUE` words with a kernel's parameters.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use ascend_aot::Kernel;

use crate::usage::BadUsage;

/// The value may be a path, and so need not be UTF-8.
pub fn split(text: &OsStr) -> Result<(&str, &OsStr), BadUsage> {
    let mut parts = text.as_bytes().splitn(2, |&byte| byte == b'=');
    match (parts.next().map(str::from_utf8), parts.next()) {
        (Some(Ok(name)), Some(value)) if !name.is_empty() && !value.is_empty() => {
            Ok((name, OsStr::from_bytes(value)))
        }
        _ => Err(BadUsage(format!(
            "expected NAME=VALUE, but found '{}'",
            text.display()
        ))),
    }
}

pub fn position(kernel: &Kernel, name: &str) -> Result<usize, BadUsage> {
    let position = kernel
        .parameters()
        .iter()
        .position(|parameter| parameter.name() == name);
    position.ok_or_else(|| with_signature(kernel, format!("there is no run-time argument {name}")))
}

/// Exactly one value for each parameter.
pub fn in_signature_order<'a>(
    kernel: &Kernel,
    assignments: &[(&str, &'a OsStr)],
) -> Result<Vec<&'a OsStr>, BadUsage> {
    let mut values = vec![None; kernel.parameters().len()];
    for &(name, value) in assignments {
        if values[position(kernel, name)?].replace(value).is_some() {
            return Err(BadUsage(format!("{name} is given twice")));
        }
    }
    let unset = kernel
        .parameters()
        .iter()
        .zip(&values)
        .filter(|(_, value)| value.is_none());
    let missing: Vec<_> = unset.map(|(parameter, _)| parameter.name()).collect();
    if !missing.is_empty() {
        return Err(with_signature(
            kernel,
            format!("missing a value for {}", missing.join(", ")),
        ));
    }
    Ok(values.into_iter().flatten().collect())
}

fn with_signature(kernel: &Kernel, problem: String) -> BadUsage {
    let parameters: Vec<_> = kernel
        .parameters()
        .iter()
        .map(ToString::to_string)
        .collect();
    BadUsage(format!(
        "{problem}; the kernel is {kernel}({})",
        parameters.join(", ")
    ))
}
