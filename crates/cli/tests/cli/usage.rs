//! Help, exit statuses and the two output streams.

use std::fs::File;
use std::io;

use crate::support::*;

#[test]
fn every_command_has_help_with_examples() {
    let folder = Folder::new();
    for command in [
        "",
        "demo",
        "run",
        "run layer-norm",
        "run matmul-bias",
        "run token-reorder",
        "doctor",
        "selftest",
        "toolchain",
        "toolchain install",
        "compile",
        "inspect",
        "launch",
        "bench",
    ] {
        let help = folder.run(&format!("{command} --help")).succeeds().stdout;
        let (_, examples) = help.split_once("Examples:").expect(command);
        assert_contains(examples, &[&format!("ascend-aot {command}")]);
    }
}

#[test]
fn bad_usage_exits_with_2() {
    let folder = Folder::new();
    folder.run("").exits_as_bad_usage(&["Usage:"]);
    folder
        .run("run layernorm")
        .exits_as_bad_usage(&["layer-norm"]);
    folder
        .run("run layer-norm --x x.npy")
        .exits_as_bad_usage(&["--out"]);
    folder
        .run("compile kernels.toml --out a.bundle --jobs 0")
        .exits_as_bad_usage(&["--jobs"]);
    for (option, phrase) in [
        ("--repeat 0", "--repeat"),
        ("--eps nan", "--eps"),
        ("--eps -1", "--eps"),
        ("--device gpu", "npu:N"),
        ("--soc Ascend310P3", "Ascend310P3"),
        ("--transpose-y", "--transpose-y"),
    ] {
        folder
            .run(&format!("run layer-norm --x x.npy --out y.npy {option}"))
            .exits_as_bad_usage(&[phrase]);
    }
    assert_eq!(folder.names(), ["x.npy"]);
}

#[test]
fn a_closed_pipe_is_not_a_failure() {
    let folder = Folder::new();
    for arguments in ["inspect", "run layer-norm --x x.npy --out y.npy --repeat 1"] {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let mut command = folder.command(arguments);
        command.stdout(writer.try_clone().unwrap()).stderr(writer);
        assert_eq!(command.status().unwrap().code(), Some(0));
    }
    assert!(folder.path("y.npy").exists());
}

#[test]
fn a_result_that_cannot_be_written_is_a_failure() {
    let full = File::options().write(true).open("/dev/full").unwrap();
    Ran::from(
        Folder::new()
            .command("inspect")
            .stdout(full)
            .output()
            .unwrap(),
    )
    .fails(&["stdout"]);
}
