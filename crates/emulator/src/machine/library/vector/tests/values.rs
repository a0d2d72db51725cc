use super::super::arithmetic::exp;
use super::Operand::Scalar;
use super::{Bench, matrix, planes, resolve, row, strided};
use crate::machine::fault::FaultKind;
use crate::machine::observer::Flow;
use crate::machine::types::Element::*;

#[test]
fn unknown_names_and_wrong_declarations_are_refused() {
    let (floats, halves) = (row(F32, 0, 8), row(F16, 0, 8));
    assert!(resolve("vadd_1d_float", &[floats; 4]).is_some());
    for (symbol, operands) in [
        ("vfrob_1d_float", &[floats; 4][..]),
        ("vadd_1d_float", &[floats; 2]),
        ("vadd_1d_float", &[floats, halves, floats]),
        ("vadd_1d_float", &[floats, floats, Scalar(F32, 0)]),
        (
            "vadd_2d_float",
            &[floats, floats, strided(F32, 0, &[(1, 8), (8, 1)])],
        ),
        (
            "enablevcg_reduce_sum_r_float",
            &[floats, floats, Scalar(F32, 0)],
        ),
        ("vexp_1d_int32_t", &[row(I32, 0, 8); 2]),
        ("vcast_float_to_half_1d_with_mode", &[floats, halves]),
    ] {
        assert!(resolve(symbol, operands).is_none(), "{symbol} {operands:?}");
    }
}

#[test]
fn sizes_that_disagree_are_a_fault() {
    let operands = [row(F32, 0, 7), row(F32, 64, 8), row(F32, 128, 8)];
    let outcome = Bench::default().call("vadd_1d_float", &operands);
    assert!(matches!(outcome, Err(FaultKind::InvalidOperands(_))));
}

#[test]
fn inputs_are_read_before_results_overwrite_them() {
    let mut bench = Bench::default();
    let values: Vec<f32> = (0..40_u8).map(f32::from).collect();
    bench.put(0, &values);
    let zero = Scalar(F32, 0);
    bench
        .call(
            "vadds_vs_1d_float",
            &[row(F32, 0, 40), zero, row(F32, 4, 40)],
        )
        .unwrap();
    assert_eq!(bench.get::<f32>(4, 40), values);
}

#[test]
fn exp_is_within_one_last_place() {
    for x in (0..=u32::MAX)
        .step_by(1009)
        .map(f32::from_bits)
        .filter(|x| !x.is_nan())
    {
        let exact = f64::from(x).exp() as f32;
        assert!(exp(x).to_bits().abs_diff(exact.to_bits()) <= 1, "{x:e}");
    }
    assert_eq!(
        [f32::NEG_INFINITY, 0.0, f32::INFINITY].map(exp),
        [0.0, 1.0, f32::INFINITY]
    );
    assert!(exp(f32::NAN).is_nan());
}

#[test]
fn reciprocals() {
    let mut bench = Bench::default();
    bench.put(0, &[4.0_f32, 0.25, 0.0]);
    bench
        .call("vrec_1d_float", &[row(F32, 0, 3), row(F32, 32, 3)])
        .unwrap();
    bench
        .call("vrsqrt_1d_float", &[row(F32, 0, 3), row(F32, 64, 3)])
        .unwrap();
    assert_eq!(bench.get::<f32>(32, 3), [0.25, 4.0, f32::INFINITY]);
    assert_eq!(bench.get::<f32>(64, 3), [0.5, 2.0, f32::INFINITY]);
}

#[test]
fn shifts_follow_the_sign_in_the_symbol_and_take_any_count() {
    for (symbol, count, expected) in [
        ("vshrs_vs_1d_int16_t", 4, -1),
        ("vshrs_vs_1d_uint16_t", 4, 0x0fff),
        ("vshrs_vs_1d_int16_t", 99, -1),
        ("vshls_vs_1d_int16_t", 99, 0),
    ] {
        let mut bench = Bench::default();
        bench.put(0, &[-16_i16]);
        bench
            .call(
                symbol,
                &[row(I16, 0, 1), Scalar(I16, count), row(I16, 0, 1)],
            )
            .unwrap();
        assert_eq!(bench.get::<i16>(0, 1), [expected], "{symbol}");
    }
}

