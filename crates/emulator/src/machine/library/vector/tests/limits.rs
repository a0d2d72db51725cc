//! Calls that the library would skip or get wrong.

use super::Operand::Scalar;
use super::{Bench, Operand, row, strided};
use crate::machine::types::Element::*;

fn runs(symbol: &str, operands: &[Operand]) -> bool {
    Bench::default().call(symbol, operands).is_ok()
}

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
