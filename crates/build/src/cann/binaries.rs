//! Linalg IR to NPU binaries. No Python is involved.

use std::{env, fmt, fs};

use ascend_aot_bundle::{Blob, Bundle, CoreType, Image, ImageKind, Launch, MixMode, Variant};
use ascend_aot_sys::Soc;
use serde::{Deserialize, Serialize};

use super::elf;
use super::host_library::{self, HostAnswers};
use super::installation::{Cann, LAST_STEP};
use super::socs::Socs;
use crate::back_end::{self, BackEnd};
use crate::cache::Outcome;
use crate::error::{Error, ErrorKind, Result, bundle_error};
use crate::workers::Workers;
use crate::{files, options, process};

/// Rises when a stricter check needs something that cached results do not record.
const RULES: &str = "rules 2";

/// Compilers 1.0.0 and 1.1.0 exit with 0 when their last step fails, and say so in one of two ways.
fn last_step_failed(log: &str) -> bool {
    let is_failed_run =
        |line: &str| line.starts_with("[ERROR] Executing:") && !line.contains("--version");
    log.contains("External hivmc run fails") || log.lines().any(is_failed_run)
}

/// Adds a binary for each chosen chip to each variant, if `cann` has a compiler.
pub(crate) fn add_binaries(
    bundle: Bundle,
    cann: Option<&Cann>,
    socs: Socs,
    workers: &Workers<'_>,
) -> Result<Bundle> {
    let cann = match (cann, &socs) {
        (_, Socs::Listed(socs)) if socs.is_empty() => return Ok(bundle),
        (Some(cann), _) => cann,
        (None, Socs::Default) => return Ok(bundle),
        (None, Socs::Listed(_)) => {
            workers.warn("chips are named, but CANN was not found, so no NPU binaries are made; source CANN's set_env.sh");
            return Ok(bundle);
        }
    };
    if let Some(warning) = cann.warning() {
        workers.warn(warning);
    }
    let Some(back_end) = &cann.back_end else {
        return Ok(bundle);
    };
    let socs = socs.resolve()?;
    let jobs: Vec<_> = (bundle.variants())
        .flat_map(|variant| {
            socs.iter().map(move |&soc| Job {
                cann,
                back_end,
                variant,
                soc,
            })
        })
        .collect();
    let images = workers.map("NPU binaries", &jobs, |job| job.run(workers))?;

    let mut kernels = bundle.kernels().to_vec();
    let variants = kernels.iter_mut().flat_map(|kernel| &mut kernel.variants);
    for (variant, images) in variants.zip(images.chunks(socs.len())) {
        let is_replaced =
            |old: &Image| old.kind == ImageKind::Npu && images.iter().any(|new| new.soc == old.soc);
        variant.images.retain(|old| !is_replaced(old));
        variant.images.extend_from_slice(images);
    }
    bundle.with_kernels(kernels).map_err(bundle_error)
}

/// A line for each NPU binary that states another size of argument block than its signature gives.
///
/// The build warns of these, but Cargo hides the warnings of a dependency.
pub fn argument_mismatches(bundle: &Bundle) -> Vec<String> {
    let of_image = |variant: &Variant, image: &Image| {
        let binary = image.code.unpack().ok()?;
        let warning = elf::check(&binary, &variant.symbol, &variant.arguments).ok()??;
        Some(format!(
            "the binary of {variant} for {} {warning}",
            image.soc
        ))
    };
    (bundle.variants())
        .flat_map(|variant| {
            (variant.npu_images()).filter_map(move |image| of_image(variant, image))
        })
        .collect()
}

struct Job<'a> {
    cann: &'a Cann,
    back_end: &'a BackEnd,
    variant: &'a Variant,
    soc: Soc,
}

impl fmt::Display for Job<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} for {}", self.variant, self.soc)
    }
}

/// What one run of the compiler left.
#[derive(Serialize, Deserialize)]
struct Compiled {
    binary: Vec<u8>,
    answers: HostAnswers,
}