#[test]
fn negative_powers_truncate() {
    let mut bench = Bench::default();
    bench.put(0, &[2, -1, -1, 1, 0, 0]);
    bench.put(32, &[-1, -3, i32::MIN, -5, -1, 0]);
    bench
        .call(
            "vpow_1d_int32_t",
            &[row(I32, 0, 6), row(I32, 32, 6), row(I32, 0, 6)],
        )
        .unwrap();
    assert_eq!(bench.get::<i32>(0, 6), [0, -1, 1, 1, 0, 1]);
}

#[test]
fn a_wide_product_gives_its_high_half_first() {
    let mut bench = Bench::default();
    bench.put(0, &[300_i16, -2]);
    bench.put(32, &[400_i16, 3]);
    let operands = [0, 32, 64, 96].map(|address| row(I16, address, 2));
    bench.call("mul_extended_1d_int16_t", &operands).unwrap();
    assert_eq!(bench.get::<i16>(64, 2), [1, -1]);
    assert_eq!(bench.get::<u16>(96, 2), [54_464, 65_530]);
}

#[test]
fn a_mask_declared_as_bytes_is_packed_unless_the_values_have_64_bits() {
    let mut bench = Bench::default();
    bench.put(0, &[0b101_u8, 0, 7]);
    bench.put(32, &[1, 2, 3]);
    let operands = [
        row(I8, 0, 1),
        row(I32, 32, 3),
        row(I32, 64, 3),
        row(I32, 96, 3),
    ];
    bench.call("vsel_vv_1d_int8_t_int32_t", &operands).unwrap();
    assert_eq!(bench.get::<i32>(96, 3), [1, 0, 3]);

    bench.put(32, &[4_i64, 5, 6]);
    let operands = [
        row(I8, 0, 3),
        row(I64, 32, 3),
        row(I64, 64, 3),
        row(I64, 96, 3),
    ];
    bench.call("vsel_vv_1d_int8_t_int64_t", &operands).unwrap();
    assert_eq!(bench.get::<i64>(96, 3), [4, 0, 6]);
    // So the checker can follow each lane.
    let flow = resolve("vsel_vv_1d_int8_t_int64_t", &operands)
        .unwrap()
        .flow;
    assert!(matches!(flow, Flow::Select { .. }));

    let operands = [row(I8, 0, 1), row(F32, 96, 3), Scalar(I32, 0)];
    bench
        .call("vcast_uint8_t_to_float_1d_with_temp", &operands)
        .unwrap();
    assert_eq!(bench.get::<f32>(96, 3), [1.0, 0.0, 1.0]);
}

#[test]
fn a_mask_compresses_a_row() {
    let mut bench = Bench::default();
    bench.put(0, &[10, 11, 12, 13]);
    bench.put(32, &[0b1010_u8]);
    let operands = [
        row(I32, 0, 4),
        row(I1, 32, 4),
        row(I32, 64, 4),
        row(I64, 96, 1),
    ];
    bench.call("vgathermask_1d_int32_t", &operands).unwrap();
    assert_eq!(bench.get::<i32>(64, 3), [11, 13, 0]);
    assert_eq!(bench.get::<i64>(96, 1), [2]);
}

#[test]
fn a_mask_of_no_elements_leaves_the_count_as_it_was() {
    let mut bench = Bench::default();
    bench.put(96, &[7_i64]);
    let operands = [
        row(I32, 0, 0),
        row(I1, 32, 0),
        row(I32, 64, 4),
        row(I64, 96, 1),
    ];
    bench.call("vgathermask_1d_int32_t", &operands).unwrap();
    assert_eq!(bench.get::<i64>(96, 1), [7]);
}

#[test]
fn a_flip_in_place_mirrors_the_second_half() {
    for (address, expected) in [(32, [5, 4, 3, 2, 1]), (0, [5, 4, 3, 4, 5])] {
        let mut bench = Bench::default();
        bench.put(0, &[1, 2, 3, 4, 5]);
        let operands = [row(I32, 0, 5), row(I32, address, 5)];
        bench.call("flip_1d_int32_t", &operands).unwrap();
        assert_eq!(bench.get::<i32>(address as usize, 5), expected);
    }
}

