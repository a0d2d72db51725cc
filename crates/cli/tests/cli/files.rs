//! Input files as people save them give the clean file's result, or a message with the cause.

use std::fs;

use half::{bf16, f16};
use safetensors::Dtype;

use crate::support::*;

/// Normalises the given `--x`, which must hold [`X`].
#[track_caller]
fn normalise(folder: &Folder, x: &str) -> Ran {
    let mut command = folder.command("run layer-norm --out y.npy --x");
    let ran = Ran::from(command.arg(x).output().unwrap()).succeeds();
    assert_close(&folder.npy("y.npy", "<f4", "(2, 4)"), &NORMALISED, 1e-5);
    fs::remove_file(folder.path("y.npy")).unwrap();
    ran
}

#[test]
fn every_form_of_npy_reads_alike() {
    let folder = Folder::new();
    let plain = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 4), }";
    let by_column = [0, 4, 1, 5, 2, 6, 3, 7].map(|at| X[at]);
    let everything = "{'descr': '>f8', 'fortran_order': True, 'shape': (2, 4), }";
    let by_hand = r#"{"shape":(2L,4L),"descr":"=f4","fortran_order":False}"#;
    for (name, bytes) in [
        (
            "fortran.npy",
            npy_with_header(1, &plain.replace("False", "True"), &by_column),
        ),
        (
            "big-endian.npy",
            npy(">f4", "(2, 4)", &X.map(f32::to_be_bytes)),
        ),
        ("version-2.npy", npy_with_header(2, plain, &X)),
        ("version-3.npy", npy_with_header(3, plain, &X)),
        ("other-writer.npy", npy_with_header(1, by_hand, &X)),
        (
            "all.npy",
            npy_with_header(
                3,
                everything,
                &by_column.map(|x| f64::from(x).to_be_bytes()),
            ),
        ),
    ] {
        folder.write(name, bytes);
        normalise(&folder, name);
    }
}

#[test]
fn fortran_order_holds_for_three_axes() {
    let folder = Folder::new();
    let header = "{'descr': '<f4', 'fortran_order': True, 'shape': (2, 3, 2), }";
    let by_column = [0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11].map(|value| value as f32);
    folder.write("cube.npy", npy_with_header(1, header, &by_column));
    folder
        .run("run layer-norm --x cube.npy --out y.npy --mean mean.npy")
        .succeeds();
    assert_eq!(folder.npy::<f32>("y.npy", "<f4", "(2, 3, 2)").len(), 12);
    assert_eq!(
        folder.npy::<f32>("mean.npy", "<f4", "(6,)"),
        [0.5, 2.5, 4.5, 6.5, 8.5, 10.5]
    );
}

#[test]
fn float64_is_computed_in_f32_with_a_note() {
    let folder = Folder::new();
    folder.write("wide.npy", npy("<f8", "(2, 4)", &X.map(f64::from)));
    normalise(&folder, "wide.npy").notes(&["note: --x holds f64", "f32"]);
    assert!(!normalise(&folder, "x.npy").stderr.contains("note"));
}

#[test]
fn weights_take_the_type_of_x_with_a_note() {
    let folder = Folder::new();
    folder.write("w.npy", npy("<f2", "(4,)", &[f16::from_f32(2.0); 4]));
    folder.write(
        "b.safetensors",
        safetensors(Dtype::BF16, &[("b", &[4], &[bf16::ONE; 4])]),
    );
    folder
        .run("run layer-norm --x x.npy --weight w.npy --bias b.safetensors --out y.npy")
        .succeeds()
        .notes(&[
            "--weight holds f16; converted to f32",
            "--bias holds bf16; converted to f32",
        ]);
    assert_close(
        &folder.npy("y.npy", "<f4", "(2, 4)"),
        &NORMALISED.map(|y| 2.0 * y + 1.0),
        1e-5,
    );
}

#[test]
fn a_weight_too_large_for_the_type_of_x_is_refused() {
    let folder = Folder::new();
    folder.write("half.npy", npy("<f2", "(2, 4)", &X.map(f16::from_f32)));
    folder.write("w.npy", npy("<f4", "(4,)", &[1.0f32, 1.0, 70000.0, 1.0]));
    folder
        .run("run layer-norm --x half.npy --weight w.npy --out y.npy")
        .fails(&["--weight", "70000", "position 2", "f16"]);
}