impl Job<'_> {
    /// CANN's release of the compiler may need more memory than the toolchain's did.
    fn run(&self, workers: &Workers<'_>) -> Result<Outcome<Image>> {
        let flags = options::flags(&self.variant.options);
        match self.run_with(&flags, workers) {
            Err(error) if error.kind() == ErrorKind::Overflow && !flags.is_empty() => {
                let image = self.run_with(&[], workers).map_err(|_| error)?;
                workers.warn(format_args!(
                    "{self} {}",
                    options::dropped(&self.variant.options)
                ));
                Ok(image)
            }
            result => result,
        }
    }

    fn run_with(&self, flags: &[String], workers: &Workers<'_>) -> Result<Outcome<Image>> {
        let linalg = self.variant.linalg.unpack().map_err(bundle_error)?;
        let last_step = self
            .cann
            .program(LAST_STEP)
            .map(|path| back_end::fingerprint(&path));
        let context = format!("{last_step:?} {:?}", env::var_os("BISHENG_INSTALL_PATH"));
        let inputs = [
            RULES,
            &self.back_end.identity,
            &(context + &flags.concat()),
            self.soc.name(),
            &String::from_utf8_lossy(&linalg),
        ];
        let is_sound = |compiled: &Compiled| self.check(compiled).is_ok();
        workers
            .cache
            .get_or_compute(&inputs, is_sound, || self.compile(&linalg, flags))?
            .try_map(|compiled| {
                let (launch, warning) = self.check(&compiled)?;
                if let Some(warning) = warning {
                    workers.warn(format_args!("the binary of {self} {warning}"));
                }
                Ok(Image {
                    kind: ImageKind::Npu,
                    soc: self.soc.name().to_owned(),
                    family: self.soc.family().to_string(),
                    compiler: self.back_end.name(),
                    launch,
                    memory: None,
                    code: Blob::pack(&compiled.binary),
                })
            })
    }

    fn compile(&self, linalg: &[u8], flags: &[String]) -> Result<Compiled> {
        let scratch = files::scratch_folder()?;
        let mut command = self
            .back_end
            .command(linalg, flags, self.soc, scratch.path())?;
        if let Ok(path) = env::join_paths(&self.cann.search_path) {
            command.env("PATH", path);
        }
        let finished = process::run(&mut command)?;
        let compiler = self.back_end.path.display();
        if !finished.status.success() || last_step_failed(&finished.log) {
            let error =
                match back_end::explain_overflow(&finished.log, &String::from_utf8_lossy(linalg)) {
                    Some(overflow) => Error::new(
                        ErrorKind::Overflow,
                        format_args!("under {compiler}, {self} {overflow} {}", finished.report()),
                    ),
                    None => Error::new(
                        ErrorKind::Cann,
                        format_args!("{compiler} failed on {self} {}", finished.report()),
                    ),
                };
            return Err(error.note("to build without NPU binaries, set ASCEND_AOT_SOC=none"));
        }
        let binary = fs::read(scratch.path().join("kernel.o")).map_err(|_| {
            Error::new(
                ErrorKind::Cann,
                format_args!(
                    "{compiler} wrote no kernel.o for {self} {}",
                    finished.report()
                ),
            )
        })?;
        let answers = host_library::ask(&scratch.path().join("libkernel.so"), &self.variant.symbol)
            .map_err(|defect| self.defect(defect))?;
        Ok(Compiled { binary, answers })
    }

    /// How to launch the binary, and any doubt about it.
    fn check(&self, compiled: &Compiled) -> Result<(Launch, Option<String>)> {
        let Variant {
            symbol, arguments, ..
        } = self.variant;
        let warning = elf::check(&compiled.binary, symbol, arguments)
            .map_err(|defect| self.defect(defect))?;
        let answers = &compiled.answers;
        if answers.lock_fill != 0 {
            return Err(self.defect(
                "wants its locks filled with something other than 0, which this release cannot do",
            ));
        }
        let count = |value| {
            u64::try_from(value)
                .map_err(|_| self.defect("states a negative workspace or lock size"))
        };
        let core_type =
            back_end::core_type(answers.task_type).unwrap_or_else(|| self.expected_core_type());
        let launch = Launch {
            core_type,
            sync_address: true,
            workspace_bytes_per_block: count(answers.workspace_bytes)?,
            lock_slots: count(answers.lock_slots)?,
        };
        if core_type.is_mixed() && launch.workspace_bytes_per_block == 0 {
            return Err(self.defect("mixes cube and vector cores, but its libkernel.so states no workspace between them"));
        }
        Ok((launch, warning))
    }

    /// For a compiler that states the task type as unknown.
    fn expected_core_type(&self) -> CoreType {
        match (self.variant.mix_mode, self.variant.emulator_image()) {
            (MixMode::Aiv, _) => CoreType::Vector,
            (MixMode::Mix, Some(image)) => image.launch.core_type,
            (MixMode::Mix, None) => CoreType::MixedOneToTwo,
        }
    }

    fn defect(&self, defect: impl fmt::Display) -> Error {
        let compiler = self.back_end.path.display();
        Error::new(
            ErrorKind::Cann,
            format_args!("the binary that {compiler} made of {self} {defect}"),
        )
    }
}
