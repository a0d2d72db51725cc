//! What the compiler does to a kernel without a word.

use std::collections::BTreeSet;

use ascend_aot_bundle::{Variant, Warning};

use super::carried;
use super::location::{self, Aliases};
use super::program::{Program, between, callee, operation};
use crate::back_end;
use crate::front_end::Lowered;

const SCALAR_LOOP: &str = "this runs as a scalar loop, one element at a time, instead of on the \
    vector unit; the usual causes are i64 tensor arithmetic, `%` or a shift on tensors, a 1-D \
    cumsum, and loads or stores at scattered addresses";
const FLOAT_DIVISION: &str = "integer division of a tensor goes through f32, so it is wrong for \
    values above 2^24; divide scalars instead, or keep the values below that";
const IGNORED_MASK: &str = "the mask does not limit this access: the compiler cannot turn it into a \
    length, so it touches every address and selects afterwards; keep masked-off addresses in \
    bounds too, or mask with `offsets < n` over consecutive addresses";
const NO_DOUBLE_BUFFERING: &str = "the kernel fits on the chip only because the compiler dropped \
    double buffering, so transfers will not overlap with arithmetic, and compilers before 1.2.0 \
    refuse it; use smaller tiles";
const OVERWRITTEN: &str = "may give wrong results: the compiler lends the buffer of a tile that this \
    loop carries to a temporary; choose the tile with tl.where in place of an `if`";
const LOST_TRANSPOSE: &str = "the compiler gets this tl.dot wrong: it folds the broadcast bias \
    into the product, and then drops the tl.trans of an operand; add the bias after a loop over K \
    with a run-time bound, or multiply the product by a run-time 1.0 before you add it";
const LOST_PRODUCT: &str = "the compiler gets this tl.dot wrong: its result never reaches the \
    vector core, as happens when it goes straight into an atomic; multiply it by a run-time 1.0 first";

/// What compiled, but is slow or may be wrong.
pub(super) fn warnings(lowered: &Lowered, program: &Program<'_>, log: &str) -> Vec<Warning> {
    let mut warnings = BTreeSet::new();
    warnings.extend(scalar_loops(program).map(|at| warning(lowered, at, SCALAR_LOOP)));
    let aliases = Aliases::of_module(&lowered.located_linalg);
    for line in lowered
        .located_linalg
        .lines()
        .filter(|line| is_tensor_division(line))
    {
        let at = aliases.resolve(line);
        if calls_at(program, &at).any(|name| name.starts_with("vdiv")) {
            warnings.insert(warning(lowered, &at, FLOAT_DIVISION));
        }
    }
    let masks = ignored_masks(&lowered.located_linalg, &aliases);
    warnings.extend(masks.iter().map(|at| warning(lowered, at, IGNORED_MASK)));
    let loops = carried::overwritten(program).into_iter();
    warnings.extend(loops.map(|at| warning(lowered, at, OVERWRITTEN)));
    if back_end::dropped_double_buffering(log) {
        warnings.insert(warning(lowered, "", NO_DOUBLE_BUFFERING));
    }
    warnings.into_iter().collect()
}

/// The front end warns of one release's faults without knowing which release comes next.
pub(super) fn concerns(warning: &Warning, release: &str) -> bool {
    let rest = (warning.message).strip_prefix("may give wrong results with compiler ");
    rest.is_none_or(|rest| rest.starts_with(release))
}

/// Whether the compiler has spoiled a tile that a loop carries.
pub(super) fn overwrites_a_tile(variant: &Variant) -> bool {
    (variant.warnings.iter()).any(|warning| warning.message == OVERWRITTEN)
}

/// What compiled, but is known to give wrong results.
pub(super) fn miscompile(lowered: &Lowered, program: &Program<'_>) -> Option<Warning> {
    lost_transpose(lowered, program).or_else(|| lost_product(lowered, program))
}

