//! What this repository's scripts need of the compilers. Unlike the `ascend-aot` command, it
//! builds while the shipped bundle is stale.
//!
//! ```text
//! kernels install                             installs the toolchain, and prints its folder
//! kernels compiler RELEASE                    installs that bishengir-compile, and prints its path
//! kernels compile MANIFEST OUT [COMPILER]     COMPILER is another release's bishengir-compile
//! kernels compare BUNDLE BUNDLE               fails unless they decode to the same content
//! kernels compare-loosely BUNDLE BUNDLE       the same, but for the images of mixed kernels
//! ```
#![forbid(unsafe_code)]

use std::error::Error;
use std::process::ExitCode;

use ascend_aot_build::{Compile, Event, Toolchain};
use ascend_aot_bundle::{Blob, Bundle, Image};

type Outcome = Result<(), Box<dyn Error>>;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let outcome = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["install"] => install(),
        ["compiler", release] => install_compiler(release),
        ["compile", manifest, out] => compile(Compile::new(manifest), out),
        ["compile", manifest, out, compiler] => {
            compile(Compile::new(manifest).scheduler(compiler.into()), out)
        }
        ["compare", first, second] => compare(first, second, |_| {}),
        ["compare-loosely", first, second] => compare(first, second, keep_only_calls),
        _ => Err(
            "usage: install | compiler RELEASE | compile MANIFEST OUT [COMPILER] | compare[-loosely] BUNDLE BUNDLE"
                .into(),
        ),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn install() -> Outcome {
    let toolchain = Toolchain::locate()?;
    toolchain.install(|step| eprintln!("{step}"))?;
    println!("{}", toolchain.directory().display());
    Ok(())
}

fn install_compiler(release: &str) -> Outcome {
    let announce = |step: &str| eprintln!("{step}");
    let toolchain = Toolchain::locate()?;
    toolchain.install(announce)?;
    println!("{}", toolchain.compiler(release, announce)?.display());
    Ok(())
}

fn compile(compile: Compile<'_>, out: &str) -> Outcome {
    let show = |event: Event<'_>| match event {
        Event::Progress(step) if step.done < step.total => {}
        Event::Progress(last) => eprintln!("{}: {} done", last.stage, last.total),
        Event::Warning(warning) => eprintln!("warning: {warning}"),
    };
    let bundle = compile.on_event(show).write(out)?;
    eprintln!("wrote {} variants to {out}", bundle.variants().count());
    Ok(())
}

fn compare(first: &str, second: &str, simplify: fn(&mut Image)) -> Outcome {
    let open = |path| {
        let bundle = Bundle::open(path)?;
        let mut kernels = bundle.kernels().to_vec();
        for variant in kernels.iter_mut().flat_map(|kernel| &mut kernel.variants) {
            variant.images.iter_mut().for_each(simplify);
        }
        bundle.with_kernels(kernels)
    };
    let (a, b) = (open(first)?, open(second)?);
    if a == b {
        return Ok(());
    }
    let source = a
        .sources()
        .iter()
        .find(|source| !b.sources().contains(source))
        .map(|source| source.path.clone());
    let variant = a
        .variants()
        .zip(b.variants())
        .find(|(a, b)| a != b)
        .map(|(a, _)| a.to_string());
    let difference = source
        .or(variant)
        .unwrap_or_else(|| "their lists of kernels".to_owned());
    Err(format!("{first} and {second} differ in {difference}").into())
}

/// The compiler lays some kernels' buffers out differently from run to run, but the library calls
/// that it makes stay the same.
fn keep_only_calls(image: &mut Image) {
    let code = image.code.unpack().unwrap_or_default();
    let code = String::from_utf8_lossy(&code);
    let callees = code.split("callee = @").skip(1);
    let mut calls: Vec<_> = callees.filter_map(|rest| rest.split('}').next()).collect();
    calls.sort_unstable();
    (image.code, image.memory) = (Blob::pack(calls.join(" ").as_bytes()), None);
}
