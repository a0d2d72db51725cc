//! Huge and hostile files, with the process's memory and processor time capped.

use std::fs::File;
use std::os::unix::fs::FileExt;

use crate::support::*;

/// 512 MiB of written memory, and 5 seconds of processor time.
const CAPS: [&str; 2] = ["-d 524288", "-t 5"];
const GIB: u64 = 1 << 30;

/// A file with a hole after `start`, which takes no room on the disk.
fn sparse(folder: &Folder, name: &str, start: &[u8], len: u64) -> File {
    folder.write(name, start);
    let file = File::options().write(true).open(folder.path(name)).unwrap();
    file.set_len(len).unwrap();
    file
}

#[test]
fn one_tensor_is_read_from_a_huge_file_without_the_rest() {
    let folder = Folder::new();
    let (gap, end) = (64 * GIB, 64 * GIB + 32);
    let header = safetensors_header(&format!(
        r#"{{"huge": {{"dtype": "F8_E4M3", "shape": [{gap}], "data_offsets": [0, {gap}]}},
            "x": {{"dtype": "F32", "shape": [2, 4], "data_offsets": [{gap}, {end}]}}}}"#
    ));
    let start = header.len() as u64;
    let file = sparse(&folder, "model.safetensors", &header, start + end);
    file.write_all_at(bytemuck::cast_slice(&X), start + gap)
        .unwrap();

    let normalise = "run layer-norm --x model.safetensors:x --out y.npy";
    folder
        .run_capped(&["-d 4194304", "-t 5"], normalise)
        .succeeds();
    assert_close(&folder.npy("y.npy", "<f4", "(2, 4)"), &NORMALISED, 1e-5);
}

#[test]
fn a_header_past_a_limit_is_refused_quickly() {
    let folder = Folder::new();
    let refuses = |name: &str, cause: &str| {
        let ran = folder.run_capped(&CAPS, &format!("run layer-norm --x {name} --out y.npy"));
        assert!(ran.fails(&[cause]).stderr.len() < 1000);
    };

    sparse(
        &folder,
        "long.npy",
        b"\x93NUMPY\x02\x00\xff\xff\xff\xff",
        5 * GIB,
    );
    refuses("long.npy", "limit of 1048576");
    sparse(
        &folder,
        "long.safetensors",
        &[&(4 * GIB).to_le_bytes()[..], b"{"].concat(),
        5 * GIB,
    );
    refuses("long.safetensors", "limit of 16777216");

    let axes = format!("({})", "1,".repeat(20_000));
    let deep = format!("{{\"a\": {}", "[".repeat(1 << 20));
    let overflow =
        r#"{"a": {"dtype": "F32", "shape": [0, 4294967296, 4294967296], "data_offsets": [0, 0]}}"#;
    for (bytes, cause) in [
        (npy::<u8>("<f4", &"(".repeat(60_000), &[]), "damaged"),
        (npy("<f4", &axes, &[0f32]), "limit of 64"),
        (npy::<u8>("<f4", "(1000000, 1000000)", &[]), "cut off"),
        (
            npy::<u8>("<f4", "(4294967296, 4294967296)", &[]),
            "too large",
        ),
        (npy::<u8>("<f4", "(-1,)", &[]), "damaged"),
        (safetensors_header(&deep), "recursion limit"),
        (safetensors_header(overflow), "too large"),
    ] {
        folder.write("bad", bytes);
        refuses("bad", cause);
    }
}

#[test]
fn a_tensor_larger_than_memory_is_an_error_not_an_abort() {
    let folder = Folder::new();
    let header = npy::<u8>("<f4", "(1048576, 4096)", &[]);
    sparse(&folder, "big.npy", &header, header.len() as u64 + 16 * GIB);
    folder
        .run_capped(&CAPS, "run layer-norm --x big.npy --out y.npy")
        .fails(&["memory"]);
}

#[test]
fn a_huge_width_without_rows_is_an_error_not_an_abort() {
    let folder = Folder::new();
    folder.write("wide.npy", npy::<u8>("<f4", "(0, 2000000000)", &[]));
    folder
        .run_capped(&CAPS, "run layer-norm --x wide.npy --out y.npy --baseline")
        .fails(&["`x`", "memory"]);
}
