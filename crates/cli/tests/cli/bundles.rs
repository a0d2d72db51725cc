//! Bundles that are valid, and whose free text is hostile.

use ascend_aot_bundle::{Bundle, Constant};

use crate::support::*;

/// A folder whose `k.bundle` has the baseline LayerNorm, with `text` as a constant of one variant.
fn folder_with_constant(text: &str) -> Folder {
    let shipped = Bundle::open(format!("{KERNELS}/kernels.bundle")).unwrap();
    let mut kernel = shipped.kernel("layer_norm_baseline").unwrap().clone();
    let constants = &mut kernel.variants[0].constants;
    constants.insert("BLOCK_SIZE".into(), Constant::Text(text.into()));
    let bundle = Bundle::new(Vec::new(), vec![kernel]).unwrap();
    let folder = Folder::new();
    folder.write("k.bundle", bundle.to_bytes().unwrap());
    folder
}

#[test]
fn a_huge_constant_is_listed_once_and_widens_no_other_row() {
    let text = "a".repeat(100_000);
    let listing = folder_with_constant(&text)
        .run("inspect k.bundle")
        .succeeds()
        .stdout;
    assert!(listing.contains(&text) && listing.len() < text.len() + 2000);
}

#[test]
fn newlines_and_direction_marks_are_shown_escaped() {
    let folder = folder_with_constant("a\nb\u{202e}c");
    let listing = folder.run("inspect k.bundle").succeeds().stdout;
    assert_contains(&listing, &[r"a\nb\u{202e}c", "locks"]);
}

#[test]
fn text_from_a_bundle_cannot_drive_the_terminal() {
    let folder = folder_with_constant("a\x1b[2J\rb");
    assert_contains(
        &folder.run("inspect k.bundle").succeeds().stdout,
        &[r"a\u{1b}[2J\rb"],
    );
    folder
        .run("launch k.bundle layer_norm_baseline --grid 1")
        .fails(&[r"a\u{1b}[2J b"]);
}

#[test]
fn inspect_prints_one_variants_ir_or_program() {
    let bundle = ascend_aot::Bundle::builtin().unwrap().contents();
    let variant = bundle.variants().last().unwrap();
    let (folder, function, select) = (Folder::new(), &variant.function, variant.selector());
    let print = |what| folder.run(&format!("inspect {what} {function} --select {select}"));
    for (what, code) in [
        ("--ir", &variant.linalg),
        ("--program", &variant.emulator_image().unwrap().code),
    ] {
        let code = String::from_utf8(code.unpack().unwrap()).unwrap();
        assert_eq!(print(what).succeeds().stdout.trim_end(), code.trim_end());
    }
    let decoders = folder.run("inspect --ir swiglu --select T=bf16").succeeds();
    assert_contains(&decoders.stdout, &["@swiglu_"]);
    folder
        .run("inspect --ir absent")
        .fails(&["no kernel \"absent\""]);
    folder
        .run("inspect --select T=fp16")
        .exits_as_bad_usage(&["--ir"]);
}
