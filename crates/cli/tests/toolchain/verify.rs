//! `verify`, on right kernels and on dumps that are not.

use crate::support::*;
use crate::with_path;

const SOURCE: &str = include_str!("meanings.py");

/// A folder with a dump of one launch of each function.
fn dumped(functions: &[&str]) -> Folder {
    let folder = Folder::new();
    let table = |function| {
        let signature = "{ X = '*fp32', Y = '*fp32' }";
        format!("[[kernel]]\nsource = 'k.py'\nfunction = '{function}'\nsignature = {signature}\n")
    };
    folder.write("k.py", SOURCE);
    folder.write("k.toml", functions.iter().map(table).collect::<String>());
    with_path(&folder, "compile k.toml --out k.bundle --soc none").succeeds();
    for function in functions {
        let launch =
            format!("launch k.bundle {function} --grid 1 X=x.npy Y=empty:16 --device emulator");
        let mut command = folder.command(&launch);
        Ran::from(command.env("ASCEND_AOT_DUMP", "d").output().unwrap()).succeeds();
    }
    folder
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn right_kernels_agree() {
    let folder = dumped(&[
        "halves",
        "extensions",
        "cancelling",
        "undefined",
        "inexact",
        "not_a_number",
    ]);
    let ran = folder.run("verify k.toml d").succeeds();
    assert_contains(
        &ran.stdout,
        &[
            "undefined agrees, but for 8 elements",
            "6 of 6 launches agree",
        ],
    );
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_wrong_element_a_short_file_and_a_changed_source_are_named() {
    const FILE: &str = "d/000001-undefined.safetensors";
    let folder = dumped(&["undefined"]);
    let fails = |phrases: &[&str]| {
        assert_contains(&folder.run("verify k.toml d").fails(&[]).stdout, phrases)
    };
    // The file ends with the 16 elements of Y, of which the third is 3 + 1.
    let mut bytes = folder.read(FILE);
    let third = bytes.len() - 14 * 4;
    bytes[third..third + 4].copy_from_slice(&4.0001_f32.to_le_bytes());
    folder.write(FILE, &bytes);
    fails(&[
        FILE,
        "undefined differs: Y[2] is 4.0001, and the interpreter gives 4.0",
        "k.py:38",
    ]);

    folder.write("k.py", SOURCE.replace("+ 1)", "+ 2)"));
    fails(&["could not be compared: k.py has changed"]);
    folder.write(FILE, &bytes[..third]);
    fails(&["could not be compared: the file is cut short"]);
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_difference_names_the_variables_that_the_sources_read() {
    let folder = Folder::new();
    let source = "import os, triton, triton.language as tl\n\
        VALUE = tl.constexpr(int(os.getenv('KERNEL_VALUE', 1)))\n\
        @triton.jit\ndef fill(Y): tl.store(Y, VALUE)\n";
    folder.write("k.py", source);
    let table = "[[kernel]]\nsource = 'k.py'\nfunction = 'fill'\nsignature = { Y = '*i32' }\n";
    folder.write("k.toml", table);
    with_path(&folder, "compile k.toml --out k.bundle --soc none").succeeds();
    let run = |arguments, name, value| {
        Ran::from(folder.command(arguments).env(name, value).output().unwrap())
    };
    run(
        "launch k.bundle fill --grid 1 Y=zeros:1 --device emulator",
        "ASCEND_AOT_DUMP",
        "d",
    )
    .succeeds();
    let ran = run("verify k.toml d", "KERNEL_VALUE", "3").fails(&[]);
    assert_contains(
        &ran.stdout,
        &["differs", "read KERNEL_VALUE from the environment"],
    );
}
