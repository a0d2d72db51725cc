//! `ASCEND_AOT_DUMP`, and what `verify` says before it needs the toolchain.

use std::fs;
use std::os::unix::fs::symlink;

use safetensors::Dtype;

use crate::support::*;

const LAUNCH: &str = "launch k.bundle layer_norm_baseline --select T=fp32 --device emulator \
    --grid 2 eps=1e-5 N=4 stride=4 X=x.npy Y=zeros:2x4 Weight=w.npy Bias=zeros:4 Mean=zeros:2 \
    Rstd=zeros:2";
const FILE: &str = "d/000001-layer_norm_baseline.safetensors";

fn folder() -> Folder {
    let folder = Folder::new();
    symlink(format!("{KERNELS}/kernels.bundle"), folder.path("k.bundle")).unwrap();
    symlink(KERNELS, folder.path("kernels")).unwrap();
    folder.write("w.npy", npy("<f4", "(4,)", &[1f32; 4]));
    folder
}

fn dump(folder: &Folder, to: &str, only: &str) -> Ran {
    let variables = [("ASCEND_AOT_DUMP", to), ("ASCEND_AOT_DUMP_ONLY", only)];
    let mut command = folder.command(LAUNCH);
    command.envs(variables).output().unwrap().into()
}

#[test]
fn a_launch_is_saved_with_its_tensors_before_and_after() {
    let folder = folder();
    dump(&folder, "d", "").succeeds();
    let tensor = |name| folder.safetensor::<f32>(FILE, name, Dtype::F32, &[8]);
    assert_eq!(tensor("X.before"), X);
    assert_eq!(tensor("Y.before"), [0.0; 8]);
    assert_close(&tensor("Y.after"), &NORMALISED, 1e-5);
}

#[test]
fn only_the_chosen_launches_are_saved_and_none_is_overwritten() {
    let folder = folder();
    for (only, files) in [
        ("matmul", 0),
        ("2-9", 0),
        ("layer_norm_baseline,1", 1),
        ("", 2),
    ] {
        dump(&folder, "d", only).succeeds();
        assert_eq!(fs::read_dir(folder.path("d")).unwrap().count(), files);
    }
}

#[test]
fn a_bad_setting_names_its_variable() {
    let folder = folder();
    dump(&folder, "x.npy/d", "").fails(&["ASCEND_AOT_DUMP", "a folder that can be made"]);
    dump(&folder, "d", "3-").fails(&["ASCEND_AOT_DUMP_ONLY", "softmax,7,20-29"]);
}

#[test]
fn a_dump_that_is_not_the_manifests_is_refused() {
    let folder = folder();
    folder.write("d/notes.txt", "");
    let verify = |manifest| folder.run(&format!("verify {manifest} d"));
    verify("kernels/kernels.toml").fails(&["holds no launch", "ASCEND_AOT_DUMP=d"]);

    dump(&folder, "d", "").succeeds();
    folder.write("d/other.safetensors", safetensors_header("{}"));
    let table = |function| {
        format!("[[kernel]]\nsource = 'k.py'\nfunction = '{function}'\nsignature = {{}}")
    };
    for (function, why) in [
        ("other", "the manifest has no kernel `layer_norm_baseline`"),
        ("layer_norm_baseline", "the manifest has no such variant"),
    ] {
        folder.write("k.toml", table(function));
        let ran = verify("k.toml").fails(&["could not be compared: 2"]);
        assert_contains(
            &ran.stdout,
            &[FILE, why, "not a launch that ASCEND_AOT_DUMP saved"],
        );
    }
}