/// A product that is written to L1. On these chips a vector core gets it only by global memory.
fn lost_product(lowered: &Lowered, program: &Program<'_>) -> Option<Warning> {
    let is_lost = |line: &&&str| {
        callee(line).is_some_and(|name| name.starts_with("fixpipe"))
            && line.contains("address_space<cbuf>")
    };
    let line = program.lines.iter().find(is_lost)?;
    Some(warning(lowered, location::of_line(line), LOST_PRODUCT))
}

/// A `tl.dot` whose bias made the compiler forget that an operand is transposed.
fn lost_transpose(lowered: &Lowered, program: &Program<'_>) -> Option<Warning> {
    let linalg = &lowered.located_linalg;
    let aliases = Aliases::of_module(linalg);
    let mut transposes = Vec::new();
    for line in linalg.lines() {
        if let Some((name, _)) = line.trim_start().split_once(" = linalg.transpose ") {
            transposes.push((name, aliases.resolve(line)));
        }
        let Some(operands) = line
            .split_once("linalg.matmul")
            .and_then(|(_, rest)| between(rest, "ins(", " :"))
        else {
            continue;
        };
        let at = aliases.resolve(line);
        for (operand, marker) in operands.split(", ").zip(["_ta", "_tb"]) {
            let Some((_, transposed_at)) = transposes.iter().rfind(|(name, _)| *name == operand)
            else {
                continue;
            };
            let by_vector_core =
                calls_at(program, transposed_at).any(|name| name.starts_with("transpose"));
            let forgets = |name: &str| name.starts_with("mma_tile_with") && !name.contains(marker);
            if !by_vector_core && calls_at(program, &at).any(forgets) {
                return Some(warning(lowered, &at, LOST_TRANSPOSE));
            }
        }
    }
    None
}

fn warning(lowered: &Lowered, at: &str, message: &str) -> Warning {
    let (file, line) = location::in_text(at).unwrap_or_else(|| lowered.defined_at.clone());
    Warning {
        file,
        line,
        message: message.to_owned(),
    }
}

fn calls_at<'a>(program: &Program<'a>, at: &str) -> impl Iterator<Item = &'a str> {
    program
        .lines
        .iter()
        .filter(move |line| location::of_line(line) == at)
        .filter_map(|line| callee(line))
}

fn is_tensor_division(line: &str) -> bool {
    (line.contains("arith.divsi") || line.contains("arith.divui")) && line.contains(": tensor<")
}

/// The locations of loads and stores that became a whole transfer and a select.
fn ignored_masks(linalg: &str, aliases: &Aliases<'_>) -> Vec<String> {
    let places = |is_wanted: fn(&str) -> bool| -> BTreeSet<_> {
        linalg
            .lines()
            .filter(|line| is_wanted(line))
            .map(|line| aliases.resolve(line))
            .collect()
    };
    let selects = places(|line| line.contains("arith.select") && line.contains(": tensor<"));
    let reads = places(|line| line.contains("memref.copy") || line.contains("memref.load"));
    selects.intersection(&reads).cloned().collect()
}

/// The locations of loops that the compiler made to handle a tensor element by element. Such a
/// loop has a scalar access from its own place in the source, which the user's `for` never has.
fn scalar_loops<'a>(program: &Program<'a>) -> impl Iterator<Item = &'a str> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let loops = program
        .lines
        .iter()
        .enumerate()
        .filter(|(_, line)| operation(line) == Some("scf.for"));
    loops.filter_map(move |(start, header)| {
        let rest = &program.lines[start + 1..];
        let end = rest.iter().position(|line| {
            indent(line) == indent(header) && line.trim_start().starts_with('}')
        })?;
        let at = location::of_line(rest[end]);
        let is_own_access = |line: &&str| {
            matches!(operation(line), Some("memref.load" | "memref.store"))
                && location::of_line(line) == at
        };
        rest[..end].iter().any(is_own_access).then_some(at)
    })
}
