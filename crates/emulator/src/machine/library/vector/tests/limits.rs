//! Calls that the library would skip or get wrong.

use super::Operand::Scalar;
use super::{assert_verdicts, matrix, planes, row, runs, strided};
use crate::machine::types::Element::*;

#[test]
fn a_rounding_mode_that_a_cast_lacks_is_a_fault() {
    for (name, from, to, expected) in [
        ("float_to_half", F32, F16, [true, true, false]),
        ("float_to_bfloat16_t", F32, Bf16, [true, false, false]),
        ("half_to_int32_t", F16, I32, [true, false, false]),
        ("int32_t_to_float", I32, F32, [true, false, false]),
        ("half_to_float", F16, F32, [true; 3]),
        ("int64_t_to_int32_t", I64, I32, [true; 3]),
    ] {
        let symbol = format!("vcast_{name}_1d_with_mode");
        let operands = |mode| [row(from, 0, 4), row(to, 64, 4), Scalar(I32, mode)];
        let outcomes = [4, 5, 6].map(|mode| runs(&symbol, &operands(mode)));
        assert_eq!(outcomes, expected, "{symbol}");
    }
}

#[test]
fn gaps_that_the_library_would_ignore_are_a_fault() {
    for step in [1, 2] {
        let rows = |address| strided(F32, address, &[(2, 8), (2, step)]);
        let (dense, zero) = (strided(F32, 256, &[(2, 8), (2, 1)]), Scalar(F32, 0));
        let sums = strided(F32, 256, &[(2, 1), (1, 1)]);
        let flipped = [strided(F32, 0, &[(2, step)]), row(F32, 256, 2)];
        let planes = |address, step| strided(F32, address, &[(2, 16), (2, 8), (2, step)]);
        for (symbol, operands, expected) in [
            ("flip_1d_float", &flipped[..], step == 1),
            (
                "transpose_2d_with_last_axis_float",
                &[rows(0), dense],
                step == 1,
            ),
            (
                "transpose_3d_without_last_axis_float",
                &[planes(0, step), planes(256, 1)],
                step == 1,
            ),
            ("broadcast_scalar_float_to_2d", &[zero, rows(0)], step == 1),
            ("reduce_sum_ar_float", &[rows(0), sums, zero], step == 1),
            // The scalar code for unaligned rows follows the strides.
            ("broadcast_scalar_float_to_2d", &[zero, rows(4)], true),
            ("reduce_sum_ar_float", &[rows(4), sums, zero], true),
        ] {
            assert_eq!(runs(symbol, operands), expected, "{symbol} {operands:?}");
        }
    }
}

#[test]
fn the_first_of_many_channels_needs_a_layout_that_the_library_knows() {
    for (source, target, expected) in [
        (&[(4, 8)][..], &[(4, 1)][..], true),
        (&[(4, 8)], &[(4, 8)], true),
        (&[(4, 8)], &[(4, 16)], false),
        (&[(4, 3)], &[(4, 1)], false),
        (&[(2, 64), (4, 8)], &[(2, 8), (4, 1)], true),
        (&[(2, 64), (32, 1)], &[(2, 8), (4, 1)], true),
        (&[(2, 32), (4, 8)], &[(2, 8), (4, 1)], false),
        // The compiler asks for this one after a masked load of a transposed block.
        (&[(2, 32), (4, 8)], &[(2, 32), (4, 8)], false),
    ] {
        let rank = source.len();
        let symbol = format!("deinterleave_channel_0_from_n_channels_{rank}d_float");
        let operands = [strided(F32, 0, source), strided(F32, 1024, target)];
        assert_eq!(runs(&symbol, &operands), expected, "{operands:?}");
    }
}

#[test]
fn the_first_of_many_channels_is_packed_only_from_the_start_of_a_block() {
    let (symbol, source) = (
        "deinterleave_channel_0_from_n_channels_1d_float",
        strided(F32, 0, &[(4, 8)]),
    );
    assert_verdicts(&[
        (symbol, &[source.shifted(1), row(F32, 256, 4)], false),
        (symbol, &[source, row(F32, 260, 4)], false),
        (
            symbol,
            &[source.shifted(1), strided(F32, 256, &[(4, 8)])],
            true,
        ),
    ]);
}

#[test]
fn a_stride_between_rows_must_fit_16_bits_where_the_library_holds_it_so() {
    for (stride, fits) in [(65_520, true), (65_536, false)] {
        let (far, near) = (
            matrix(F16, 0, [2, 16], stride),
            matrix(F16, 64, [2, 16], 16),
        );
        // Bitwise calls count in words, whatever their type.
        let (far_ints, ints) = (
            matrix(I32, 0, [2, 8], stride / 2),
            matrix(I32, 64, [2, 8], 8),
        );
        let cast = "vcast_half_to_int16_t_2d_with_mode";
        assert_verdicts(&[
            ("vadd_2d_half", &[near, far, near], fits),
            ("vadd_2d_half", &[near, near, far], true),
            ("vadd_2d_half", &[near.shifted(1), far, near], true),
            ("vand_2d_int32_t", &[far_ints, ints, ints], fits),
            ("vadd_2d_int32_t", &[far_ints, ints, ints], true),
            (cast, &[far, near, Scalar(I32, 0)], fits),
            (cast, &[near, far, Scalar(I32, 0)], fits),
            ("copy_ubuf_to_ubuf_2d_half", &[far, near], fits),
            ("copy_ubuf_to_ubuf_2d_half", &[near, far], fits),
        ]);
    }
}