#[test]
fn indices_may_have_any_integer_type() {
    let folder = Folder::new();
    for (descriptor, size) in [
        ("|i1", 1),
        ("|u1", 1),
        ("<i2", 2),
        (">u2", 2),
        (">i4", 4),
        ("<u4", 4),
        ("<i8", 8),
        (">u8", 8),
    ] {
        let mut one_then_zero = vec![0u8; 2 * size];
        one_then_zero[if descriptor.starts_with('>') {
            size - 1
        } else {
            0
        }] = 1;
        folder.write("i.npy", npy(descriptor, "(2,)", &one_then_zero));
        folder
            .run("run token-reorder --x x.npy --indices i.npy --out y.npy")
            .succeeds();
        assert_eq!(
            folder.npy::<f32>("y.npy", "<f4", "(2, 4)"),
            [&X[4..], &X[..4]].concat()
        );
    }
}

#[test]
fn indices_are_never_rounded_or_wrapped() {
    let folder = Folder::new();
    for (bytes, cause) in [
        (npy("<f4", "(1,)", &[1.0f32]), "expected integers"),
        (npy("|b1", "(2,)", &[1u8, 0]), "booleans"),
        (
            npy("<u8", "(2,)", &[0, u64::MAX]),
            "18446744073709551615 at position 1",
        ),
        (npy("<i8", "(1,)", &[1i64 << 32]), "4294967296"),
    ] {
        folder.write("i.npy", bytes);
        folder
            .run("run token-reorder --x x.npy --indices i.npy --out y.npy")
            .fails(&[cause]);
    }
}

#[test]
fn any_path_works() {
    let folder = Folder::new();
    for name in [
        "X.NPY",
        "my données 数据/12:30 run.npy",
        "a.safetensors:b.npy",
        "misnamed.bin",
    ] {
        folder.write(name, folder.read("x.npy"));
        normalise(&folder, name);
    }
    let two = safetensors(
        Dtype::F32,
        &[("block:0/é", &[2, 4], &X), ("other", &[1], &[0.0])],
    );
    folder.write("run: 1/M.SafeTensors", two);
    normalise(&folder, "run: 1/M.SafeTensors:block:0/é");

    folder
        .run("run layer-norm --x x.npy --out é:1.NPY --mean 2:é.SAFETENSORS:a:b")
        .succeeds();
    assert_close(&folder.npy("é:1.NPY", "<f4", "(2, 4)"), &NORMALISED, 1e-5);
    assert_eq!(
        folder.safetensor::<f32>("2:é.SAFETENSORS", "a:b", Dtype::F32, &[2]),
        [2.5, 25.0]
    );
}

#[test]
fn bf16_passes_through_npy_without_loss() {
    let folder = Folder::new();
    let bits = [0x3f80u16, 0x8000, 0x7f81, 0x0001];
    folder.write("ml_dtypes.npy", npy("<V2", "(1, 4)", &bits));
    folder.write("i.npy", npy("<i4", "(1,)", &[0i32]));
    let reorder = "run token-reorder --x ml_dtypes.npy --indices i.npy --out";
    folder
        .run(&format!("{reorder} y.npy"))
        .succeeds()
        .notes(&["read as bf16", "saved as f32"]);
    assert_eq!(
        folder.npy::<u32>("y.npy", "<f4", "(1, 4)"),
        bits.map(|bits| u32::from(bits) << 16)
    );
    folder.run(&format!("{reorder} y.safetensors")).succeeds();
    assert_eq!(
        folder.safetensor::<u16>("y.safetensors", "out", Dtype::BF16, &[1, 4]),
        bits
    );
}

