//! Loading programs, and launches that a card would get wrong in silence.

use ascend_aot_emulator::{Cann, Emulator};
use ascend_aot_sys::*;

use crate::host::{Host, program_of};
use crate::{DEFAULT_STREAM, assert_says, code, line, plain, variant};

const VECTOR: u32 = ACL_RT_BINARY_MAGIC_ELF_VECTOR_CORE;

/// The smallest ELF file with one section of this name and content.
fn elf(section: &str, content: &[u8]) -> Vec<u8> {
    let names = format!("\0{section}\0");
    let mut file = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    let mut put = |fields: &[(usize, usize)]| {
        fields
            .iter()
            .for_each(|&(size, value)| file.extend(&value.to_le_bytes()[..size]));
    };
    put(&[(2, 2), (2, 0x1029), (4, 1), (8, 0), (8, 0), (8, 64), (4, 0)]);
    put(&[(2, 64), (2, 0), (2, 0), (2, 64), (2, 3), (2, 1)]);
    let sections = [
        (0, 0, 0, 0),
        (0, 3, 256, names.len()),
        (1, 1, 256 + names.len(), content.len()),
    ];
    for (name, kind, offset, size) in sections {
        put(&[
            (4, name),
            (4, kind),
            (8, 0),
            (8, 0),
            (8, offset),
            (8, size),
            (8, 0),
            (8, 1),
            (8, 0),
        ]);
    }
    [&file, names.as_bytes(), content].concat()
}

#[test]
fn a_program_runs_from_inside_an_elf_file() {
    let (host, add_one) = (plain(), variant("add_one"));
    let image = elf(".emulator.program", program_of(add_one).as_bytes());
    let (kernel, x) = (
        host.load_as(add_one, &image, VECTOR),
        host.upload(&[1f32, 2.0]),
    );
    host.run(&kernel, 1, values![x, x, 2]).unwrap();
    assert_eq!(host.download::<[f32; 2]>(x), [2f32, 3.0]);
}

#[test]
fn what_is_not_a_program_is_refused() {
    let host = plain();
    let load = |image: &[u8]| host.load_image(image, Some(VECTOR));
    assert_says(load(&elf(".text", b"code")), &["cannot run an NPU binary"]);
    assert_says(load(&elf(".emulator.program", b"")[..100]), &["damaged"]);
    assert_says(load(&[0xff; 8]), &["neither ELF nor a program"]);
    assert_says(load(b"hello"), &["cannot load the program"]);
    let binary = host.load("add_one").binary;
    assert_says(
        acl!(host, aclrtBinaryGetFunction(binary, c"other".as_ptr(); OUT)),
        &["no kernel"],
    );
}

#[test]
fn a_missing_magic_depends_on_the_release() {
    for (cann, accepted) in [(Cann::V8_5, false), (Cann::V9, true)] {
        let loaded = Host::open(Emulator::builder().cann(cann))
            .load_image(program_of(variant("add_one")).as_bytes(), None);
        assert_eq!(loaded.is_ok(), accepted);
    }
}

#[test]
fn a_wrong_magic_faults() {
    let (host, add_one) = (plain(), variant("add_one"));
    let kernel = host.load_as(
        add_one,
        program_of(add_one).as_bytes(),
        ACL_RT_BINARY_MAGIC_ELF_AICORE,
    );
    let x = host.upload(&[0f32]);
    assert_says(
        host.run(&kernel, 1, values![x, x, 1]),
        &["wrong kind of core"],
    );
}

#[test]
fn a_block_count_that_a_card_would_truncate_faults() {
    let host = plain();
    let (kernel, x) = (host.load("add_one"), host.upload(&[0f32]));
    assert_says(
        host.run(&kernel, 65541, values![x, x, 1]),
        &["runs 65541 as 5"],
    );
    assert_eq!(
        code(host.launch(&kernel, 0, DEFAULT_STREAM, values![x, x, 1])),
        ACL_ERROR_RT_PARAM_INVALID
    );
}

#[test]
fn a_mixed_kernel_needs_the_sync_address() {
    let host = plain();
    let (kernel, x) = (host.load("product_corner"), host.allocate(4096));
    let mut block = host.pack(&kernel, 1, values![x, x, x, 32, 32]);
    block[..8].fill(0);
    host.launch_packed(&kernel, 1, DEFAULT_STREAM, &block)
        .unwrap();
    assert_says(host.sync(DEFAULT_STREAM), &["sync address"]);
}

#[test]
fn a_binary_stays_with_its_device_and_must_outlive_its_launches() {
    let host = Host::open(Emulator::builder().devices(2));
    let (kernel, x) = (host.load("add_one"), host.upload(&[0f32]));
    host.launch(&kernel, 1, DEFAULT_STREAM, values![x, x, 1])
        .unwrap();
    acl!(host, aclrtSetDevice(1)).unwrap();
    assert_says(
        host.launch(&kernel, 1, DEFAULT_STREAM, values![x, x, 1]),
        &["not loaded on device 1"],
    );
    assert_says(
        acl!(host, aclrtBinaryUnLoad(kernel.binary)),
        &["context that loaded it"],
    );
    acl!(host, aclrtSetDevice(0)).unwrap();
    acl!(host, aclrtBinaryUnLoad(kernel.binary)).unwrap();
    assert_says(host.sync(DEFAULT_STREAM), &["was unloaded while"]);
}

#[test]
fn a_write_past_the_end_names_line_argument_and_offset() {
    let host = plain();
    let (x, y) = (host.upload(&[0f32; 100]), host.allocate(396));
    let outcome = host.run(&host.load("add_one"), 2, values![x, y, 100]);
    assert_says(
        outcome,
        &[
            &line("add_one: store"),
            "write to argument 1 (`Y`) at byte offset 396",
        ],
    );
}

#[test]
fn the_gpu_style_gather_reads_past_its_input() {
    let host = plain();
    let (kernel, x, y) = (
        host.load("gpu_style_gather"),
        host.upload(&[0f32; 4 * 64]),
        host.allocate(2048),
    );
    host.run(&kernel, 1, values![x, host.upload(&[3, 2, 1, 0]), y, 4])
        .unwrap();
    let outcome = host.run(&kernel, 1, values![x, host.upload(&[3, 2, 9, 0]), y, 4]);
    assert_says(
        outcome,
        &[
            &line("gather: load"),
            "read of argument 0 (`X`) at byte offset 2304",
        ],
    );
}
