//! `ascend-aot python`, on the programs beside this file.

#[allow(dead_code, reason = "another test binary uses the rest")]
#[path = "../cli/support.rs"]
mod support;

use std::{env, fs};

use ascend_aot_build::Toolchain;
use support::*;

fn with_programs() -> Folder {
    let folder = Folder::new();
    folder.write("kernels.py", include_str!("kernels.py"));
    folder.write("card_suite.py", include_str!("card_suite.py"));
    // As in vLLM, the package's own start fails, and is the first to be imported.
    folder.write("engine/__init__.py", "import its_native_library\n");
    folder.write("recorded.py", include_str!("recorded.py"));
    folder
}

fn python(folder: &Folder, arguments: &str) -> Ran {
    let python = env::var_os("TORCH_PYTHON").expect("scripts/check python sets TORCH_PYTHON");
    let mut command = folder.command("python --python");
    let command = command.arg(python).args(arguments.split_whitespace());
    command.output().unwrap().into()
}

#[test]
#[ignore = "needs the toolchain and PyTorch: run scripts/check python"]
fn a_suite_that_was_written_for_a_card_passes() {
    let folder = with_programs();
    python(
        &folder,
        "--check --stub engine --profile p.json -- card_suite.py",
    )
    .succeeds()
    .notes(&["Ran 10 tests"]);
    // Two configurations were tried, and only the real launch counts.
    let profile = folder.json("p.json");
    let launches = profile["per_launch"].as_array().unwrap().iter();
    assert_eq!(
        launches
            .filter(|each| each.to_string().contains("increment"))
            .count(),
        1
    );
}

#[test]
#[ignore = "needs the toolchain and PyTorch: run scripts/check python"]
fn a_recorded_manifest_grows_and_compiles_as_it_is() {
    let folder = with_programs();
    let by_hand = "# Mine.\n[[kernel]]\nsource = '../kernels.py'\nfunction = 'add'\n\
        signature = { X = '*E', Bias = '*E', Y = '*E', n = 'i32' }\n\
        types = { E = ['fp32'] }\nconstants = [{ BLOCK = 64 }]";
    folder.write("out/k.toml", by_hand);
    let record = |dtype| {
        python(
            &folder,
            &format!("--record out/k.toml -- recorded.py {dtype}"),
        )
        .succeeds()
    };
    record("float32").notes(&[
        "new variants: 4",
        "CORES: looks like a core count",
        "N: looks like a shape",
    ]);
    let second = record("float16").notes(&["new variants: 2"]);
    assert!(!second.stderr.contains("warning"), "{}", second.stderr);
    let manifest = fs::read_to_string(folder.path("out/k.toml")).unwrap();
    assert!(manifest.starts_with(by_hand));
    assert_contains(
        &manifest,
        &[
            "options = { multibuffer = false }",
            "[{ BLOCK = 2048, EVEN = true }]",
        ],
    );

    let compiled = folder
        .run("compile out/k.toml --out k.bundle --soc none")
        .succeeds();
    assert_contains(&compiled.stdout, &["variants: 7"]);
    let launch = |arguments: &str| {
        folder
            .run(&format!(
                "launch k.bundle {arguments} --grid 1 X=x.npy --check"
            ))
            .succeeds();
        folder.npy::<f32>("y.npy", "<f4", "(2, 4)")
    };
    let add = "Bias=x.npy Y=zeros:2x4 n=8 --save Y=y.npy";
    assert_eq!(
        launch(&format!("add --select E=fp32,Bias=any {add}")),
        X.map(|x| x * 2.0)
    );
    assert_eq!(
        launch(&format!("add --select E=fp32,Bias=None,n=1 {add}")),
        [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
    );
    let activate = "activate --select SHAPE=(2,8),ACTIVATION=relu --save X=y.npy";
    assert_eq!(launch(&format!("{activate} keep=1")), X.map(|x| x * 16.0));
    assert_eq!(
        launch(&format!("{activate} keep=False")),
        X.map(|x| x * 8.0)
    );
}

#[test]
#[ignore = "needs the toolchain and PyTorch: run scripts/check python"]
fn recording_warns_of_kernels_that_a_build_sees_otherwise() {
    let folder = Folder::new();
    folder.write("dependent.py", include_str!("dependent.py"));
    python(&folder, "--record k.toml -- dependent.py")
        .succeeds()
        .notes(&[
            "`scale` builds to other code",
            "`clip` will not build",
            "`LARGEST` comes from `torch`",
        ]);
}

#[test]
#[ignore = "needs the toolchain and PyTorch: run scripts/check python"]
fn the_exit_status_is_the_programs() {
    assert_eq!(python(&Folder::new(), "-- -c exit(7)").status, Some(7));
}

#[test]
#[ignore = "needs the toolchain and PyTorch: run scripts/check python"]
fn an_unsuitable_python_or_manifest_gets_the_fix() {
    let folder = Folder::new();
    let refusal = |python: &str| folder.run(&format!("python --python {python} -- a.py"));
    refusal("./absent").fails(&["cannot run './absent'", "--python"]);
    folder.write("old", "#!/bin/sh\necho python3.8 True\n");
    folder.set_mode("old", 0o755);
    refusal("./old").fails(&["is python3.8", "-m venv"]);
    let bare = Toolchain::locate()
        .unwrap()
        .directory()
        .join("ascend-aot-venv/bin/python");
    refusal(bare.to_str().unwrap()).fails(&["has no PyTorch", "pip install torch"]);

    folder.write("notes.toml", "title = 1");
    python(&folder, "--record notes.toml -- -c exit(7)").fails(&["notes.toml:1"]);
}

#[test]
#[ignore = "needs the toolchain and PyTorch: run scripts/check python"]
fn a_miscompile_is_an_exception_and_its_dump_differs() {
    let folder = Folder::new();
    folder.write("verified.py", include_str!("verified.py"));
    let place = "Y[1] is 0.5, and the interpreter gives 1.0";
    let mut command = folder.command("python --verify --record k.toml --python");
    let command = command.arg(env::var_os("TORCH_PYTHON").unwrap());
    let command = command
        .args(["--", "verified.py"])
        .env("ASCEND_AOT_DUMP", "d");
    let ran =
        Ran::from(command.output().unwrap()).fails(&["MiscompileError", place, "verified.py:15"]);
    assert_contains(&ran.stdout, &["the first launch agrees"]);

    let ran = folder.run("verify k.toml d").fails(&[]);
    assert_contains(
        &ran.stdout,
        &["000002-scale_unless", place, "1 of 2 launches agree"],
    );
}
