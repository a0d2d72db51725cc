//! From a user's Python file to a result, with the command alone.

#[allow(dead_code, reason = "the other test binary uses the rest")]
#[path = "../cli/support.rs"]
mod support;

mod pitfalls;
mod verify;

mod c_header;
mod findings;
mod options;

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;
use std::{env, fs, thread};

use support::*;

const SOURCE: &str = "\
import triton
import triton.language as tl


@triton.jit
def scale(X, factor, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < count
    tl.store(X + offsets, tl.load(X + offsets, mask=inside) * factor, mask=inside)
";

const MANIFEST: &str = "\
[[kernel]]
source = 'scale.py'
function = 'scale'
signature = { X = '*T', factor = 'fp32', count = 'i32' }
types = { T = ['fp16', 'fp32'] }
constants = [{ BLOCK = 64 }]
";

/// The compilers, unlike the rest of the command, may look for programs.
fn with_path(folder: &Folder, arguments: &str) -> Ran {
    folder
        .command(arguments)
        .env("PATH", env::var_os("PATH").unwrap())
        .output()
        .unwrap()
        .into()
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_kernel_saved_on_windows_is_compiled_once_and_launched() {
    let folder = Folder::new();
    let on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    folder.write("noyaux:é/scale.py", on_windows(SOURCE));
    folder.write("noyaux:é/kernels.toml", on_windows(MANIFEST));

    let compile = "compile noyaux:é/kernels.toml --out k.bundle --jobs 2 --soc none";
    let first = with_path(&folder, &format!("{compile} --no-cache"))
        .succeeds()
        .notes(&["[2/2]"]);
    assert!(
        !first.stderr.contains("cached") && first.stdout.contains("variants: 2"),
        "{first:?}"
    );
    let bundle = folder.read("k.bundle");
    with_path(&folder, compile).succeeds();
    with_path(&folder, compile).succeeds().notes(&["(cached)"]);
    assert_eq!(folder.read("k.bundle"), bundle);

    let listing = folder.run("inspect k.bundle").succeeds().stdout;
    assert_contains(
        &listing,
        &[
            "scale(X: *mut T, factor: fp32, count: i32)",
            "T=fp16,BLOCK=64",
        ],
    );
    let arguments = "--grid 1 X=x.npy factor=-2 count=7 --save X=y.npy --device emulator --check";
    folder
        .run(&format!(
            "launch k.bundle scale --select T=fp32 {arguments}"
        ))
        .succeeds();
    let expected = [-2.0, -4.0, -6.0, -8.0, -20.0, -60.0, -40.0, 40.0];
    assert_eq!(folder.npy::<f32>("y.npy", "<f4", "(2, 4)"), expected);
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_mistake_names_its_line_and_spares_the_old_bundle() {
    let folder = Folder::new();
    folder.write("scale.py", SOURCE.replace("< count", "< cuont"));
    folder.write("kernels.toml", MANIFEST);
    folder.write("k.bundle", "old");
    with_path(&folder, "compile kernels.toml --out k.bundle").fails(&["scale.py:8", "cuont"]);
    assert_eq!(folder.read("k.bundle"), b"old");
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn installing_again_prints_the_folder_that_the_doctor_finds() {
    let folder = Folder::new();
    let installed = with_path(&folder, "toolchain install").succeeds().stdout;
    let found = format!("ascendnpu-ir 1.2.0 in {installed}");
    assert_contains(&folder.run("doctor").succeeds().stdout, &[&found]);
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_source_in_utf_16_is_named_as_such() {
    let folder = Folder::new();
    let units: Vec<_> = format!("\u{feff}{SOURCE}").encode_utf16().collect();
    folder.write("scale.py", bytemuck::cast_slice(&units));
    folder.write("kernels.toml", MANIFEST);
    with_path(&folder, "compile kernels.toml --out k.bundle").fails(&["scale.py", "UTF-16"]);
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_compile_goes_on_when_no_thread_can_start() {
    let folder = Folder::new();
    folder.write("scale.py", SOURCE);
    folder.write("kernels.toml", MANIFEST);
    let mut command = folder.command("compile kernels.toml --out k.bundle --jobs 2 --soc none");
    command.env("PATH", env::var_os("PATH").unwrap());
    // No address space has room for such a stack.
    command.env("RUST_MIN_STACK", (1u64 << 60).to_string());
    let report = Ran::from(command.output().unwrap()).succeeds().stdout;
    assert_contains(&report, &["variants: 2"]);
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_compile_takes_a_relative_temporary_folder() {
    let folder = Folder::new();
    folder.write("scale.py", SOURCE);
    folder.write("kernels.toml", MANIFEST);
    folder.write("temporary/kept", "");
    let mut command = folder.command("compile kernels.toml --out k.bundle --no-cache --soc none");
    command.env("PATH", env::var_os("PATH").unwrap());
    Ran::from(command.env("TMPDIR", "temporary").output().unwrap()).succeeds();
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn an_interrupted_compile_leaves_no_file_and_no_python() {
    let folder = Folder::new();
    let started = folder.path("pid");
    let stall = format!(
        "import os, time\nopen({started:?}, 'w').write(str(os.getpid()))\ntime.sleep(600)\n"
    );
    folder.write("scale.py", stall + SOURCE);
    folder.write("kernels.toml", MANIFEST);
    fs::create_dir(folder.path("temporary")).unwrap();
    let mut command = folder.command("compile kernels.toml --out k.bundle --no-cache");
    let mut compile = command
        .env("TMPDIR", folder.path("temporary"))
        .spawn()
        .unwrap();
    let python: u32 = wait_for(|| fs::read_to_string(&started).ok()?.parse().ok());

    // SAFETY: this reads no memory, and the process is our child.
    unsafe { libc::kill(compile.id().cast_signed(), libc::SIGTERM) };
    assert_eq!(compile.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!(fs::read_dir(folder.path("temporary")).unwrap().count(), 0);
    assert_eq!(
        folder.names(),
        ["kernels.toml", "pid", "scale.py", "temporary", "x.npy"]
    );
    // A process that has ended has no command line, whether or not it has been collected.
    wait_for(|| {
        fs::read(format!("/proc/{python}/cmdline"))
            .unwrap_or_default()
            .is_empty()
            .then_some(())
    });
}

fn wait_for<T>(mut ready: impl FnMut() -> Option<T>) -> T {
    let mut tries = (0..2400).map(|_| thread::sleep(Duration::from_millis(50)));
    tries
        .find_map(|()| ready())
        .expect("it did not happen in two minutes")
}
