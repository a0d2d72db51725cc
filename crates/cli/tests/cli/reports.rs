//! The commands that print a report.

use crate::support::*;

#[test]
fn the_demo_checks_three_ops_in_three_types() {
    let table = Folder::new().run("demo").succeeds().stdout;
    for op in ["layer-norm", "matmul-bias", "token-reorder"] {
        let passed = table
            .lines()
            .filter(|line| line.starts_with(op) && line.ends_with(" ok"));
        assert_eq!(passed.count(), 3, "{table}");
    }
}

#[test]
fn the_selftest_reaches_every_shipped_variant() {
    let table = Folder::new().run("selftest").succeeds().stdout;
    let families = [&ascend_aot::testing::BUILTIN]
        .into_iter()
        .chain(ascend_aot_llm::FAMILIES);
    let variants: Vec<_> = families
        .flat_map(|family| (family.bundle)().unwrap().kernels())
        .collect();
    for variant in &variants {
        let row = table
            .lines()
            .find(|line| line.starts_with(&format!("{variant} ")))
            .unwrap();
        assert!(row.ends_with(" ok"), "{row}");
    }
    assert_contains(
        &table,
        &[&format!("{0} of {0} variants pass", variants.len())],
    );
}

#[test]
fn inspect_shows_signatures_memory_and_images() {
    let folder = Folder::new();
    let signature = "matmul_baseline(Out: *mut fp16, X: *fp16, Y: *fp16, Bias: *fp16)";
    let listing = folder.run("inspect").succeeds().stdout;
    assert_contains(
        &listing,
        &[
            signature,
            "rms_norm_tiled(",
            "T=bf16",
            "A=16,B=16,C=16",
            "KiB",
            "emulator (1.2.0)",
        ],
    );
    folder.run("inspect x.npy").fails(&["x.npy", "bundle"]);
}

#[test]
fn the_doctor_gives_fixes_and_fails_only_if_nothing_can_run() {
    let folder = Folder::new();
    let mut command = folder.command("doctor");
    command.env("ASCEND_AOT_TOOLCHAIN", folder.path("nowhere"));
    let report = Ran::from(command.output().unwrap()).succeeds().stdout;
    assert_contains(
        &report,
        &[
            "cards",
            "CANN",
            "images",
            "ascend-aot toolchain install",
            "result is right",
        ],
    );

    let listing = folder.run("inspect").succeeds().stdout;
    let variants = listing.matches("emulator (").count();
    assert_contains(&report, &[&format!("{variants} variants, {variants} with")]);

    let report = folder
        .run("doctor --device npu:99")
        .fails(&["cannot run"])
        .stdout;
    assert!(
        report.contains("images") && !report.contains("result is right"),
        "{report}"
    );
}

#[test]
fn bench_labels_the_emulator_s_times_as_estimates() {
    let folder = Folder::new();
    let bench = "bench --device emulator matmul f16 [16,16]";
    assert_contains(
        &folder.run(bench).succeeds().stdout,
        &["estimated", "not measured", "baseline us"],
    );

    let json = folder.run(&format!("{bench} --json")).succeeds().stdout;
    let report: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(report["times"], "estimated");
    let [row] = &report["results"].as_array().unwrap()[..] else {
        panic!("{report}")
    };
    assert_eq!(row["tuned"]["floor_bytes"], 4 * 16 * 16 * 2);
    let time = |kernel: &str| row[kernel]["estimated_us"].as_f64().unwrap();
    assert!((row["speedup"].as_f64().unwrap() - time("baseline") / time("tuned")).abs() < 1e-9);

    folder
        .run("bench softmax")
        .exits_as_bad_usage(&["softmax", "layer-norm"]);
}
