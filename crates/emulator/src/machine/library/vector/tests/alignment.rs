//! Calls whose outcome depends on whether their operands are aligned.

use super::Operand::Scalar;
use super::{Bench, row, strided};
use crate::machine::types::Element::*;

#[test]
fn casts_that_the_scalar_fallback_lacks_are_a_fault_unless_aligned() {
    for (name, from, to, has_fallback) in [
        ("bfloat16_t_to_float", Bf16, F32, false),
        ("float_to_bfloat16_t", F32, Bf16, false),
        ("float_to_half", F32, F16, false),
        ("half_to_float", F16, F32, true),
    ] {
        let symbol = format!("vcast_{name}_2d_with_mode");
        let rows = [(2, 16), (3, 1)];
        for (source, address, axes, aligned) in [
            (32, 512, rows, true),
            (4, 512, rows, false),
            (32, 516, rows, false),
            (32, 512, [(2, 3), (3, 1)], false),
            (32, 512, [(2, 16), (3, 2)], false),
        ] {
            let operands = [
                strided(from, source, &axes),
                strided(to, address, &rows),
                Scalar(I32, 0),
            ];
            let outcome = Bench::default().call(&symbol, &operands);
            assert_eq!(
                outcome.is_ok(),
                aligned || has_fallback,
                "{symbol} {operands:?}"
            );
        }
    }
}

#[test]
fn an_aligned_power_overwrites_its_operands() {
    for (result, bases, exponents) in [(64, [16, 81], [0, 0]), (68, [2, 3], [5, 2])] {
        let mut bench = Bench::default();
        bench.put(0, &[2, 3]);
        bench.put(32, &[5, 2]);
        let operands = [0, 32, result].map(|address| row(I32, address, 2));
        bench.call("vpow_1d_int32_t", &operands).unwrap();
        assert_eq!(bench.get::<i32>(result as usize, 2), [32, 9]);
        assert_eq!(bench.get::<i32>(0, 2), bases);
        assert_eq!(bench.get::<i32>(32, 2), exponents);
    }
}

#[test]
fn a_search_across_aligned_rows_keeps_the_index_from_before_the_first_nan() {
    for (side, indices) in [("left", [0, 0, 1]), ("right", [1, 0, 3])] {
        let mut bench = Bench::default();
        bench.put(0, &[5.0, f32::NAN, 1.0]);
        bench.put(32, &[5.0_f32, 1.0, 7.0]);
        bench.put(64, &[f32::NAN, 2.0, 2.0]);
        bench.put(96, &[9.0_f32, 3.0, 7.0]);
        let rows = |element, address, count| strided(element, address, &[(count, 8), (3, 1)]);
        let operands = [rows(F32, 0, 4), rows(F32, 128, 1), rows(I32, 160, 1)];
        let symbol = format!("reduce_max_with_index_{side}_ra_float");
        bench.call(&symbol, &operands).unwrap();
        let values = bench.get::<f32>(128, 3);
        assert!(values[0].is_nan() && values[1].is_nan() && values[2] == 7.0);
        assert_eq!(bench.get::<i32>(160, 3), indices, "{side}");
    }
}
