//! Random sizes, strides and overlaps.

use proptest::prelude::{Rng, RngExt};
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::super::{fast, general, symbol};
use super::{Bench, Operand, UB_BYTES, resolve};
use crate::machine::types::Element::{self, *};
use crate::machine::types::Space;
use crate::machine::view::View;

/// A symbol, with `N` for its rank; its views; and how many scalars follow them.
type Form = (&'static str, &'static [Element], usize);

const FAST: &[Form] = &[
    ("vadd_Nd_float", &[F32; 3], 0),
    ("vsub_Nd_float", &[F32; 3], 0),
    ("vmul_Nd_float", &[F32; 3], 0),
    ("vdiv_Nd_float", &[F32; 3], 0),
    ("vmax_Nd_float", &[F32; 3], 0),
    ("vmin_Nd_float", &[F32; 3], 0),
    ("vadd_Nd_int32_t", &[I32; 3], 0),
    ("vmul_Nd_int32_t", &[I32; 3], 0),
    ("vmax_Nd_int32_t", &[I32; 3], 0),
    ("vmin_Nd_int32_t", &[I32; 3], 0),
    ("vand_Nd_int32_t", &[I32; 3], 0),
    ("vabs_Nd_float", &[F32; 2], 0),
    ("vsqrt_Nd_float", &[F32; 2], 0),
    ("vexp_Nd_float", &[F32; 2], 0),
    ("vcast_half_to_float_Nd_with_mode", &[F16, F32], 1),
    ("vcast_float_to_half_Nd_with_mode", &[F32, F16], 1),
    ("vcast_bfloat16_t_to_float_Nd_with_mode", &[Bf16, F32], 1),
    ("vcast_float_to_bfloat16_t_Nd_with_mode", &[F32, Bf16], 1),
    ("vcast_int32_t_to_float_Nd_with_mode", &[I32, F32], 1),
    ("vcmp_eq_Nd_float", &[F32, F32, I1], 0),
    ("vcmp_ne_Nd_float", &[F32, F32, I1], 0),
    ("vcmp_lt_Nd_float", &[F32, F32, I1], 0),
    ("vcmp_le_Nd_float", &[F32, F32, I1], 0),
    ("vcmp_gt_Nd_float", &[F32, F32, I1], 0),
    ("vcmp_ge_Nd_float", &[F32, F32, I1], 0),
    ("vcmp_eq_Nd_int32_t", &[I32, I32, I1], 0),
    ("vnot_Nd_bool", &[I1; 2], 0),
    ("vand_Nd_bool", &[I1; 3], 0),
    ("vsel_vv_Nd_bool_float", &[I1, F32, F32, F32], 0),
    ("arange_Nd_int32_t", &[I32], 4),
    ("copy_ubuf_to_ubuf_Nd_half", &[F16; 2], 0),
    ("broadcast_1d_float", &[F32; 2], 0),
    ("broadcast_first_axis_align_3d_float", &[F32; 2], 0),
    ("broadcast_first_axis_unknown_align_3d_half", &[F16; 2], 0),
    ("broadcast_middle_axis_align_3d_half", &[F16; 2], 0),
    ("broadcast_last_axis_unalign_2d_float", &[F32; 2], 0),
    ("enablevc_reduce_max_ar_float", &[F32; 2], 1),
];

const OTHERS: &[Form] = &[
    ("vxor_Nd_bool", &[I1; 3], 0),
    ("vshls_vs_Nd_uint64_t", &[U64; 3], 0),
    ("vpow_Nd_int32_t", &[I32; 3], 0),
    ("mul_extended_Nd_int16_t", &[I16; 4], 0),
    ("vsel_vv_Nd_int8_t_half", &[I8, F16, F16, F16], 0),
    ("vcast_uint8_t_to_half_Nd_with_temp", &[U8, F16], 1),
    ("vcast_float_to_int64_t_Nd_with_mode", &[F32, I64], 1),
    ("vcast_int32_t_to_int8_t_Nd_with_overflow", &[I32, I8], 1),
    ("copy_ubuf_to_ubuf_Nd_bool", &[I1; 2], 0),
    ("broadcast_1d_int8_t", &[I8; 2], 0),
    ("broadcast_last_axis_align_2d_bool", &[I1; 2], 0),
    ("transpose_3d_with_last_axis_float", &[F32; 2], 0),
    ("reduce_xori_aar_int8_t", &[I8; 2], 1),
    ("cumsum_ara_reverse_float", &[F32; 2], 0),
    ("arange_Nd_half", &[F16], 4),
    ("transpose_2d_with_last_axis_int8_t", &[I8; 2], 0),
    ("flip_Nd_int64_t", &[I64; 2], 0),
    ("interleave_Nd_half", &[F16; 3], 0),
    (
        "deinterleave_channel_1_from_2_channels_Nd_half",
        &[F16; 2],
        0,
    ),
    (
        "deinterleave_channel_0_from_n_channels_Nd_half",
        &[F16; 2],
        0,
    ),
    ("gather_1d_half", &[F16, I32, F16], 0),
    ("vgathermask_1d_half", &[F16, I1, F16, I64], 0),
    ("enablevc_reduce_sum_r_float", &[F32; 2], 1),
    ("reduce_prod_ra0a1_half", &[F16; 2], 1),
    (
        "reduce_min_with_index_right_with_specified_index_ra_half",
        &[F16, I32, F16, I32],
        0,
    ),
    ("cumsum_ra_reverse_half", &[F16; 2], 0),
    ("sort_with_index_Nd_half", &[F16, F16, I32], 1),
];