#[test]
fn sums_across_rows_and_planes_take_the_order_of_the_library() {
    // Next to 2^24 a single 1 is lost, but a 2 is not.
    const BIG: f32 = 16_777_216.0;
    let rows = |count| matrix(F32, 0, [count, 1], 8);
    let layers = |count| planes(F32, 0, [count, 1, 1], [8, 8]);
    for (axes, operands, values, expected) in [
        (
            "ra0a1",
            [layers(4), layers(1)],
            &[BIG, 1.0, 0.0, 1.0][..],
            BIG,
        ),
        ("ra", [rows(4), rows(1)], &[BIG, 1.0, 0.0, 1.0], BIG + 2.0),
        ("ra", [rows(5), rows(1)], &[BIG, 1.0, 0.0, 0.0, 1.0], BIG),
    ] {
        let mut bench = Bench::default();
        for (index, &value) in values.iter().enumerate() {
            bench.put(32 * index, &[value]);
        }
        let operands = [operands[0], operands[1], Scalar(F32, 0)];
        bench
            .call(&format!("reduce_sum_{axes}_float"), &operands)
            .unwrap();
        assert_eq!(bench.get::<f32>(0, 1), [expected], "{axes} {values:?}");
    }
}

#[test]
fn a_gather_past_its_source_is_a_fault() {
    let mut bench = Bench::default();
    bench.put(32, &[0, 4]);
    let outcome = bench.call(
        "gather_1d_float",
        &[row(F32, 0, 4), row(I32, 32, 2), row(F32, 64, 2)],
    );
    assert!(matches!(
        outcome,
        Err(FaultKind::Limit {
            value: 4,
            max: 3,
            ..
        })
    ));
}

#[test]
fn a_search_breaks_ties_by_its_side_and_prefers_nan() {
    let column = |element, address, len| strided(element, address, &[(len, 1), (1, 1)]);
    for (side, values, label) in [
        ("left", [1.0, 5.0, 5.0, 2.0], 21),
        ("right", [1.0, 5.0, 5.0, 2.0], 22),
        ("left", [9.0, 5.0, f32::NAN, f32::NAN], 22),
    ] {
        let mut bench = Bench::default();
        bench.put(0, &values);
        bench.put(32, &[20, 21, 22, 23]);
        let symbol = format!("reduce_max_with_index_{side}_with_specified_index_ra_float");
        let operands = [
            column(F32, 0, 4),
            column(I32, 32, 4),
            column(F32, 64, 1),
            column(I32, 96, 1),
        ];
        bench.call(&symbol, &operands).unwrap();
        assert_eq!(bench.get::<i32>(96, 1), [label], "{side} {values:?}");
    }
}

#[test]
fn a_search_along_a_row_always_takes_the_first_of_equal_values() {
    let mut bench = Bench::default();
    bench.put(0, &[3.0_f32, 1.0, 1.0]);
    let operands = [row(F32, 0, 3), row(F32, 32, 1), row(I32, 64, 1)];
    bench
        .call("reduce_min_with_index_right_r_float", &operands)
        .unwrap();
    assert_eq!(bench.get::<i32>(64, 1), [1]);
}

#[test]
fn a_sort_reports_where_each_value_was() {
    for (descending, order) in [(0, [3, 0, 2, 1]), (1, [1, 0, 2, 3])] {
        let mut bench = Bench::default();
        bench.put(0, &[2.0, f32::NAN, 2.0, -1.0]);
        let operands = [
            row(F32, 0, 4),
            row(F32, 128, 4),
            row(I32, 256, 4),
            Scalar(I8, descending),
        ];
        bench.call("sort_with_index_1d_float", &operands).unwrap();
        assert_eq!(bench.get::<i32>(256, 4), order);
    }
}

#[test]
fn a_sequence_steps_along_each_axis() {
    let mut bench = Bench::default();
    let target = strided(F32, 0, &[(2, 4), (3, 1)]);
    let operands = [target, Scalar(I64, 5), Scalar(I64, 10), Scalar(I64, -1)];
    bench.call("arange_2d_float", &operands).unwrap();
    assert_eq!(
        bench.get::<f32>(0, 7),
        [5.0, 4.0, 3.0, 0.0, 15.0, 14.0, 13.0]
    );
}

#[test]
fn a_strided_sequence_starts_at_its_first_value_times_the_stride() {
    let mut bench = Bench::default();
    let operands = [strided(I32, 0, &[(2, 2)]), Scalar(I64, 5), Scalar(I64, 1)];
    bench.call("arange_1d_int32_t", &operands).unwrap();
    assert_eq!(bench.get::<i32>(0, 3), [10, 0, 11]);
}
