//! `compile` without the toolchain, where it starts from the committed bundle.

use std::os::unix::fs::symlink;

use ascend_aot_bundle::Bundle;

use crate::support::*;

const COMPILE: &str = "compile kernels/kernels.toml --no-cache --soc none --out";

fn folder() -> Folder {
    let folder = Folder::new();
    symlink(KERNELS, folder.path("kernels")).unwrap();
    folder
}

fn run(folder: &Folder, arguments: &str) -> Ran {
    let mut command = folder.command(arguments);
    command.env("ASCEND_AOT_TOOLCHAIN", folder.path("nowhere"));
    command.output().unwrap().into()
}

#[test]
fn compiling_without_the_toolchain_names_the_command_that_installs_it() {
    let folder = Folder::new();
    folder.write("a.py", "");
    folder.write(
        "kernels.toml",
        "[[kernel]]\nsource = 'a.py'\nfunction = 'a'\nsignature = { X = '*i32' }",
    );
    folder.write("a.bundle", "old");
    run(&folder, "compile kernels.toml --out a.bundle").fails(&["toolchain install"]);
    assert_eq!(folder.read("a.bundle"), b"old");
}

#[test]
fn the_output_keeps_its_links_and_its_mode() {
    let folder = folder();
    folder.write("old.bundle", "old");
    folder.set_mode("old.bundle", 0o666);
    let shipped = Bundle::open(folder.path("kernels/kernels.bundle")).unwrap();
    for (link, target) in [("to-old", "old.bundle"), ("to-new", "new.bundle")] {
        symlink(target, folder.path(link)).unwrap();
        run(&folder, &format!("{COMPILE} {link}")).succeeds();
        assert!(folder.path(link).is_symlink());
        assert!(Bundle::open(folder.path(target)).unwrap() == shipped);
    }
    assert_eq!(folder.mode("old.bundle"), 0o666);
}

#[test]
fn an_unusable_output_is_refused_and_left_as_it_was() {
    let folder = folder();
    folder.write("kept.bundle", "kept");
    folder.set_mode("kept.bundle", 0o444);
    symlink("loop", folder.path("loop")).unwrap();
    for (out, cause) in [
        ("kept.bundle", "read-only"),
        ("kernels", "is a folder"),
        ("missing/k.bundle", "no folder missing"),
        ("loop", "symbolic links"),
    ] {
        run(&folder, &format!("{COMPILE} {out}")).fails(&[out, cause]);
    }
    assert_eq!(folder.read("kept.bundle"), b"kept");
}

#[test]
fn an_unknown_chip_is_blamed_on_the_option_that_gave_it() {
    let arguments = COMPILE.replace("none", "910");
    run(&folder(), &format!("{arguments} k.bundle")).fails(&["\"910\"", "set --soc to"]);
}