#[test]
fn masks_are_combined_only_in_aligned_rows_and_copied_only_in_bytes() {
    let (mask, bit) = (row(I1, 0, 19), row(I1, 0, 1));
    let rows = |stride| matrix(I1, 0, [2, 19], stride);
    assert_verdicts(&[
        ("vand_1d_bool", &[mask.shifted(256), mask, mask], true),
        ("vand_1d_bool", &[mask.shifted(32), mask, mask], false),
        ("vand_1d_bool", &[mask.shifted(3); 3], false),
        ("vor_2d_bool", &[rows(256); 3], true),
        ("vor_2d_bool", &[rows(64); 3], false),
        ("vor_2d_bool", &[rows(19); 3], false),
        (
            "vand_1d_bool",
            &[strided(I1, 0, &[(1, 256)]), bit, bit],
            true,
        ),
        ("vnot_1d_bool", &[strided(I1, 0, &[(1, 256)]), bit], false),
        ("copy_ubuf_to_ubuf_1d_bool", &[mask.shifted(40), mask], true),
        (
            "copy_ubuf_to_ubuf_1d_bool",
            &[mask.shifted(41), mask],
            false,
        ),
    ]);
}

#[test]
fn a_comparison_of_two_batches_of_repeats_is_a_fault() {
    // A batch of f32 is 252 repeats of 64 elements.
    let operands = |len| [row(F32, 0, len), Scalar(F32, 0), row(I1, 0, len)];
    assert_verdicts(&[
        ("vcmps_lt_1d_float", &operands(503 * 64), true),
        ("vcmps_lt_1d_float", &operands(503 * 64 + 1), false),
    ]);
}

#[test]
fn calls_without_scalar_code_need_aligned_rows() {
    let (rows, result) = (matrix(F32, 0, [4, 8], 16), matrix(F32, 512, [4, 8], 8));
    let (wide, narrow) = (
        planes(F32, 0, [2, 2, 8], [32, 16]),
        planes(F32, 512, [2, 2, 8], [16, 8]),
    );
    let (zero, one, sorted) = (Scalar(I64, 0), Scalar(I64, 1), row(F32, 256, 4));
    assert_verdicts(&[
        ("cumsum_ra_float", &[rows, result], true),
        ("cumsum_ra_float", &[rows.shifted(3), result], false),
        (
            "cumsum_ra_float",
            &[rows, matrix(F32, 512, [4, 8], 9)],
            false,
        ),
        (
            "cumsum_ra_float",
            &[matrix(F32, 4, [1, 8], 8), matrix(F32, 64, [1, 8], 8)],
            true,
        ),
        ("cumsum_ara_float", &[wide, narrow], true),
        ("cumsum_ara_reverse_float", &[wide, narrow], false),
        ("cumsum_ara_reverse_float", &[narrow, narrow], true),
        ("sort_1d_float", &[row(F32, 0, 4), sorted, zero], true),
        ("sort_1d_float", &[row(F32, 4, 4), sorted, zero], false),
        (
            "sort_1d_float",
            &[strided(F32, 0, &[(4, 2)]), sorted, zero],
            false,
        ),
        ("arange_1d_int32_t", &[row(I32, 4, 8), zero, one], true),
        ("arange_1d_int32_t", &[row(I32, 4, 9), zero, one], false),
        ("arange_1d_int64_t", &[row(I64, 8, 9), zero, one], true),
    ]);
}

#[test]
fn searches_gathers_and_sequences_ignore_some_gaps() {
    let (zero, one) = (Scalar(I64, 0), Scalar(I64, 1));
    let spaced = |element, address| strided(element, address, &[(4, 2)]);
    let rows = |address| strided(F32, address, &[(2, 8), (2, 2)]);
    let column = |element, address| matrix(element, address, [2, 1], 1);
    let search = "reduce_max_with_index_left_ar_float";
    let (indices, picked) = (row(I32, 64, 4), row(F32, 128, 4));
    assert_verdicts(&[
        (
            search,
            &[rows(0), column(F32, 256), column(I32, 288)],
            false,
        ),
        (search, &[rows(4), column(F32, 256), column(I32, 288)], true),
        ("gather_1d_float", &[spaced(F32, 0), indices, picked], false),
        (
            "gather_1d_float",
            &[spaced(F32, 0), indices.shifted(1), picked],
            true,
        ),
        (
            "gather_1d_float",
            &[row(F32, 0, 4), spaced(I32, 64), picked],
            false,
        ),
        (
            "vgathermask_1d_float",
            &[row(F32, 0, 4), spaced(I1, 64), picked, row(I64, 256, 1)],
            false,
        ),
        ("arange_2d_float", &[rows(0), zero, one, one], false),
    ]);
}

#[test]
fn the_sum_of_one_unaligned_element_is_a_fault() {
    let (zero, result) = (Scalar(F32, 0), matrix(F32, 256, [1, 4], 8));
    let (aligned, unaligned) = (matrix(F32, 0, [1, 4], 8), matrix(F32, 4, [1, 4], 8));
    let column = |address, stride| matrix(F32, address, [4, 1], stride);
    assert_verdicts(&[
        ("reduce_sum_ra_float", &[aligned, result, zero], true),
        ("reduce_sum_ra_float", &[unaligned, result, zero], false),
        ("reduce_max_ra_float", &[unaligned, result, zero], true),
        (
            "reduce_prod_ar_float",
            &[column(4, 8), column(256, 1), zero],
            false,
        ),
        (
            "reduce_sum_ar_float",
            &[column(4, 8), column(256, 1), zero],
            true,
        ),
        (
            "reduce_sum_ar_float",
            &[column(0, 1), column(256, 1), zero],
            false,
        ),
    ]);
}