#[test]
fn what_is_not_one_tensor_is_named() {
    let folder = Folder::new();
    let clean = folder.read("x.npy");
    let two = safetensors(Dtype::F32, &[("norm.weight", &[8], &X), ("a", &[8], &X)]);
    let lfs = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n";
    let records = "{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (8,), }";
    let cases: [(&str, &[u8], &[&str]); 24] = [
        (
            "a.safetensors",
            &two,
            &["2 tensors", "\"a\", \"norm.weight\"", ":NAME"],
        ),
        (
            "a.safetensors:norm.wieght",
            &two,
            &["\"norm.wieght\"", ": \"norm.weight\""],
        ),
        ("a.safetensors:a", &two[..two.len() - 1], &["cut off"]),
        ("a.safetensors", &safetensors_header("{}"), &["no tensors"]),
        ("a.safetensors", lfs, &["Git LFS pointer", "git lfs pull"]),
        ("a.safetensors", b"<!DOCTYPE html>", &["HTML"]),
        ("a.npz", b"PK\x03\x04\x14\0\0\0\0\0arr_0.npy", &[".npz"]),
        (
            "a.pt",
            b"PK\x03\x04\0\0\x08\x08\0\0archive/data.pkl",
            &["PyTorch", "pickle"],
        ),
        (
            "a.npy",
            b"\x80\x04\x95\x0b\0\0\0\0\0\0\0]\x94.",
            &["pickle"],
        ),
        ("a.npy", &npy("|O", "(2,)", b"\x80\x04"), &["pickled"]),
        ("a.npy", &clean[..140], &["cut off", "140 of the 160 bytes"]),
        ("a.npy", &[&clean[..], &clean].concat(), &["several arrays"]),
        (
            "a.npy",
            &[&clean[..], b"\r\n"].concat(),
            &["2 bytes longer"],
        ),
        ("a.npy:x", &clean, &["no name"]),
        (
            "a.npy",
            b"cnumpy._core.multiarray\n_reconstruct\n",
            &["pickle"],
        ),
        (
            "a.safetensors",
            b"\x02\0\0\0\0\0\0\0\0\0",
            &["header is damaged"],
        ),
        ("a.safetensors:NORM.WEIGHT", &two, &[": \"norm.weight\""]),
        (
            "a.safetensors.index.json:a",
            br#"{"metadata": {}, "weight_map": {"a": "a-1.safetensors"}}"#,
            &["sharded model"],
        ),
        ("a.npy", &npy("<f1", "(4,)", &[0u8; 4]), &["8-bit floats"]),
        ("a.npy", b"", &["empty"]),
        ("a.npy", b"1.0,2.0\n3.0,4.0\n", &["text"]),
        ("a.npy", &npy("<c8", "(4,)", &X), &["complex"]),
        ("a.npy", &npy_with_header(1, records, &X), &["structured"]),
        (
            "a.npy",
            &npy("<i4", "(2, 4)", &X),
            &["floating-point", "i32"],
        ),
    ];
    for (x, bytes, causes) in cases {
        let file = x.split(':').next().unwrap();
        folder.write(file, bytes);
        folder
            .run(&format!("run layer-norm --x {x} --out y.npy"))
            .fails(causes)
            .notes(&["--x", file]);
    }
    folder
        .run("run layer-norm --x b.safetensors:w --out y.npy")
        .fails(&["'b.safetensors': no such file"]);
    folder
        .run("run layer-norm --x . --out y.npy")
        .fails(&["folder"]);
    assert!(!folder.path("y.npy").exists());
}

#[test]
fn a_tensor_of_several_pieces_arrives_and_leaves_in_order() {
    let folder = Folder::new();
    let width = 100_003;
    let x: Vec<_> = (0..3 * width as u32).map(|value| value as f32).collect();
    let wide: Vec<_> = x.iter().copied().map(f64::from).collect();
    let shape = format!("(3, {width})");
    folder.write("i.npy", npy("<i4", "(3,)", &[2i32, 0, 1]));
    for file in [npy("<f4", &shape, &x), npy("<f8", &shape, &wide)] {
        folder.write("x.npy", file);
        folder
            .run("run token-reorder --x x.npy --indices i.npy --out y.npy")
            .succeeds();
        assert!(
            folder.npy::<f32>("y.npy", "<f4", &shape)
                == [&x[2 * width..], &x[..2 * width]].concat()
        );
    }
}
