//! Reads facts off a scheduled program in generic form, which has one operation a line.

use std::collections::HashMap;

use ascend_aot_bundle::{Launch, OnChipMemory};

use crate::back_end;

pub(super) struct Program<'a> {
    pub(super) lines: Vec<&'a str>,
}

/// The name of the operation on a line, such as `scf.for`.
pub(super) fn operation(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let line = if line.starts_with('%') {
        line.split_once(" = ")?.1
    } else {
        line
    };
    Some(line.strip_prefix('"')?.split_once('"')?.0)
}

/// The library function that a line calls.
pub(super) fn callee(line: &str) -> Option<&str> {
    between(line, "callee = @", "}")
}

/// The text from just after `start` up to the next `end`.
pub(super) fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

impl<'a> Program<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self {
            lines: text.trim_end().lines().collect(),
        }
    }

    pub(super) fn launch(&self, symbol: &str) -> Option<Launch> {
        let count = |suffix| u64::try_from(self.host_function(symbol, suffix).unwrap_or(0)).ok();
        Some(Launch {
            core_type: back_end::core_type(self.host_function(symbol, back_end::TASK_TYPE)?)?,
            // For A2 and A3 the compiler always adds it, unless given a flag that we never pass.
            sync_address: true,
            workspace_bytes_per_block: count(back_end::WORKSPACE_BYTES)?,
            lock_slots: count(back_end::LOCK_SLOTS)?,
        })
    }

    /// The constant that a host function returns.
    fn host_function(&self, symbol: &str, suffix: &str) -> Option<i64> {
        let name = format!("sym_name = \"{symbol}{suffix}\"");
        let start = self.lines.iter().position(|line| line.contains(&name))?;
        Some(constant(self.lines.get(start + 1)?)?.1)
    }

    pub(super) fn memory(&self) -> OnChipMemory {
        let mut memory = OnChipMemory::default();
        let mut constants = HashMap::new();
        for line in &self.lines {
            constants.extend(constant(line));
            let Some((space, addresses, bytes)) = buffer(line) else {
                continue;
            };
            let used = match space {
                "ub" => &mut memory.ub_bytes,
                "cbuf" => &mut memory.l1_bytes,
                "cc" => &mut memory.l0c_bytes,
                _ => continue,
            };
            for address in addresses.split(", ").filter_map(|name| constants.get(name)) {
                *used = bytes.saturating_add_signed(*address).max(*used);
            }
        }
        memory
    }

    /// The program as an image holds it: with the Python names of the arguments, for fault
    /// reports, and without the paths at which the compiler is installed.
    pub(super) fn image_text(&self, argument_names: &[&str]) -> String {
        let (module_end, body) = self.lines.split_last().unwrap_or((&"", &[]));
        let mut module_end = module_end.replacen(
            "}) {",
            &format!("}}) {{ascend_aot.argument_names = {argument_names:?}, "),
            1,
        );
        while let Some((before, after)) = module_end.split_once("_bitcode = ")
            && let (Some((kept, _)), Some((_, rest))) =
                (before.rsplit_once(", "), after.split_once("\">"))
        {
            module_end = format!("{kept}{rest}");
        }
        format!("{}\n{module_end}\n", body.join("\n"))
    }
}

/// The name and value of an integer constant.
pub(super) fn constant(line: &str) -> Option<(&str, i64)> {
    let (name, rest) = line.trim_start().split_once(" = \"arith.constant\"")?;
    Some((name, between(rest, "value = ", " :")?.parse().ok()?))
}

/// The address space, address operands and size of an on-chip buffer of fixed shape.
pub(super) fn buffer(line: &str) -> Option<(&str, &str, u64)> {
    let addresses = between(line, "\"hivm.hir.pointer_cast\"(", ")")?;
    let mut shape = between(line, "-> memref<", ",")?.rsplit('x');
    let element_bits: u64 = shape
        .next()?
        .trim_start_matches(char::is_alphabetic)
        .parse()
        .ok()?;
    let bits = shape.try_fold(element_bits, |bits, size| {
        bits.checked_mul(size.parse().ok()?)
    })?;
    Some((
        between(line, "address_space<", ">")?,
        addresses,
        bits.div_ceil(8),
    ))
}
