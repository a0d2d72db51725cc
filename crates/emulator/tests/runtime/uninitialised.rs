//! Uninitialised data is reported where it matters, and only there.

use ascend_aot_sys::*;

use crate::host::{Host, Pointer};
use crate::{assert_says, checked, line};

/// `len` ones, except that nothing was written at `hole`.
fn ones_with_hole(host: &Host, len: usize, hole: usize) -> Pointer {
    let buffer = host.allocate(4 * len);
    host.write(buffer, &vec![1f32; hole]).unwrap();
    host.write(
        buffer.wrapping_byte_add(4 * (hole + 1)),
        &vec![1f32; len - hole - 1],
    )
    .unwrap();
    buffer
}

#[test]
fn an_input_that_was_never_written_is_traced_to_the_output() {
    let host = checked();
    let (kernel, x, y) = (
        host.load("add_one"),
        ones_with_hole(&host, 100, 70),
        host.allocate(400),
    );
    host.run(&kernel, 2, values![x, y, 70]).unwrap();
    assert_says(
        host.run(&kernel, 2, values![x, y, 71]),
        &[
            &line("add_one: store"),
            "reaches argument 1 (`Y`) at byte offset 280",
            "source is argument 0 (`X`) at byte offset 280",
        ],
    );
}

#[test]
fn copies_carry_holes_and_memsets_and_kernels_fill_them() {
    let host = checked();
    let (kernel, x, y) = (
        host.load("add_one"),
        ones_with_hole(&host, 8, 5),
        host.upload(&[0f32; 8]),
    );
    acl!(
        host,
        aclrtMemcpy(
            y,
            32,
            x.wrapping_byte_add(4),
            28,
            ACL_MEMCPY_DEVICE_TO_DEVICE
        )
    )
    .unwrap();
    assert_says(
        host.run(&kernel, 1, values![y, y, 8]),
        &["(`Y`) at byte offset 16"],
    );

    acl!(host, aclrtMemset(x, 32, 0, 32)).unwrap();
    let fresh = host.allocate(32);
    host.run(&kernel, 1, values![x, fresh, 8]).unwrap();
    host.run(&kernel, 1, values![fresh, y, 8]).unwrap();
}

#[test]
fn summing_lanes_that_were_not_loaded_is_reported() {
    let host = checked();
    let (kernel, x, y) = (
        host.load("sum_with_padding"),
        host.upload(&[1f32; 64]),
        host.allocate(4),
    );
    host.run(&kernel, 1, values![x, y, 64]).unwrap();
    assert_says(
        host.run(&kernel, 1, values![x, y, 40]),
        &[
            &line("sum_with_padding: store"),
            "(`Y`) at byte offset 0",
            "on-chip memory that nothing wrote",
        ],
    );
}

#[test]
fn lanes_that_a_mask_discards_do_not_count() {
    let host = checked();
    let (kernel, x, y) = (
        host.load("sum_of_positives"),
        ones_with_hole(&host, 64, 41),
        host.allocate(4),
    );
    host.run(&kernel, 1, values![x, y, 41]).unwrap();
    assert_eq!(host.count(y), 41.0);
    assert_says(
        host.run(&kernel, 1, values![x, y, 42]),
        &["uninitialised data reaches"],
    );
}

#[test]
fn one_element_spoils_only_its_row_through_reduce_broadcast_and_transpose() {
    let host = checked();
    let kernel = host.load("transposed_row_sums");
    let (x, y) = (ones_with_hole(&host, 256, 9 * 16 + 3), host.allocate(1024));
    host.run(&kernel, 1, values![x, y, 9]).unwrap();
    assert_says(
        host.run(&kernel, 1, values![x, y, 10]),
        &["(`Y`) at byte offset 36;"],
    );
}

#[test]
fn one_element_spoils_only_its_row_or_column_of_a_product() {
    let host = checked();
    let (kernel, y) = (host.load("product_corner"), host.allocate(4096));
    let (whole, holed) = (
        host.upload(&[1f32; 1024]),
        ones_with_hole(&host, 1024, 20 * 32 + 27),
    );
    host.run(&kernel, 1, values![holed, whole, y, 20, 32])
        .unwrap();
    host.run(&kernel, 1, values![whole, holed, y, 32, 27])
        .unwrap();
    let row = host.run(&kernel, 1, values![holed, whole, y, 21, 32]);
    assert_says(
        row,
        &["(`Y`) at byte offset 2560;", "source is argument 0 (`X`)"],
    );
    let column = host.run(&kernel, 1, values![whole, holed, y, 32, 28]);
    assert_says(
        column,
        &["(`Y`) at byte offset 108;", "source is argument 1 (`W`)"],
    );
}

#[test]
fn branching_on_uninitialised_data_is_reported() {
    let host = checked();
    let (kernel, y) = (host.load("branch_on_input"), host.allocate(4));
    host.run(&kernel, 1, values![host.upload(&[1f32]), y])
        .unwrap();
    assert_says(
        host.run(&kernel, 1, values![host.allocate(4), y]),
        &[
            &line("branch_on_input: branch"),
            "decides a branch",
            "(`X`) at byte offset 0",
        ],
    );
}

#[test]
fn adding_to_an_output_that_was_never_cleared_is_reported() {
    let host = checked();
    let outcome = host.run(
        &host.load("add_atomically"),
        1,
        values![host.upload(&[1f32; 8]), host.allocate(32)],
    );
    assert_says(
        outcome,
        &["source is argument 1 (`Y`) at byte offset 0, which nothing wrote"],
    );
}

#[test]
fn a_store_under_a_computed_mask_leaves_the_other_elements_as_they_were() {
    let (host, mut x) = (checked(), [1f32; 64]);
    x[9] = -1.0;
    let (x, y, z) = (host.upload(&x), host.allocate(256), host.allocate(256));
    host.run(&host.load("store_positives"), 1, values![x, y])
        .unwrap();
    host.run(&host.load("add_one"), 1, values![y, z, 9])
        .unwrap();
    let outcome = host.run(&host.load("accumulate"), 1, values![x, y]);
    assert_says(outcome, &["reaches argument 1 (`Y`) at byte offset 36"]);
}

#[test]
fn a_huge_allocation_costs_only_what_is_touched() {
    let host = checked();
    let (x, far) = (host.allocate(8 << 30), (8 << 30) - 4);
    host.write(x, &[1f32]).unwrap();
    host.run(
        &host.load("add_one"),
        1,
        values![x, x.wrapping_byte_add(far), 1],
    )
    .unwrap();
    assert_eq!(host.count(x.wrapping_byte_add(far)), 2.0);
}
