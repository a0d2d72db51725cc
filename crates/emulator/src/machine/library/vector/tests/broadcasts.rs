//! The layouts that the library can broadcast, alone and within an element-wise call.

use super::Operand::Scalar;
use super::{assert_verdicts, matrix, planes, row, strided};
use crate::machine::types::Element::*;

#[test]
fn an_element_or_a_mask_is_spread_only_over_an_aligned_row() {
    let (one, bit, mask) = (row(F32, 4, 1), row(I1, 0, 1), row(I1, 64, 9));
    assert_verdicts(&[
        ("broadcast_1d_float", &[one, row(F32, 64, 9)], true),
        ("broadcast_1d_float", &[one, row(F32, 68, 9)], false),
        (
            "broadcast_1d_float",
            &[one, strided(F32, 64, &[(9, 2)])],
            false,
        ),
        ("broadcast_1d_bool", &[bit, mask], true),
        ("broadcast_1d_bool", &[bit.shifted(1), mask], false),
        ("broadcast_scalar_bool_to_1d", &[Scalar(I1, 0), mask], true),
        (
            "broadcast_scalar_bool_to_1d",
            &[Scalar(I1, 0), mask.shifted(8)],
            false,
        ),
    ]);
}

#[test]
fn a_row_is_repeated_only_into_the_layout_that_the_call_names() {
    let [aligned, packed, either] = ["align", "unalign", "unknown_align"]
        .map(|layout| format!("broadcast_first_axis_{layout}_2d_float"));
    let (source, rows) = (matrix(F32, 0, [1, 5], 5), |stride| {
        matrix(F32, 256, [3, 5], stride)
    });
    assert_verdicts(&[
        (&aligned, &[source, rows(8)], true),
        (&aligned, &[source, rows(5)], false),
        (&aligned, &[source, rows(8).shifted(3)], false),
        (
            &aligned,
            &[strided(F32, 0, &[(1, 8), (5, 2)]), rows(8)],
            false,
        ),
        (&packed, &[source, rows(5)], true),
        (&packed, &[source, rows(8)], false),
        (&packed, &[source, rows(5).shifted(5)], false),
        (&either, &[source, rows(8)], true),
        (&either, &[source, rows(5)], true),
        (&either, &[source, rows(6)], false),
        // Scalar code takes over for a source that starts within a block.
        (&aligned, &[source.shifted(1), rows(6).shifted(3)], true),
    ]);
}

#[test]
fn planes_are_repeated_only_with_one_stride_or_aligned_rows() {
    let [aligned, packed] =
        ["align", "unalign"].map(|layout| format!("broadcast_first_axis_{layout}_3d_float"));
    let source = |stride| planes(F32, 0, [1, 2, 3], [64, stride]);
    let target = |strides| planes(F32, 256, [2, 2, 3], strides);
    let tall = |count, stride| planes(F32, 0, [count, 256, 1], [256 * stride, stride]);
    assert_verdicts(&[
        (&aligned, &[source(3), target([8, 3])], true),
        (&aligned, &[source(3), target([6, 3])], false),
        (&aligned, &[source(16), target([16, 8])], true),
        (&aligned, &[source(3), target([16, 8])], false),
        (&aligned, &[tall(1, 8), tall(2, 8)], true),
        (&aligned, &[tall(1, 16), tall(2, 8)], false),
        (&packed, &[source(3), target([6, 3])], true),
        (&packed, &[source(8), target([6, 3])], false),
    ]);
}

#[test]
fn a_middle_axis_needs_aligned_rows() {
    let symbol = "broadcast_middle_axis_align_3d_float";
    let source = |element, stride| planes(element, 0, [2, 1, 3], [stride, 3]);
    let target = |element, stride| planes(element, 256, [2, 2, 3], [16, stride]);
    assert_verdicts(&[
        (symbol, &[source(F32, 8), target(F32, 8)], true),
        (symbol, &[source(F32, 3), target(F32, 8)], false),
        (symbol, &[source(F32, 8), target(F32, 3)], false),
        (symbol, &[source(F32, 3).shifted(1), target(F32, 3)], true),
        (
            "broadcast_middle_axis_align_3d_int64_t",
            &[source(I64, 3), target(I64, 8)],
            true,
        ),
    ]);
}

