//! Outputs appear whole or not at all, and a failure never damages an existing file.

use std::os::unix::fs::symlink;

use safetensors::Dtype;

use crate::support::*;

#[test]
fn a_full_disk_changes_none_of_several_outputs() {
    let folder = Folder::new();
    folder.write("x.npy", npy("<f4", "(4, 4096)", &[1f32; 4 * 4096]));
    folder.write("mean.npy", "old mean");
    folder.write("y.npy", "old y");
    folder
        .run_capped(
            &["-f 8"],
            "run layer-norm --x x.npy --mean mean.npy --rstd rstd.npy --out y.npy",
        )
        .fails(&["--out 'y.npy'", "too large"]);
    assert_eq!(folder.names(), ["mean.npy", "x.npy", "y.npy"]);
    assert_eq!(
        [folder.read("mean.npy"), folder.read("y.npy")],
        [&b"old mean"[..], b"old y"]
    );
}

#[test]
fn one_unusable_output_stops_them_all() {
    let folder = Folder::new();
    folder.write("y.npy", "old y");
    folder.write("folder.npy/file", "");
    folder.write("kept.npy", "kept");
    folder.set_mode("kept.npy", 0o444);
    let run = |more: &str| folder.run(&format!("run layer-norm --x x.npy --out y.npy {more}"));

    run("--rstd missing/r.npy").fails(&["--rstd", "folder does not exist"]);
    run("--rstd folder.npy").fails(&["--rstd", "is a folder"]);
    run("--rstd kept.npy").fails(&["--rstd", "read-only"]);
    run("--device emulator --profile missing/p.json").fails(&["--profile"]);
    run("--weight x.npy").fails(&["weight"]);
    run("--rstd r.txt").exits_as_bad_usage(&["--rstd", ".npy or .safetensors"]);
    run("--mean ./y.npy").exits_as_bad_usage(&["--mean", "--out is written there too"]);
    assert_eq!(folder.names(), ["folder.npy", "kept.npy", "x.npy", "y.npy"]);
    assert_eq!(folder.read("y.npy"), b"old y");
}

#[test]
fn outputs_can_share_a_safetensors_file() {
    let folder = Folder::new();
    for _ in 0..2 {
        folder
            .run("run layer-norm --x x.npy --out r.safetensors:y --mean r.safetensors")
            .succeeds();
    }
    assert_close(
        &folder.safetensor("r.safetensors", "y", Dtype::F32, &[2, 4]),
        &NORMALISED,
        1e-5,
    );
    assert_eq!(
        folder.safetensor::<f32>("r.safetensors", "mean", Dtype::F32, &[2]),
        [2.5, 25.0]
    );
}

#[test]
fn a_named_output_does_not_wipe_out_a_model() {
    let folder = Folder::new();
    let model = safetensors(Dtype::F32, &[("weight", &[8], &X)]);
    folder.write("model.safetensors", &model);
    folder
        .run("run layer-norm --x x.npy --out model.safetensors:y")
        .fails(&["lose", "\"weight\""]);
    assert_eq!(folder.read("model.safetensors"), model);
}

#[test]
fn an_unnamed_output_replaces_one_tensor_but_not_several() {
    let folder = Folder::new();
    let (x, weight) = (("x", &[2, 4][..], &X[..]), ("weight", &[8][..], &X[..]));
    let in_place = "run layer-norm --x m.safetensors:x --out m.safetensors";
    let model = safetensors(Dtype::F32, &[x, weight]);
    folder.write("m.safetensors", &model);
    folder.run(in_place).fails(&["lose", "\"weight\", \"x\""]);
    assert_eq!(folder.read("m.safetensors"), model);

    folder.write("m.safetensors", safetensors(Dtype::F32, &[x]));
    folder.run(in_place).succeeds();
    assert_close(
        &folder.safetensor("m.safetensors", "out", Dtype::F32, &[2, 4]),
        &NORMALISED,
        1e-5,
    );
}

#[test]
fn replacing_the_input_keeps_its_link_and_its_mode() {
    let folder = Folder::new();
    folder.set_mode("x.npy", 0o640);
    symlink("x.npy", folder.path("link.npy")).unwrap();
    folder
        .run("run layer-norm --x link.npy --out link.npy")
        .succeeds();

    assert_close(&folder.npy("x.npy", "<f4", "(2, 4)"), &NORMALISED, 1e-5);
    assert!(folder.path("link.npy").is_symlink());
    assert_eq!(folder.mode("x.npy"), 0o640);
}

#[test]
fn json_never_replaces_a_tensor_file() {
    let folder = Folder::new();
    let input = folder.read("x.npy");
    for option in ["--profile", "--trace"] {
        let command = format!("run layer-norm --x x.npy --out y.npy {option} x.npy");
        folder.run(&command).exits_as_bad_usage(&[option, ".json"]);
    }
    assert_eq!(folder.read("x.npy"), input);
}
