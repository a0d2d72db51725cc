//! What calls overwrite beside their results.

use std::ops::Range;

use super::Operand::Scalar;
use super::{Bench, Operand, matrix, planes, row, strided};
use crate::machine::fault::FaultKind;
use crate::machine::types::Element::*;
use crate::machine::types::Space;

/// Runs a call whose results are all zero, and asserts which units of `bits` are then set.
#[track_caller]
fn assert_spoils(symbol: &str, operands: &[Operand], bits: usize, expected: &[(usize, usize)]) {
    let mut bench = Bench::default();
    bench.call(symbol, operands).unwrap();
    let ub = bench.ub();
    let mut runs: Vec<Range<usize>> = Vec::new();
    for bit in (0..8 * ub.len()).filter(|bit| ub[bit / 8] >> (bit % 8) & 1 == 1) {
        match runs.last_mut() {
            Some(run) if run.end == bit => run.end += 1,
            _ => runs.push(bit..bit + 1),
        }
    }
    let expected: Vec<_> = expected
        .iter()
        .map(|&(start, end)| start * bits..end * bits)
        .collect();
    assert_eq!(runs, expected, "{symbol}, in bits");
}

#[test]
fn arithmetic_and_copies_of_wider_types_write_only_their_results() {
    let (source, target) = (matrix(F32, 256, [2, 3], 8), matrix(F32, 0, [2, 3], 8));
    assert_spoils("vadd_2d_float", &[source, source, target], 32, &[]);
    assert_spoils("copy_ubuf_to_ubuf_2d_float", &[source, target], 32, &[]);
    assert_spoils(
        "broadcast_scalar_float_to_2d",
        &[Scalar(F32, 0), target],
        32,
        &[],
    );
}

#[test]
fn bytes_and_masks_are_written_in_words_by_the_vector_unit() {
    let (source, target) = (matrix(I8, 256, [2, 3], 32), matrix(I8, 0, [2, 3], 32));
    let (after_rows, zero) = ([(3, 4), (35, 36)], Scalar(I8, 0));
    let line = matrix(I8, 256, [1, 3], 32);
    assert_spoils("vand_2d_int8_t", &[source, source, target], 8, &after_rows);
    assert_spoils(
        "vand_2d_int8_t",
        &[source.shifted(1), source, target],
        8,
        &[],
    );
    assert_spoils(
        "copy_ubuf_to_ubuf_2d_int8_t",
        &[source, target],
        8,
        &after_rows,
    );
    assert_spoils(
        "copy_ubuf_to_ubuf_2d_int8_t",
        &[source.shifted(1), target],
        8,
        &[],
    );
    assert_spoils(
        "broadcast_first_axis_align_2d_int8_t",
        &[line, target],
        8,
        &after_rows,
    );
    assert_spoils(
        "reduce_ori_ra_int8_t",
        &[target, line, zero],
        8,
        &[(259, 260)],
    );
    let sums = matrix(I8, 256, [2, 1], 1);
    assert_spoils(
        "reduce_ori_ar_int8_t",
        &[target, sums, zero],
        8,
        &after_rows,
    );
    let packed = [256, 0].map(|address| matrix(I8, address, [3, 3], 3));
    assert_spoils("copy_ubuf_to_ubuf_2d_int8_t", &packed, 8, &[(9, 10)]);

    let (source, target) = (row(I1, 256, 19), row(I1, 0, 19));
    assert_spoils("vor_1d_bool", &[source, source, target], 1, &[(19, 32)]);
    assert_spoils(
        "copy_ubuf_to_ubuf_1d_bool",
        &[source, target],
        1,
        &[(19, 32)],
    );
    assert_spoils(
        "copy_ubuf_to_ubuf_1d_bool",
        &[source.shifted(8), target],
        1,
        &[(19, 24)],
    );
    assert_spoils(
        "broadcast_scalar_bool_to_1d",
        &[Scalar(I1, 0), target],
        1,
        &[(19, 32)],
    );
}

#[test]
fn an_aligned_comparison_writes_whole_repeats_unless_it_would_leave_ub() {
    let last_blocks = Space::Ub.capacity() as u64 - 96;
    for (name, element, address, expected) in [
        ("float", F32, 256, &[(19, 64)][..]),
        ("half", F16, 256, &[(19, 128)]),
        ("float", F32, 260, &[]),
        ("float", F32, last_blocks, &[]),
    ] {
        let operands = [
            row(element, address, 19),
            Scalar(element, 0),
            row(I1, 0, 19),
        ];
        assert_spoils(&format!("vcmps_lt_1d_{name}"), &operands, 1, expected);
    }
}

#[test]
fn wrapping_to_bytes_writes_whole_tiles() {
    let mode = Scalar(I32, 6);
    let operands = [row(I32, 4096, 41), row(I8, 0, 41), mode];
    assert_spoils(
        "vcast_int32_t_to_int8_t_1d_with_overflow",
        &operands,
        8,
        &[(41, 1024)],
    );
    for (from, to, expected) in [
        (8, 32, [(5, 32), (37, 1024)]),
        (8, 64, [(5, 6), (69, 70)]),
        (128, 32, [(5, 32), (37, 1056)]),
    ] {
        let operands = [
            matrix(I32, 4096, [2, 5], from),
            matrix(I8, 0, [2, 5], to),
            mode,
        ];
        assert_spoils(
            "vcast_int32_t_to_int8_t_2d_with_overflow",
            &operands,
            8,
            &expected,
        );
    }
}

