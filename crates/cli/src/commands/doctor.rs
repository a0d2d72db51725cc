//! `ascend-aot doctor`

use std::collections::BTreeMap;
use std::fmt::Display;

use anyhow::{Result, ensure};
use ascend_aot::Bundle;
use ascend_aot::DType;
use ascend_aot::testing::{BUILTIN, Case};
use ascend_aot_build::{Cann, Toolchain};
use ascend_aot_sys::Acl;
use clap::Args;

use crate::device_args::DeviceArgs;
use crate::{console, families};

/// Say what was found (CANN, cards, compilers, images), and the fix for what was not
///
/// It ends by running a small kernel, and fails only if that does.
#[derive(Args)]
#[command(after_help = "\
Examples:
  ascend-aot doctor
  ascend-aot doctor --device npu:1")]
pub struct Doctor {
    #[command(flatten)]
    device: DeviceArgs,
}

impl Doctor {
    pub fn execute(self) -> Result<()> {
        // Line by line, so that a driver that hangs still leaves the lines before it.
        report("ascend-aot", env!("CARGO_PKG_VERSION"))?;
        report("cards", cards())?;
        report("CANN runtime", runtime())?;
        report("HCCL", collectives())?;
        report("CANN compiler", compiler())?;
        report("toolchain", toolchain())?;
        report("images", images(&families::bundles()?))?;
        let trial = self.try_device();
        report(
            "device",
            trial.as_ref().map_or_else(console::describe, String::clone),
        )?;
        ensure!(trial.is_ok(), "kernels cannot run on the chosen device");
        Ok(())
    }

    fn try_device(&self) -> Result<String> {
        let device = self.device.options().open()?;
        let stream = device.stream()?;
        let case = Case::new().random("x", &[4, 100]);
        let case = BUILTIN.op("layer-norm")?.trial(&case, DType::F32)?;
        let verdict = case.verify(&stream)?;
        ensure!(
            verdict.passed(),
            "{device} gave a wrong result for {case}; run `ascend-aot selftest`"
        );
        let cores = device.cores();
        Ok(format!(
            "{device}, with {} cube and {} vector cores\nran a kernel, and its result is right",
            cores.cube, cores.vector
        ))
    }
}

fn report(subject: &str, finding: impl Display) -> Result<()> {
    const INDENT: usize = 15;
    let finding = finding
        .to_string()
        .replace('\n', &format!("\n{:INDENT$}", ""));
    console::result(format_args!("{subject:INDENT$}{finding}"))
}

fn cards() -> String {
    let numbers = ascend_aot_sys::card_nodes();
    if numbers.is_empty() {
        return "none (no /dev/davinciN), so the default device is the emulator\n\
                fix, to use a card: install its driver, or pass the card into this container"
            .into();
    }
    numbers
        .iter()
        .map(|number| format!("/dev/davinci{number}"))
        .collect::<Vec<_>>()
        .join(", ")
}

fn collectives() -> String {
    match Acl::find().map(|acl| acl.hccl()) {
        Ok(Ok(hccl)) => hccl.origin().to_owned(),
        Ok(Err(error)) => format!("not loaded; only work across cards needs it\n{error}"),
        Err(_) => "not loaded, since the runtime is not; the emulator has its own".to_owned(),
    }
}

fn runtime() -> String {
    match Acl::find() {
        Ok(acl) => acl.origin().to_owned(),
        Err(error) => format!("not loaded; only a card needs it\n{error}"),
    }
}

fn compiler() -> String {
    let Some(cann) = Cann::find() else {
        return "not found; only NPU binaries need it\n\
                fix: install the CANN toolkit, and source its set_env.sh"
            .into();
    };
    let found = cann.compiler().map(|path| {
        format!(
            "{} ({})",
            path.display(),
            cann.compiler_version().unwrap_or("unknown release")
        )
    });
    found
        .into_iter()
        .chain(cann.warning())
        .collect::<Vec<_>>()
        .join("\n")
}

fn toolchain() -> String {
    match Toolchain::locate() {
        Ok(toolchain) if toolchain.is_installed() => {
            format!(
                "{} in {}",
                Toolchain::PACKAGES,
                toolchain.directory().display()
            )
        }
        Ok(toolchain) => format!(
            "not installed in {}; only compiling Triton source needs it\nfix: ascend-aot toolchain install",
            toolchain.directory().display()
        ),
        Err(error) => error.to_string(),
    }
}

fn images(bundles: &[&Bundle]) -> String {
    let contents = || bundles.iter().map(|bundle| bundle.contents());
    let variants = || contents().flat_map(|bundle| bundle.variants());
    let emulated = variants()
        .filter_map(|variant| variant.emulator_image())
        .count();
    let mut lines = vec![format!(
        "{} variants, {emulated} with a program for the emulator",
        variants().count()
    )];
    let mut binaries = BTreeMap::<_, usize>::new();
    for image in variants().flat_map(|variant| variant.npu_images()) {
        *binaries.entry((&image.soc, &image.compiler)).or_default() += 1;
    }
    for ((soc, compiler), count) in &binaries {
        lines.push(format!(
            "{count} NPU binaries for {soc}, from compiler {compiler}"
        ));
    }
    let mismatches = contents().flat_map(ascend_aot_build::argument_mismatches);
    lines.extend(mismatches.map(|line| format!("warning: {line}")));
    if binaries.is_empty() {
        lines.push(
            "no NPU binaries, which a card needs\n\
             fix: build again after sourcing CANN's set_env.sh, or with ASCEND_AOT_BUNDLE set"
                .into(),
        );
    }
    lines.join("\n")
}
