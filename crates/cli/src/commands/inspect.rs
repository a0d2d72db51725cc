//! `ascend-aot inspect`

use std::path::PathBuf;

use anyhow::{Context, Result};
use ascend_aot::Bundle;
use ascend_aot_bundle::{Argument, Image, ImageKind, Kernel, Variant};
use clap::Args;

use crate::table::Table;
use crate::{bundle_file, console, families};

/// List a bundle's variants, signatures, on-chip memory and images
#[derive(Args)]
#[command(after_help = "\
Examples:
  ascend-aot inspect
  ascend-aot inspect kernels/kernels.bundle
  ascend-aot inspect kernels/kernels.bundle --program softmax --select T=fp16,BLOCK=1024")]
pub struct Inspect {
    /// The bundle [default: the built-in ones]
    bundle: Option<PathBuf>,
    /// Print this kernel's linalg IR, which CANN's compiler is given
    #[arg(long, value_name = "FUNCTION", group = "code")]
    ir: Option<String>,
    /// Print this kernel's scheduled program, which the emulator runs
    #[arg(long, value_name = "FUNCTION", group = "code")]
    program: Option<String>,
    /// The variant to print, such as T=fp16,BLOCK=1024
    #[arg(long, value_name = "CHOICES", requires = "code")]
    select: Option<String>,
}

impl Inspect {
    pub fn execute(self) -> Result<()> {
        let file = self.bundle.as_deref().map(bundle_file::open).transpose()?;
        let bundles = match &file {
            Some(bundle) => vec![bundle],
            None => families::bundles()?,
        };
        if let Some(function) = self.ir.as_ref().or(self.program.as_ref()) {
            let has_it =
                |each: &&&Bundle| each.kernels().any(|kernel| kernel.function() == function);
            let bundle = bundles.iter().find(has_it).unwrap_or(&bundles[0]);
            let kernel = bundle.kernel(function, self.select.as_deref().unwrap_or_default())?;
            let variant =
                (bundle.contents().variants()).find(|each| each.symbol == kernel.symbol());
            let code = match self.ir {
                Some(_) => variant.map(|variant| &variant.linalg),
                None => variant
                    .and_then(Variant::emulator_image)
                    .map(|image| &image.code),
            };
            let code = code.with_context(|| format!("{kernel} has no program for the emulator"))?;
            let code = code.unpack()?;
            let lines = String::from_utf8_lossy(&code);
            let lines: Vec<_> = lines.lines().map(console::one_line).collect();
            return console::result(lines.join("\n"));
        }
        let kernels = bundles.iter().flat_map(|each| each.contents().kernels());
        console::result(kernels.map(describe).collect::<Vec<_>>().join("\n\n"))
    }
}

fn describe(kernel: &Kernel) -> String {
    let mut table = Table::new(&[
        "  variant",
        "cores",
        ">UB",
        ">L1",
        ">L0C",
        ">workspace",
        ">locks",
        "images",
    ]);
    for variant in &kernel.variants {
        table.row(cells(variant).map(console::one_line));
    }
    let mut warnings: Vec<_> = kernel
        .variants
        .iter()
        .flat_map(|variant| &variant.warnings)
        .collect();
    warnings.sort();
    warnings.dedup();

    let mut lines = vec![
        console::one_line(format_args!("{}({})", kernel.function, signature(kernel))),
        console::one_line(format_args!("  from {}", kernel.source)),
        table.to_string(),
    ];
    lines.extend(
        warnings
            .iter()
            .map(|warning| console::one_line(format_args!("  warning: {warning}"))),
    );
    lines.join("\n")
}

/// With type variables, as in the manifest, and `mut` on what any variant writes.
fn signature(kernel: &Kernel) -> String {
    let describe = |(argument, written): (&Argument, bool)| {
        let pointer = match (argument.is_pointer(), written) {
            (false, _) => "",
            (true, false) => "*",
            (true, true) => "*mut ",
        };
        let type_name = argument
            .type_variable
            .as_deref()
            .unwrap_or(argument.scalar.name());
        format!("{}: {pointer}{type_name}", argument.name)
    };
    let arguments: Vec<_> = kernel.arguments().map(describe).collect();
    arguments.join(", ")
}

fn cells(variant: &Variant) -> [String; 8] {
    let memory = variant.images.iter().find_map(|image| image.memory);
    let workspace = variant
        .images
        .iter()
        .map(|image| image.launch.workspace_bytes_per_block)
        .max();
    let locks = variant
        .images
        .iter()
        .map(|image| image.launch.lock_slots)
        .max();
    let selector = Some(variant.selector()).filter(|selector| !selector.is_empty());
    [
        format!("  {}", selector.as_deref().unwrap_or("(the only one)")),
        variant
            .images
            .first()
            .map_or_else(String::new, |image| image.launch.core_type.to_string()),
        kibibytes(memory.map(|memory| memory.ub_bytes)),
        kibibytes(memory.map(|memory| memory.l1_bytes)),
        kibibytes(memory.map(|memory| memory.l0c_bytes)),
        kibibytes(workspace),
        (locks.filter(|&locks| locks > 0)).map_or_else(|| "-".into(), |locks| locks.to_string()),
        variant
            .images
            .iter()
            .map(image)
            .collect::<Vec<_>>()
            .join(", "),
    ]
}

fn image(image: &Image) -> String {
    match image.kind {
        ImageKind::Emulator => format!("emulator ({})", image.compiler),
        ImageKind::Npu => format!("NPU {} ({})", image.soc, image.compiler),
    }
}

fn kibibytes(bytes: Option<u64>) -> String {
    match bytes {
        None => "?".into(),
        Some(0) => "-".into(),
        Some(bytes) => format!("{:.1} KiB", bytes as f64 / 1024.0),
    }
}
