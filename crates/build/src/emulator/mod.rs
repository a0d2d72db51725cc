//! Linalg IR to an emulator image: the compiler's scheduled program, taken just before `hivmc`.

mod hazards;
mod location;
mod program;

use std::fs;
use std::process::Command;

use ascend_aot_bundle::{Blob, Image, ImageKind, Variant};
use ascend_aot_sys::Soc;
use serde::{Deserialize, Serialize};

use crate::back_end::{self, BackEnd};
use crate::cache::{Cache, Outcome};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::front_end::Lowered;
use crate::manifest::Manifest;
use crate::process::{self, Finished};
use crate::toolchain::Toolchain;
use program::Program;

/// The program's body is the same for every supported chip.
const SOC: Soc = Soc::DEFAULT_A2;
const SCHEDULED_FILE: &str = "scheduled.mlir";
const NORMAL_FILE: &str = "normal.mlir";

/// The form that the emulator reads, whichever release scheduled it: library calls, no affine
/// maps, and one operation a line with its Python position.
const NORMAL_FORM: [&str; 6] = [
    "--convert-hivm-to-std",
    "--lower-affine",
    "--cse",
    "--mlir-print-op-generic",
    "--mlir-print-local-scope",
    "--mlir-print-debuginfo",
];

#[derive(Serialize, Deserialize)]
struct Scheduled {
    program: String,
    log: String,
}

/// Makes emulator images.
pub(crate) struct Scheduler<'a> {
    pub(crate) manifest: &'a Manifest,
    pub(crate) toolchain: &'a Toolchain,
    pub(crate) back_end: BackEnd,
}

impl Scheduler<'_> {
    /// The variant with its emulator image and its warnings.
    pub(crate) fn compile(&self, lowered: &Lowered, cache: &Cache) -> Result<Outcome<Variant>> {
        let inputs = [
            &*self.back_end.identity,
            &Toolchain::identity(),
            &NORMAL_FORM.concat(),
            &lowered.located_linalg,
        ];
        let scheduled = cache.get_or_compute(&inputs, |_| true, || self.schedule(lowered))?;
        scheduled.try_map(|scheduled| self.finish(lowered, &scheduled))
    }

    fn schedule(&self, lowered: &Lowered) -> Result<Scheduled> {
        let scratch = files::scratch_folder()?;
        let folder = scratch.path();
        let capture = self.toolchain.capture_folder();
        let mut command = self
            .back_end
            .command(lowered.located_linalg.as_bytes(), SOC, folder)?;
        command
            .arg("--enable-debug-info=true")
            .env("SCHEDULED_PROGRAM", folder.join(SCHEDULED_FILE));
        // The compiler looks for `hivmc` under this variable first, so CANN's is never run here.
        let compiled = process::run(
            command
                .env("BISHENG_INSTALL_PATH", &capture)
                .env("PATH", &capture),
        )?;
        if !compiled.status.success() {
            return Err(self.explain(lowered, &compiled));
        }

        let mut command = Command::new(self.toolchain.optimiser());
        let normalised = process::run(
            command
                .current_dir(folder)
                .args([SCHEDULED_FILE, "-o", NORMAL_FILE])
                .args(NORMAL_FORM),
        )?;
        if !normalised.status.success() {
            return Err(self.explain(lowered, &normalised));
        }
        let path = folder.join(NORMAL_FILE);
        let program = fs::read_to_string(&path).map_err(Error::io("read", &path))?;
        Ok(Scheduled {
            program,
            log: compiled.log,
        })
    }

    fn finish(&self, lowered: &Lowered, scheduled: &Scheduled) -> Result<Variant> {
        let mut variant = lowered.variant.clone();
        let text =
            location::forget_files(&scheduled.program, &[SCHEDULED_FILE, back_end::INPUT_FILE]);
        let program = Program::new(&text);
        if let Some(found) = hazards::miscompile(lowered, &program) {
            let error =
                self.manifest
                    .error_in(ErrorKind::Kernel, &found.file, found.line, found.message);
            return Err(error.note(format_args!("while compiling {variant}")));
        }
        variant.warnings = hazards::warnings(lowered, &program, &scheduled.log);
        let launch = program.launch(&variant.symbol).ok_or_else(|| {
            self.error(
                ErrorKind::Kernel,
                lowered,
                "came out of the compiler with no launch metadata",
            )
        })?;
        let names: Vec<_> = variant
            .arguments
            .iter()
            .map(|argument| argument.name.as_str())
            .collect();
        let code = Blob::pack(program.image_text(&names).as_bytes());
        variant.images.push(Image {
            kind: ImageKind::Emulator,
            soc: SOC.name().to_owned(),
            family: SOC.family().to_string(),
            compiler: self.back_end.name(),
            launch,
            memory: Some(program.memory()),
            code,
        });
        Ok(variant)
    }

    fn explain(&self, lowered: &Lowered, failed: &Finished) -> Error {
        if let Some(overflow) = back_end::explain_overflow(&failed.log) {
            return self.error(ErrorKind::Overflow, lowered, &overflow);
        }
        // Errors about the whole pipeline are placed at the `def`, and tell less.
        let mut positions = failed
            .log
            .lines()
            .filter(|line| line.contains("error:"))
            .filter_map(location::in_text);
        let (file, line) = positions
            .find(|at| *at != lowered.defined_at)
            .unwrap_or_else(|| lowered.defined_at.clone());
        let message = format!(
            "bishengir-compile {} cannot compile {lowered} {}",
            self.back_end.name(),
            failed.report()
        );
        self.manifest
            .error_in(ErrorKind::Kernel, &file, line, message)
    }

    fn error(&self, kind: ErrorKind, lowered: &Lowered, problem: &str) -> Error {
        let (file, line) = &lowered.defined_at;
        self.manifest
            .error_in(kind, file, *line, format_args!("{lowered} {problem}"))
    }
}
