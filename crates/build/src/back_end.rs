//! `bishengir-compile`, whether the toolchain's or CANN's.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use ascend_aot_bundle::CoreType;
use ascend_aot_sys::Soc;

use crate::emulator::advice;
use crate::error::Result;
use crate::{files, process};

/// What Triton-Ascend 3.2.0 passes for an A2 or A3 chip.
const FLAGS: [&str; 5] = [
    "--enable-auto-multi-buffer=true",
    "--enable-auto-bind-sub-block=true",
    "--enable-hfusion-compile=true",
    "--enable-hivm-compile=true",
    "--enable-triton-kernel-compile=true",
];
pub(crate) const INPUT_FILE: &str = "kernel.ttadapter.mlir";

/// The host functions that tell how to launch a kernel. Each follows the kernel's name.
pub(crate) const TASK_TYPE: &str = "_infer_task_type_function";
pub(crate) const WORKSPACE_BYTES: &str = "_infer_workspace_shape_function";
pub(crate) const LOCK_SLOTS: &str = "_infer_sync_block_lock_num_function";
pub(crate) const LOCK_FILL: &str = "_infer_sync_block_lock_init_function";

/// One `bishengir-compile` program.
#[derive(Clone, Debug)]
pub(crate) struct BackEnd {
    pub(crate) path: PathBuf,
    /// Its release, if it says.
    pub(crate) version: Option<String>,
    /// The first 12 digits of the commit that it was built from, if it says.
    pub(crate) commit: Option<String>,
    /// Text that changes when the program or our way of calling it does.
    pub(crate) identity: String,
}

impl BackEnd {
    pub(crate) fn at(path: PathBuf) -> Self {
        let banner = process::run(Command::new(&path).arg("--version"));
        let banner = banner
            .ok()
            .filter(|run| run.status.success())
            .map(|run| run.log)
            .unwrap_or_default();
        let identity = format!("{}\n{banner}\n{FLAGS:?}", fingerprint(&path));
        Self {
            path,
            version: release(&banner),
            commit: commit(&banner),
            identity,
        }
    }

    /// The release, as an image records it.
    pub(crate) fn name(&self) -> String {
        self.version.clone().unwrap_or_else(|| "unknown".to_owned())
    }

    /// The command that compiles `linalg` in `folder`, to `kernel.o` and `libkernel.so`.
    /// `flags` are those of the variant's options, and replace our own of the same name.
    pub(crate) fn command(
        &self,
        linalg: &[u8],
        flags: &[String],
        soc: Soc,
        folder: &Path,
    ) -> Result<Command> {
        let is_kept = |ours: &&str| {
            let name = ours.split('=').next();
            flags.iter().all(|flag| flag.split('=').next() != name)
        };
        files::write(&folder.join(INPUT_FILE), linalg)?;
        let mut command = Command::new(&self.path);
        command
            .current_dir(folder)
            .arg(folder.join(INPUT_FILE))
            .arg(format!("--target={}", soc.compiler_target()));
        command
            .args(FLAGS.into_iter().filter(is_kept))
            .args(flags)
            .arg("-o")
            .arg(folder.join("kernel"));
        Ok(command)
    }
}

/// Changes when a program is replaced. Compilers are too large to hash at every build.
pub(crate) fn fingerprint(program: &Path) -> String {
    let stamp = fs::metadata(program)
        .ok()
        .map(|file| (file.len(), file.modified().ok()));
    format!("{program:?} {stamp:?}")
}

fn release(banner: &str) -> Option<String> {
    let is_version =
        |word: &&str| word.contains('.') && word.starts_with(|c: char| c.is_ascii_digit());
    let version = banner.lines().next()?.split_whitespace().find(is_version)?;
    // Release 1.0.0, the one in CANN 8.5.0, calls itself 0.1.0.
    Some(if version == "0.1.0" { "1.0.0" } else { version }.to_owned())
}

fn commit(banner: &str) -> Option<String> {
    let mut words = banner.lines().next()?.split([' ', '(', ')']);
    let hash = words.find(|word| word.len() >= 12 && word.bytes().all(|c| c.is_ascii_hexdigit()));
    hash.map(|hash| hash[..12].to_owned())
}

/// What the compiler's task type stands for.
pub(crate) fn core_type(task_type: i64) -> Option<CoreType> {
    match task_type {
        10 => Some(CoreType::Vector),
        20 => Some(CoreType::Cube),
        31 => Some(CoreType::MixedOneToOne),
        32 => Some(CoreType::MixedOneToTwo),
        _ => None,
    }
}

/// If the `log` of a failed compile reports an on-chip overflow, says so in the user's terms.
pub(crate) fn explain_overflow(log: &str, linalg: &str) -> Option<String> {
    let (before, after) = log.rsplit_once(" overflow, requires ")?;
    let (needed, after) = after.split_once(" bits while ")?;
    let (available, _) = after.split_once(" bits available")?;
    let kib = |bits: &str| bits.parse::<u64>().ok().map(|bits| bits.div_ceil(8 * 1024));
    let space = before.rsplit(' ').next()?;
    let needed = kib(needed)?;
    let cause = (space == "ub")
        .then(|| advice::for_overflow(linalg, needed * 1024))
        .flatten();
    let advice = cause
        .as_deref()
        .unwrap_or("use smaller tiles, or keep fewer of them alive at once");
    let memory = match space {
        "ub" => "the unified buffer (UB)",
        "cbuf" => "the cube's operand buffer (L1)",
        "cc" => "the cube's accumulator (L0C)",
        other => other,
    };
    Some(format!(
        "overflows {memory}: it needs {needed} KiB, and {} KiB are available; {advice}",
        kib(available)?
    ))
}

/// Whether a compile that succeeded gave up double buffering to fit on the chip.
pub(crate) fn dropped_double_buffering(log: &str) -> bool {
    log.contains("set enable-auto-multi-buffer to false")
}
