//! `launch`, on the baseline LayerNorm of the committed bundle.

use std::os::unix::fs::symlink;

use crate::support::*;

/// The committed bundle has no NPU binaries.
const KERNEL: &str = "launch k.bundle layer_norm_baseline --select T=fp32 --device emulator";
const ARGUMENTS: &str = "eps=1e-5 N=4 stride=4 X=x.npy Y=empty:2x4 Weight=w.npy Bias=zeros:4 \
                         Mean=empty:2 Rstd=empty:2";

fn folder() -> Folder {
    let folder = Folder::new();
    let bundle = format!("{KERNELS}/kernels.bundle");
    symlink(bundle, folder.path("k.bundle")).unwrap();
    folder.write("w.npy", npy("<f8", "(4,)", &[1f64; 4]));
    folder
}

#[test]
fn arguments_go_by_name_and_only_saved_files_change() {
    let folder = folder();
    let x = folder.read("x.npy");
    folder
        .run(&format!(
            "{KERNEL} --grid 2 --save Y=y.npy {ARGUMENTS} --save Mean=m=1.npy"
        ))
        .succeeds()
        .notes(&["Weight holds f64; converted to f32"]);
    assert_close(&folder.npy("y.npy", "<f4", "(2, 4)"), &NORMALISED, 1e-5);
    assert_eq!(folder.npy::<f32>("m=1.npy", "<f4", "(2,)"), [2.5, 25.0]);
    assert_eq!(folder.read("x.npy"), x);
}

#[test]
fn a_float_may_be_infinite_by_name() {
    let folder = folder();
    let arguments = ARGUMENTS.replace("1e-5", "inf");
    folder
        .run(&format!("{KERNEL} --grid 2 {arguments} --save Rstd=r.npy"))
        .succeeds();
    assert_eq!(folder.npy::<f32>("r.npy", "<f4", "(2,)"), [0.0; 2]);
}

#[test]
fn the_grid_has_up_to_three_axes_and_a_limit() {
    let folder = folder();
    let launch = |grid| {
        folder.run(&format!(
            "{KERNEL} {ARGUMENTS} --profile p.json --grid {grid}"
        ))
    };
    launch("2,3,5").succeeds();
    assert_eq!(folder.json("p.json")["blocks"], 30);
    launch("8192,8").fails(&["65535"]);
    launch("1,2,3,4").exits_as_bad_usage(&["--grid"]);
}

#[test]
fn mistaken_arguments_are_named() {
    let folder = folder();
    for (right, wrong, phrases) in [
        ("N=4", "", &["missing a value for N", "X: *fp32"][..]),
        ("N=4", "n=4", &["no run-time argument n"]),
        ("N=4", "N=4 N=5", &["N is given twice"]),
        ("N=4", "N", &["NAME=VALUE"]),
        ("N=4", "N=4.5", &["N: i32", "whole number"]),
        ("N=4", "N=2147483648", &["N: i32", "range"]),
        ("N=4", "N=4 --save N=n.npy", &["only tensors"]),
        ("X=x.npy", "X=3", &["X: *fp32", "tensor file"]),
        ("zeros:4", "zeros:4,", &["Bias", "shape"]),
        (
            "zeros:4",
            &format!("zeros:{}4", "1x".repeat(64)),
            &["Bias", "64 axes"],
        ),
        ("eps=1e-5", "eps=1e999", &["eps: fp32", "range"]),
    ] {
        folder
            .run(&format!(
                "{KERNEL} --grid 2 {}",
                ARGUMENTS.replace(right, wrong)
            ))
            .exits_as_bad_usage(phrases);
    }
    folder
        .run("launch k.bundle layer_norm_baseline --grid 1")
        .fails(&["several", "T=fp16"]);
    folder
        .run("launch k.bundle softmax --grid 1")
        .fails(&["softmax", "layer_norm_baseline"]);
    folder
        .run("launch x.npy softmax --grid 1")
        .fails(&["x.npy", "bundle"]);
}

#[test]
fn a_fault_names_the_python_line_and_saves_nothing() {
    let folder = folder();
    let launch = |arguments: &str, more: &str| {
        folder.run(&format!("{KERNEL} --save Y=y.npy {arguments} {more}"))
    };
    let unset = ARGUMENTS.replace("zeros:4", "empty:4");
    launch(ARGUMENTS, "--grid 3 --check").fails(&["layer_norm_baseline.py:"]);
    launch(&unset, "--grid 2 --check").fails(&["uninitialised", "layer_norm_baseline.py:"]);
    launch(
        &ARGUMENTS.replace("N=4 stride=4 X=x.npy", "N=99999 stride=0 X=zeros:99999"),
        "--grid 1 --budget 20",
    )
    .fails(&["budget"]);
    assert!(!folder.path("y.npy").exists());
    launch(ARGUMENTS, "--grid 2 --check")
        .succeeds()
        .notes(&["no faults found"]);
}
