//! Calls whose outcome depends on whether their operands are aligned.

use super::Operand::Scalar;
use super::{Bench, matrix, row, runs, strided};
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
            assert_eq!(
                runs(&symbol, &operands),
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

/// The results of a unary call on `x`, from byte `source` to byte `target`.
fn unary<const N: usize>(name: &str, x: [f32; N], source: u64, target: u64) -> Vec<f32> {
    let mut bench = Bench::default();
    bench.put(source as usize, &x);
    let operands = [source, target].map(|address| row(F32, address, N as i64));
    bench.call(&format!("{name}_1d_float"), &operands).unwrap();
    bench.get(target as usize, N)
}

#[test]
fn unaligned_functions_have_the_edges_of_the_scalar_code() {
    const INFINITY: f32 = f32::INFINITY;
    let tiny = 2_f64.powi(-24);
    let exp = |x: f32| f64::from(x).exp() as f32;
    for (name, x, aligned, unaligned) in [
        ("vsqrt", tiny as f32, tiny.sqrt() as f32, 0.0),
        (
            "vsqrt",
            4.0 * tiny as f32,
            2.0 * tiny.sqrt() as f32,
            2.0 * tiny.sqrt() as f32,
        ),
        ("vrsqrt", tiny as f32, 4096.0, INFINITY),
        ("vln", tiny as f32, tiny.ln() as f32, -INFINITY),
        ("vln", INFINITY, INFINITY, 2_f64.powi(128).ln() as f32),
        ("vexp", 88.5, exp(88.5), INFINITY),
        ("vexp", -88.0, exp(-88.0), 0.0),
        ("vexp", -88.5, exp(-88.5), -INFINITY),
        ("vexp", -89.0, exp(-89.0), 0.0),
        ("vabs", 0.0, 0.0, -0.0),
    ] {
        for (source, expected) in [(0, aligned), (4, unaligned)] {
            let found = unary(name, [x], source, 256)[0];
            assert!(
                found.to_bits().abs_diff(expected.to_bits()) <= 1,
                "{name}({x:e}) at {source} is {found:e}"
            );
        }
    }
}

#[test]
fn operands_that_are_equally_unaligned_use_scalar_code_up_to_the_next_block() {
    let roots = unary("vsqrt", [2_f32.powi(-24); 4], 24, 280);
    assert_eq!(roots, [0.0, 0.0, 2_f32.powi(-12), 2_f32.powi(-12)]);
}

#[test]
fn rows_at_an_unaligned_stride_use_scalar_code() {
    for (stride, root) in [(8, 2_f32.powi(-12)), (3, 0.0)] {
        let mut bench = Bench::default();
        bench.put(0, &[2_f32.powi(-24); 16]);
        let operands = [matrix(F32, 0, [2, 3], stride), matrix(F32, 256, [2, 3], 8)];
        bench.call("vsqrt_2d_float", &operands).unwrap();
        assert_eq!(bench.get::<f32>(288, 3), [root; 3]);
    }
}

#[test]
fn unaligned_casts_wrap_ignore_modes_and_round_through_an_integer() {
    let float = |value: f32| u64::from(value.to_bits());
    let (nearest, away, floor, ceiling) = (0, 1, 2, 3);
    for (name, [from, to], mode, value, aligned, unaligned) in [
        (
            "int32_t_to_int16_t",
            [I32, I16],
            nearest,
            0x1_2345,
            0x7fff,
            0x2345,
        ),
        (
            "int32_t_to_float",
            [I32, F32],
            ceiling,
            (1 << 24) + 1,
            float(16_777_218.0),
            float(16_777_216.0),
        ),
        (
            "float_to_int16_t",
            [F32, I16],
            floor,
            float(1e6),
            0x7fff,
            0x7fff,
        ),
        ("float_to_int32_t", [F32, I32], away, float(2.5), 3, 3),
        (
            "float_to_int32_t",
            [F32, I32],
            away,
            float(8_388_608.0),
            1 << 23,
            (1 << 23) + 1,
        ),
        (
            "float_to_float",
            [F32; 2],
            floor,
            float(-1.5),
            float(-2.0),
            float(-2.0),
        ),
        (
            "float_to_float",
            [F32; 2],
            ceiling,
            float(-0.5),
            float(-0.0),
            float(0.0),
        ),
        (
            "float_to_float",
            [F32; 2],
            floor,
            float(1e30),
            float(1e30),
            float(2_f32.powi(63)),
        ),
        (
            "half_to_float",
            [F16, F32],
            nearest,
            0x3e00,
            float(1.5),
            float(1.5),
        ),
    ] {
        for (address, expected) in [(0, aligned), (8, unaligned)] {
            let mut bench = Bench::default();
            bench.put(address, &[value]);
            let operands = [
                row(from, address as u64, 1),
                row(to, 64, 1),
                Scalar(I32, mode),
            ];
            bench
                .call(&format!("vcast_{name}_1d_with_mode"), &operands)
                .unwrap();
            assert_eq!(
                bench.get::<u64>(64, 1),
                [expected],
                "{name} of {value:#x} at {address}"
            );
        }
    }
}

#[test]
fn unaligned_rounding_to_odd_only_breaks_ties() {
    let mut bench = Bench::default();
    bench.put(4, &[2.25_f32, 2.5, 3.5, 3.75, -2.5]);
    let operands = [row(F32, 4, 5), row(I32, 64, 5), Scalar(I32, 5)];
    bench
        .call("vcast_float_to_int32_t_1d_with_mode", &operands)
        .unwrap();
    assert_eq!(bench.get::<i32>(64, 5), [2, 3, 3, 4, -3]);
}

#[test]
fn an_unaligned_mask_held_in_bytes_is_a_fault() {
    let operands = |address| [row(I8, address, 1), row(F32, 64, 3), Scalar(I32, 0)];
    let symbol = "vcast_uint8_t_to_float_1d_with_temp";
    assert_eq!(
        [0, 1].map(|address| runs(symbol, &operands(address))),
        [true, false]
    );
}