#[test]
fn broadcasts_of_a_byte_or_a_column_of_bits_write_too_much() {
    assert_spoils(
        "broadcast_1d_int8_t",
        &[row(I8, 256, 1), row(I8, 0, 41)],
        8,
        &[(41, 80)],
    );
    let operands = [matrix(I1, 512, [2, 1], 256), matrix(I1, 0, [2, 19], 256)];
    assert_spoils(
        "broadcast_last_axis_align_2d_bool",
        &operands,
        1,
        &[(19, 256), (275, 768)],
    );
    let operands = [matrix(I1, 512, [2, 1], 1), matrix(I1, 0, [2, 256], 256)];
    assert_spoils("broadcast_last_axis_align_2d_bool", &operands, 1, &[]);
}

#[test]
fn a_packed_broadcast_of_a_column_first_writes_eight_blocks() {
    for (columns, expected) in [(9, &[(18, 64)][..]), (7, &[]), (33, &[])] {
        let operands = [
            matrix(F32, 512, [2, 1], 1),
            matrix(F32, 0, [2, columns], columns),
        ];
        assert_spoils(
            "broadcast_last_axis_unalign_2d_float",
            &operands,
            32,
            expected,
        );
    }
}

#[test]
fn calls_that_take_rows_as_one_overwrite_the_padding_between_them() {
    let operands = [Scalar(I8, 0), matrix(I8, 0, [2, 3], 32)];
    assert_spoils(
        "broadcast_scalar_int8_t_to_2d",
        &operands,
        8,
        &[(3, 32), (35, 64)],
    );

    let symbol = "broadcast_first_axis_align_3d_float";
    let (source, target) = (planes(F32, 512, [1, 2, 3], [16, 8]), |strides| {
        planes(F32, 0, [2, 2, 3], strides)
    });
    assert_spoils(
        symbol,
        &[source, target([24, 8])],
        32,
        &[(3, 8), (11, 16), (27, 32), (35, 40)],
    );
    assert_spoils(
        symbol,
        &[source, target([32, 16])],
        32,
        &[(3, 8), (19, 24), (35, 40), (51, 56)],
    );

    let operands = [
        strided(F32, 512, &[(2, 64), (3, 8)]),
        matrix(F32, 0, [2, 3], 8),
    ];
    let symbol = "deinterleave_channel_0_from_n_channels_2d_float";
    assert_spoils(symbol, &operands, 32, &[(3, 8), (11, 16)]);

    let operands = [
        planes(F32, 512, [2, 3, 8], [32, 8]),
        planes(F32, 0, [2, 3, 1], [4, 1]),
        Scalar(F32, 0),
    ];
    assert_spoils("reduce_sum_aar_float", &operands, 32, &[(3, 4), (7, 8)]);
}

#[test]
fn a_sequence_that_looks_like_one_row_is_first_written_as_one() {
    for (row_step, padding) in [(3, [-1, -1, -1, 0, 0]), (4, [0; 5])] {
        let mut bench = Bench::default();
        let steps = [0, row_step, 1].map(|value| Scalar(I64, value));
        let operands = [&[matrix(I32, 0, [2, 3], 8)][..], &steps].concat();
        bench.call("arange_2d_int32_t", &operands).unwrap();
        assert_eq!(bench.get::<i32>(12, 5), padding);
    }
}

#[test]
fn aligned_transposes_and_scans_write_whole_tiles_and_blocks() {
    let symbol = "transpose_2d_with_last_axis_float";
    let (source, target) = (
        |stride| matrix(F32, 4096, [3, 2], stride),
        matrix(F32, 0, [2, 3], 8),
    );
    assert_spoils(symbol, &[source(16), target], 32, &[(3, 8), (11, 128)]);
    // Neither stride suits a tile of 16 by 8.
    assert_spoils(symbol, &[source(8), target], 32, &[]);
    assert_spoils(symbol, &[source(16).shifted(1), target], 32, &[]);
    let operands = [matrix(F16, 4096, [3, 2], 16), matrix(F16, 0, [2, 3], 16)];
    assert_spoils(
        "transpose_2d_with_last_axis_half",
        &operands,
        16,
        &[(3, 16), (19, 256)],
    );

    let operands = [
        planes(F32, 4096, [2, 1, 3], [8, 8]),
        planes(F32, 0, [1, 2, 3], [16, 8]),
    ];
    assert_spoils(
        "transpose_3d_without_last_axis_float",
        &operands,
        32,
        &[(3, 8), (11, 16)],
    );

    let operands = [4096, 0].map(|address| planes(F32, address, [2, 2, 3], [16, 8]));
    assert_spoils("cumsum_ara_float", &operands, 32, &[(3, 8), (19, 24)]);
    assert_spoils(
        "cumsum_ara_reverse_float",
        &operands,
        32,
        &[(11, 16), (27, 32)],
    );
}

#[test]
fn a_sort_pads_its_input_and_its_result_to_32_elements() {
    let operands = [row(F32, 0, 19), row(F32, 256, 19), Scalar(I8, 0)];
    assert_spoils("sort_1d_float", &operands, 32, &[(19, 32), (83, 96)]);
}

#[test]
fn an_overrun_past_the_end_of_ub_is_a_fault() {
    let operands = [row(I8, 0, 1), row(I8, Space::Ub.capacity() as u64 - 32, 32)];
    let outcome = Bench::default().call("broadcast_1d_int8_t", &operands);
    assert!(matches!(outcome, Err(FaultKind::OnChipOutOfBounds { .. })));
}
