//! Linalg IR to an emulator image: the compiler's scheduled program, taken just before `hivmc`.

pub(crate) mod advice;
mod carried;
mod hazards;
mod location;
mod program;

use std::fs;
use std::process::Command;

use ascend_aot_bundle::{Blob, Image, ImageKind, Variant, Warning};
use ascend_aot_sys::Soc;
use serde::{Deserialize, Serialize};

use crate::back_end::{self, BackEnd};
use crate::cache::{Cache, Outcome};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::front_end::Lowered;
use crate::manifest::Manifest;
use crate::options::{self, Options};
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
        let outcome = match (self.compile_to_fit(lowered, cache), &lowered.unmended) {
            (Err(_), Some(unmended)) => self.compile_to_fit(unmended, cache)?,
            (result, _) => result?,
        };
        let is_spoiled = |outcome: &Outcome<Variant>| hazards::overwrites_a_tile(&outcome.value);
        // The copies cost time, so only a kernel that needs them gets them.
        let copied = (lowered.with_copies.as_ref())
            .filter(|_| is_spoiled(&outcome))
            .and_then(|copied| self.compile_to_fit(copied, cache).ok());
        Ok(copied
            .filter(|copied| !is_spoiled(copied))
            .unwrap_or(outcome))
    }

    fn compile_to_fit(&self, lowered: &Lowered, cache: &Cache) -> Result<Outcome<Variant>> {
        let result = self.compile_with(lowered, &lowered.variant.options, cache);
        let flags = options::flags(&lowered.variant.options);
        match result {
            Err(error) if error.kind() == ErrorKind::Overflow && !flags.is_empty() => {
                let fallback = self.compile_with(lowered, &Options::new(), cache);
                let mut outcome = fallback.map_err(|_| error)?;
                let (file, line) = lowered.defined_at.clone();
                let message = format!("the kernel {}", options::dropped(&lowered.variant.options));
                outcome.value.warnings.push(Warning {
                    file,
                    line,
                    message,
                });
                outcome
                    .value
                    .options
                    .retain(|name, value| options::check(name, value) == Ok(""));
                Ok(outcome)
            }
            result => result,
        }
    }

    fn compile_with(
        &self,
        lowered: &Lowered,
        options: &Options,
        cache: &Cache,
    ) -> Result<Outcome<Variant>> {
        let flags = options::flags(options);
        let inputs = [
            &*self.back_end.identity,
            &Toolchain::identity(),
            &(NORMAL_FORM.concat() + &flags.concat()),
            &lowered.located_linalg,
        ];
        let scheduled =
            cache.get_or_compute(&inputs, |_| true, || self.schedule(lowered, &flags))?;
        scheduled.try_map(|scheduled| self.finish(lowered, &scheduled))
    }

    fn schedule(&self, lowered: &Lowered, flags: &[String]) -> Result<Scheduled> {
        let scratch = files::scratch_folder()?;
        let folder = scratch.path();
        let capture = self.toolchain.capture_folder();
        let mut command =
            self.back_end
                .command(lowered.located_linalg.as_bytes(), flags, SOC, folder)?;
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
        let release = self.back_end.name();
        (variant.warnings).retain(|warning| hazards::concerns(warning, &release));
        (variant.warnings).extend(hazards::warnings(lowered, &program, &scheduled.log));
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
        if let Some(overflow) = back_end::explain_overflow(&failed.log, &lowered.located_linalg) {
            return self.error(ErrorKind::Overflow, lowered, &overflow);
        }
        if let Some(crash) =
            advice::for_crash(failed, &lowered.located_linalg, &lowered.variant.symbol)
        {
            let (file, line) = crash.at.unwrap_or_else(|| lowered.defined_at.clone());
            let message = format!(
                "bishengir-compile {} crashed on {lowered} {}",
                self.back_end.name(),
                crash.message
            );
            return self
                .manifest
                .error_in(ErrorKind::Kernel, &file, line, message);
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
