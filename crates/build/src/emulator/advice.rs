//! Why a compile failed, as far as the kernel's linalg IR tells.

use std::fs;
use std::path::PathBuf;

use super::location::{self, Aliases};
use super::program::between;
use crate::process::Finished;
use crate::{environment, files};

/// Every row of a tile in UB starts at a multiple of this.
const ROW_ALIGNMENT: u64 = 32;

/// What a wrapping cast to i8 takes for each element beyond a saturating one, under compiler 1.2.0.
const WRAPPING_BYTES: u64 = 9;

/// A cause is named if it accounts for one part in this many of the memory that is needed.
const SHARE: u64 = 4;

const INTERLEAVED_FACTOR: &str = "it is known to crash on a tl.interleave or tl.join that feeds a \
    tl.dot in a loop; multiply each half apart, and interleave the two products after the loop";

/// What most inflates a kernel that needs `needed` bytes of UB, with the cure.
pub(crate) fn for_overflow(linalg: &str, needed: u64) -> Option<String> {
    let causes = linalg
        .lines()
        .filter_map(|line| Some((padding(line).or_else(|| wrapping(line, linalg))?, line)));
    let ((bytes, what, cure), line) = causes.max_by_key(|((bytes, ..), _)| *bytes)?;
    let at = position(linalg, line)
        .map_or_else(String::new, |(file, line)| format!(" at {file}:{line}"));
    (bytes >= needed / SHARE).then(|| format!("the {what}{at} {cure}"))
}

/// The bytes that it takes, the kind of operation, and what to say of it.
type Cause = (u64, &'static str, &'static str);

/// The sizes of a type such as `4x8xf32`, and the bytes of an element.
fn shape(text: &str) -> Option<(Vec<u64>, u64)> {
    let (sizes, element) = text.rsplit_once('x')?;
    let sizes = sizes
        .split('x')
        .map(|size| size.parse().ok())
        .collect::<Option<_>>()?;
    let bits: u64 = element
        .trim_start_matches(char::is_alphabetic)
        .parse()
        .ok()?;
    Some((sizes, bits.div_ceil(8)))
}

fn product(sizes: &[u64], factor: u64) -> u64 {
    sizes
        .iter()
        .fold(factor, |product, &size| product.saturating_mul(size))
}

fn padding(line: &str) -> Option<Cause> {
    let (_, view) = line
        .split_once("memref.reinterpret_cast")?
        .1
        .split_once(" to memref<")?;
    let (sizes, element_bytes) = shape(view.split_once(',')?.0)?;
    let strides: Vec<_> = between(view, "strided<[", "]")?.split(", ").collect();
    let (&columns, rows) = sizes.split_last()?;
    match strides[..] {
        [.., row, "1"] if columns * element_bytes < ROW_ALIGNMENT && row != columns.to_string() => {
            Some((
                product(rows, ROW_ALIGNMENT),
                "tile",
                "has rows of under 32 bytes, and each is padded to 32; make its last axis the long one, \
             or load whole rows at once",
            ))
        }
        _ if strides.contains(&"1") => None,
        [.., "?"] => Some((
            product(&sizes, ROW_ALIGNMENT),
            "access",
            "has a run-time stride on its last axis, so each element is padded to 32 bytes; if \
             that stride is always 1, move it from `signature` to `constants`",
        )),
        _ => Some((
            product(&sizes, ROW_ALIGNMENT),
            "access",
            "skips elements on its last axis, so each is padded to 32 bytes; load consecutive \
             elements, and separate them on the chip, as tl.split does",
        )),
    }
}

fn wrapping(line: &str, linalg: &str) -> Option<Cause> {
    let (result, cast) = line.trim_start().split_once(" = arith.")?;
    let (sizes, bytes) = shape(between(cast, " to tensor<", ">")?)?;
    let narrows = cast.starts_with("fptosi") || cast.starts_with("trunci");
    let saturates = || linalg.contains(&format!("mark {result} {{overflow_mode = \"saturate\""));
    (narrows && bytes == 1 && !saturates()).then(|| {
        (
            product(&sizes, WRAPPING_BYTES),
            "cast to int8",
            "wraps around, which takes 9 more bytes for each element; if the values fit, write \
             tl.cast(x, tl.int8, overflow_mode=\"saturate\")",
        )
    })
}

fn position(linalg: &str, line: &str) -> Option<(String, u32)> {
    location::in_text(&Aliases::of_module(linalg).resolve(line))
}

/// A compiler's crash, in short.
pub(super) struct Crash {
    pub(super) message: String,
    /// The Python line to blame, if the crash is a known one.
    pub(super) at: Option<(String, u32)>,
}

/// If the compiler crashed, saves its output under the variant's `symbol` and sums it up.
pub(super) fn for_crash(failed: &Finished, linalg: &str, symbol: &str) -> Option<Crash> {
    if failed.status.code().is_some() && !failed.log.contains("Stack dump") {
        return None;
    }
    let is_cause = |line: &&str| {
        ["LLVM ERROR", "Assertion", "UNREACHABLE", "error:"]
            .iter()
            .any(|word| line.contains(word))
    };
    let mut message = format!("({})", failed.status);
    if let Some(cause) = failed.log.lines().find(is_cause) {
        message += &format!(": {}", &cause[..cause.floor_char_boundary(300)]);
    }
    let interleave = (linalg.lines())
        .find(|line| line.contains("tensor.insert_slice") && line.contains(", 2] : tensor<"))
        .filter(|_| {
            failed.log.contains("getIndexingMaps not implemented")
                && linalg.contains("linalg.matmul")
        });
    if interleave.is_some() {
        message += &format!("\n{INTERLEAVED_FACTOR}");
    }
    message += &match save_log(&failed.log, symbol) {
        Some(path) => format!("\nits whole output is in {}", path.display()),
        None => format!("\n{}", failed.report()),
    };
    Some(Crash {
        message,
        at: interleave.and_then(|line| position(linalg, line)),
    })
}

fn save_log(log: &str, symbol: &str) -> Option<PathBuf> {
    let folder = environment::user_cache()?.join("logs");
    let path = folder.join(format!("{symbol}.log"));
    fs::create_dir_all(folder).ok()?;
    files::write_whole(&path, log.as_bytes())
        .ok()
        .map(|()| path)
}