fn pick<T: Copy>(rng: &mut TestRng, choices: &[T]) -> T {
    choices[rng.random_range(0..choices.len())]
}

/// A view inside UB, or an empty one, that mostly has `sizes` and mostly is dense.
fn random_view(rng: &mut TestRng, element: Element, sizes: &[i64]) -> View {
    loop {
        let (mut axes, mut dense) = (Vec::new(), 1_i64);
        for &usual in sizes.iter().rev() {
            let odd = !rng.random_ratio(7, 8);
            let size = if odd {
                pick(rng, &[1, 1, 1, 0, 2 * usual, i64::MAX])
            } else {
                usual
            };
            let odd = !rng.random_ratio(7, 8);
            let stride = if odd {
                pick(rng, &[0, 1, 2, 48, -1, i64::MIN])
            } else {
                dense
            };
            axes.insert(0, (size, stride));
            dense = stride.saturating_mul(size);
        }
        let base = pick(rng, &[0, 0, 8, 64, 2048, 4096, 6144]);
        let view = View::new(Space::Ub, element, base).with_axes(&axes);
        let view = view.shifted(pick(rng, &[0, 0, 0, 1]));
        let inside = |bytes: std::ops::Range<i64>| bytes.start >= 0 && bytes.end <= UB_BYTES as i64;
        if view.is_empty() || (view.len() <= 4096 && view.extent().is_some_and(inside)) {
            return view;
        }
    }
}

fn random_call(rng: &mut TestRng, &(symbol, views, scalars): &Form) -> (String, Vec<Operand>) {
    let symbol = symbol.replace("Nd", pick(rng, &["1d", "2d", "3d"]));
    let rank = symbol::parse(&symbol).unwrap().rank;
    let sizes = [
        pick(rng, &[1, 2]),
        pick(rng, &[1, 3]),
        pick(rng, &[1, 5, 16, 37, 85, 168]),
    ];
    let view = |&element| Operand::View(random_view(rng, element, &sizes[3 - rank..]));
    let mut operands: Vec<_> = views.iter().map(view).collect();
    let scalar = |_| Operand::Scalar(I64, pick(rng, &[0, 0, 0, 1, 4, 5, -7, i64::MAX]));
    operands.extend((0..scalars).map(scalar));
    (symbol, operands)
}

/// Random bytes, of which no two or four make a NaN, whose payload is not defined.
fn random_bytes(rng: &mut TestRng) -> Vec<u8> {
    let mut bytes = vec![0; UB_BYTES];
    rng.fill_bytes(&mut bytes);
    bytes
        .iter_mut()
        .skip(1)
        .step_by(2)
        .for_each(|high| *high &= !0x08);
    bytes
}

#[test]
fn fast_paths_give_the_results_of_the_general_definition() {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let (mut quick, mut plain) = (Bench::default(), Bench::default());
    for form in FAST {
        let (mut served, before) = (0, random_bytes(&mut rng));
        for _ in 0..600 {
            let (symbol, operands) = random_call(&mut rng, form);
            let call = resolve(&symbol, &operands).unwrap();
            quick.put(0, &before);
            plain.put(0, &before);
            let taken = quick.with(&operands, |memory, operands| {
                fast::run(&call.with(operands), memory)
            });
            if taken.is_some() {
                served += 1;
                let outcome = plain.with(&operands, |memory, operands| {
                    general::run(&call.with(operands), memory)
                });
                assert_eq!(outcome, Ok(()), "{symbol} {operands:?}");
            }
            assert!(quick.ub() == plain.ub(), "{symbol} {operands:?}");
        }
        assert!(
            served >= 3,
            "only {served} calls of {} took the fast path",
            form.0
        );
    }
}

#[test]
fn any_layout_gives_a_result_or_a_fault_that_writes_nothing() {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let mut bench = Bench::default();
    for form in FAST.iter().chain(OTHERS) {
        let before = random_bytes(&mut rng);
        for _ in 0..300 {
            let (symbol, operands) = random_call(&mut rng, form);
            bench.put(0, &before);
            if bench.call(&symbol, &operands).is_err() {
                assert!(bench.ub() == before, "{symbol} {operands:?}");
            }
        }
    }
}