#[test]
fn a_column_is_spread_into_aligned_rows_or_from_and_to_packed_ones() {
    let [aligned, packed] =
        ["align", "unalign"].map(|layout| format!("broadcast_last_axis_{layout}_2d_float"));
    let column = |element, stride| matrix(element, 0, [3, 1], stride);
    let rows = |element, stride| matrix(element, 256, [3, 5], stride);
    let mask = "broadcast_last_axis_align_2d_bool";
    assert_verdicts(&[
        (&aligned, &[column(F32, 3), rows(F32, 8)], true),
        (&aligned, &[column(F32, 1), rows(F32, 8).shifted(1)], false),
        (&packed, &[column(F32, 1), rows(F32, 5)], true),
        (&packed, &[column(F32, 8), rows(F32, 5)], false),
        (&packed, &[column(F32, 1), rows(F32, 6)], false),
        (
            "broadcast_last_axis_unalign_2d_int64_t",
            &[column(I64, 8), rows(I64, 5)],
            true,
        ),
        (mask, &[column(I1, 256), rows(I1, 256)], true),
        (mask, &[column(I1, 1), rows(I1, 256)], false),
        (mask, &[column(I1, 256), rows(I1, 16)], false),
    ]);
}

#[test]
fn a_broadcast_within_arithmetic_takes_every_row_as_aligned() {
    let rows = |address, stride| matrix(F32, address, [3, 12], stride);
    let (line, column) = (matrix(F32, 0, [1, 12], 12), matrix(F32, 0, [3, 1], 1));
    let (aligned, packed) = (rows(256, 16), rows(512, 12));
    let columns = |stride| planes(F32, 0, [2, 3, 1], [stride, 1]);
    let (block, bytes) = (
        planes(F32, 256, [2, 3, 8], [24, 8]),
        matrix(I8, 256, [3, 4], 32),
    );
    assert_verdicts(&[
        ("vadd_2d_float", &[line, aligned, aligned], true),
        ("vadd_2d_float", &[line, packed, aligned], false),
        ("vadd_2d_float", &[line, aligned, packed], false),
        ("vadd_2d_float", &[column, aligned, aligned], true),
        ("vadd_3d_float", &[columns(8), block, block], true),
        ("vadd_3d_float", &[columns(3), block, block], false),
        (
            "vand_2d_int8_t",
            &[matrix(I8, 0, [3, 1], 32), bytes, bytes],
            false,
        ),
        // Past the scalar head of each row, the column has moved on too.
        (
            "vadd_2d_float",
            &[column, aligned, aligned].map(|view| view.shifted(1)),
            false,
        ),
        // Even with no broadcast, a stride of 1 passes for aligned.
        ("vadd_2d_float", &[column; 3], false),
        // These run as scalar code.
        ("vadd_2d_float", &[aligned, packed, packed], true),
        ("vadd_2d_float", &[line.shifted(1), packed, packed], true),
    ]);
}

#[test]
fn rows_of_one_block_must_be_packed_like_the_result() {
    let block = |address, rows, strides| planes(F32, address, [2, rows, 8], strides);
    let (short, tall) = (block(4096, 3, [24, 8]), block(4096, 24, [192, 8]));
    assert_verdicts(&[
        ("vadd_3d_float", &[block(0, 3, [48, 8]), short, short], true),
        (
            "vadd_3d_float",
            &[block(0, 3, [48, 16]), short, short],
            false,
        ),
        ("vadd_3d_float", &[block(0, 1, [16, 8]), short, short], true),
        (
            "vadd_3d_float",
            &[block(0, 1, [8, 8]), block(0, 1, [8, 8]), short],
            false,
        ),
        ("vadd_3d_float", &[block(0, 1, [8, 8]), tall, tall], true),
        ("vadd_3d_float", &[block(0, 1, [16, 8]), tall, tall], false),
    ]);
}

#[test]
fn other_calls_do_not_broadcast() {
    let (one, values, mask) = (row(F32, 0, 1), row(F32, 64, 4), row(I1, 128, 4));
    assert_verdicts(&[
        ("vcmp_lt_1d_float", &[values, one, mask], false),
        ("vsel_vv_1d_bool_float", &[mask, one, values, values], false),
        (
            "vcast_float_to_float_1d_with_mode",
            &[one, values, Scalar(I32, 0)],
            false,
        ),
        ("copy_ubuf_to_ubuf_1d_float", &[one, values], false),
        ("vadd_1d_float", &[one, values, values], true),
    ]);
}
