//! A kernel's options reach CANN's compiler, for which a test double stands in.

use std::process::Command;
use std::{env, fs};

use ascend_aot_build::Toolchain;

use crate::support::*;
use crate::{MANIFEST, SOURCE};

/// Logs its arguments, and acts as a release that needs more memory under one option.
const COMPILER: &str = r#"#!/bin/sh
echo "$@" >>"$ASCEND_HOME_PATH/calls"
case "$*" in *multi-buffer=false*)
    echo "error: ub overflow, requires 2097152 bits while 1572864 bits available" && exit 1
esac
exec "$ASCEND_HOME_PATH/real" "$@"
"#;

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn canns_compiler_gets_the_options_and_then_the_defaults_if_those_overflow() {
    let folder = Folder::new();
    folder.write("scale.py", SOURCE);
    folder.write(
        "k.toml",
        format!("{MANIFEST}options = {{ multibuffer = false }}"),
    );
    let maker = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../build/tests/doubles/make-fake-cann"
    );
    let toolchain = Toolchain::locate().unwrap();
    let made = Command::new(maker)
        .arg(folder.path("cann"))
        .arg(toolchain.directory())
        .status();
    assert!(made.unwrap().success());
    let compiler = "cann/bin/bishengir-compile";
    fs::rename(folder.path(compiler), folder.path("cann/real")).unwrap();
    folder.write(compiler, COMPILER);
    folder.set_mode(compiler, 0o755);

    let mut compile = folder.command("compile k.toml --out k.bundle --soc Ascend910B4 --no-cache");
    compile
        .env("PATH", env::var_os("PATH").unwrap())
        .env("ASCEND_HOME_PATH", folder.path("cann"));
    let ran = Ran::from(compile.output().unwrap()).succeeds();
    assert_contains(&ran.stdout, &["NPU binaries: 2"]);
    ran.notes(&["for Ascend910B4 does not fit on the chip with multibuffer=false"]);
    let calls = fs::read_to_string(folder.path("cann/calls")).unwrap();
    let count = |flag| calls.matches(flag).count();
    assert_eq!(
        ["multi-buffer=false", "multi-buffer=true"].map(count),
        [2, 2]
    );
}
