//! `run`: each op's options, against values worked out by hand.

use half::f16;

use crate::support::*;

fn halves<const N: usize>(values: [i16; N]) -> [f16; N] {
    values.map(|value| f16::from_f32(value.into()))
}

#[test]
fn layer_norm_gives_its_statistics_on_both_kernels() {
    let folder = Folder::new();
    for baseline in ["", "--baseline"] {
        let options = "--eps 3.75 --out y.npy --mean m.npy --rstd r.npy";
        let ran = folder.run(&format!("run layer-norm --x x.npy {options} {baseline}"));
        assert_eq!(ran.succeeds().notes(&["device: "]).stdout, "");
        // The variances are 1.25 and 125.
        let rstd = [5f32, 128.75].map(|sum| sum.sqrt().recip());
        let y: Vec<_> = (0..8)
            .map(|at| (X[at] - [2.5, 25.0][at / 4]) * rstd[at / 4])
            .collect();
        assert_eq!(folder.npy::<f32>("m.npy", "<f4", "(2,)"), [2.5, 25.0]);
        assert_close(&folder.npy("r.npy", "<f4", "(2,)"), &rstd, 1e-6);
        assert_close(&folder.npy("y.npy", "<f4", "(2, 4)"), &y, 1e-5);
    }
}

#[test]
fn matmul_takes_both_layouts_and_every_bias() {
    let folder = Folder::new();
    folder.write("x.npy", npy("<f2", "(2, 3)", &halves([1, 2, 3, 4, 5, 6])));
    folder.write("kn.npy", npy("<f2", "(3, 2)", &halves([1, 0, 0, 1, 1, 1])));
    folder.write("nk.npy", npy("<f2", "(2, 3)", &halves([1, 0, 1, 0, 1, 1])));
    folder.write("row.npy", npy("<f2", "(2,)", &halves([10, 20])));
    folder.write("full.npy", npy("<f2", "(2, 2)", &halves([10, 20, 30, 40])));
    let matmul =
        |options: &str| folder.run(&format!("run matmul-bias --x x.npy --out z.npy {options}"));
    for (options, expected) in [
        ("--y kn.npy", [4, 5, 10, 11]),
        ("--y nk.npy --transpose-y --bias row.npy", [14, 25, 20, 31]),
        ("--y kn.npy --bias full.npy", [14, 25, 40, 51]),
    ] {
        matmul(options).succeeds();
        assert_eq!(
            folder.npy::<f16>("z.npy", "<f2", "(2, 2)"),
            halves(expected)
        );
    }
    matmul("--y nk.npy").fails(&["`y`"]);
    matmul("--y kn.npy --baseline").fails(&["baseline", "16"]);
}

#[test]
fn a_bad_index_is_named_and_nothing_is_written() {
    let folder = Folder::new();
    for (index, named) in [(2i64, "2"), (-1, "-1")] {
        folder.write("i.npy", npy("<i8", "(4,)", &[0, 1, 0, index]));
        folder
            .run("run token-reorder --x x.npy --indices i.npy --out y.npy")
            .fails(&["3", named]);
    }
    assert_eq!(folder.names(), ["i.npy", "x.npy"]);
}

#[test]
fn no_rows_give_no_rows_and_no_launch() {
    let folder = Folder::new();
    folder.write("none.npy", npy::<f32>("<f4", "(0, 4)", &[]));
    folder.write("i.npy", npy::<f64>("<f8", "(0,)", &[]));
    for op in [
        "layer-norm --x none.npy",
        "token-reorder --x x.npy --indices i.npy",
    ] {
        folder
            .run(&format!(
                "run {op} --out y.npy --device emulator --profile p.json"
            ))
            .succeeds();
        assert_eq!(folder.npy::<f32>("y.npy", "<f4", "(0, 4)").len(), 0);
        assert_eq!(folder.json("p.json")["launches"], 0);
    }
}

#[test]
fn the_profile_counts_one_launch_however_often_it_is_repeated() {
    let folder = Folder::new();
    let options = "--device emulator --check --profile p.json --trace t.json --repeat 3";
    let ran = folder
        .run(&format!("run layer-norm --x x.npy --out y.npy {options}"))
        .succeeds();

    let timing: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert!(timing["median_ms"].as_f64().unwrap() > 0.0);
    let profile = folder.json("p.json");
    for (key, count) in [
        ("launches", 1),
        ("gm_bytes_read", 32),
        ("gm_bytes_written", 32),
    ] {
        assert_eq!(profile[key], count, "{key}");
    }
    assert!(profile["blocks"].is_u64() && profile["scalar_accesses"].is_u64());
    assert!(profile["estimated_us"].as_f64().unwrap() > 0.0 && profile["bottleneck"].is_string());
    let trace = folder.json("t.json");
    assert!(
        trace["traceEvents"]
            .as_array()
            .unwrap()
            .iter()
            .any(|event| event["ph"] == "X")
    );
}

#[test]
fn the_device_option_beats_the_variable_and_soc_sets_the_chip() {
    let folder = Folder::new();
    let run = |arguments: &str| {
        let mut command =
            folder.command(&format!("run {arguments} layer-norm --x x.npy --out y.npy"));
        Ran::from(command.env("ASCEND_AOT_DEVICE", "npu:99").output().unwrap())
    };
    assert!(!run("").fails(&[]).stderr.contains("device: "));
    run("--device emulator").succeeds().notes(&["Ascend910B4"]);
    run("--device emulator --soc Ascend910_9382")
        .succeeds()
        .notes(&["Ascend910_9382"]);
}

#[test]
fn a_cache_is_updated_in_a_file_of_its_own_unless_an_index_is_bad() {
    let folder = Folder::new();
    folder.write("q.npy", npy("<f4", "(1, 1, 2)", &[1_f32, 2.0]));
    folder.write("turn.npy", npy("<f4", "(1, 2)", &[0_f32, 1.0]));
    folder.write("cache.npy", npy("<f4", "(1, 2, 1, 2)", &[9_f32; 4]));
    folder.write("position.npy", npy("|u1", "(1,)", &[0_u8]));
    let command = "run rope-cache --q q.npy --k q.npy --v q.npy --positions position.npy \
        --cos-sin turn.npy --slots slot.npy --k-cache cache.npy --v-cache cache.npy \
        --q-out q2.npy --k-cache-out k.npy --v-cache-out v.npy";

    folder.write("slot.npy", npy("<i8", "(1,)", &[2_i64]));
    let before = folder.names();
    folder
        .run(command)
        .fails(&["--slots", "out of range", "nothing was written"]);
    assert_eq!(folder.names(), before);

    folder.write("slot.npy", npy("<i8", "(1,)", &[1_i64]));
    folder.run(command).succeeds();
    assert_eq!(folder.npy::<f32>("q2.npy", "<f4", "(1, 1, 2)"), [-2.0, 1.0]);
    assert_eq!(
        folder.npy::<f32>("v.npy", "<f4", "(1, 2, 1, 2)"),
        [9.0, 9.0, 1.0, 2.0]
    );
}

#[test]
fn an_op_on_i8_takes_its_type_from_an_option() {
    let folder = Folder::new();
    folder
        .run("run quantize --x x.npy --out q.npy --scales s.npy")
        .succeeds();
    let inputs = "--x q.npy --x-scales s.npy --y q.npy --y-scales s.npy";
    folder
        .run(&format!("run matmul-int8 {inputs} --dtype f32 --out y.npy"))
        .succeeds();
    let product = folder.npy::<f32>("y.npy", "<f4", "(2, 2)");
    assert_close(&product, &[30.0, 300.0, 300.0, 3000.0], 10.0);
}
