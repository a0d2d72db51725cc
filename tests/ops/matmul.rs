//! Matmul's results.

use ascend_aot::ops::{BiasShape, Matmul};
use ascend_aot::{Float, Stream, f16};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::cases::{MatmulCase, check_matmul};
use crate::support::{around, floats, for_all, stream, upload};

/// The cube's block, and each tile's extent, along M, N and K.
const EDGES: [&[usize]; 3] = [
    &[16, 32, 64, 128, 256],
    &[16, 128, 208, 256],
    &[8, 16, 32, 128, 256, 512],
];

fn check_every_edge<T: Float>() {
    let stream = stream();
    for (axis, edges) in EDGES.iter().enumerate() {
        for size in around(edges).into_iter().chain([1]) {
            // Few rows and many rows take different tiles.
            for mut mnk in [[3, 5, 7], [67, 2, 3]]
                .into_iter()
                .take(if axis == 0 { 1 } else { 2 })
            {
                mnk[axis] = size;
                MatmulCase::each_form(mnk).for_each(|case| check_matmul::<T>(&stream, case));
            }
        }
    }
}

#[test]
fn matches_the_reference_on_both_sides_of_every_edge_in_f16() {
    check_every_edge::<f16>();
}

#[test]
fn matches_the_reference_on_both_sides_of_every_edge_in_f32() {
    check_every_edge::<f32>();
}

#[test]
fn matches_the_reference_with_any_bias_layout_and_strides() {
    let stream = stream();
    let sizes = EDGES.map(|edges| prop_oneof![select(around(edges)), 1..40_usize]);
    let sizes = sizes.prop_filter("quick to check", |[m, n, k]| m * n * k < 3_000_000);
    let gaps = [(); 4].map(|()| select(&[0, 1, 16][..]));
    let cases = (sizes, select(&MatmulCase::BIASES[..]), any::<bool>(), gaps);
    for_all(48, cases, |(mnk, bias, transpose_y, gaps)| {
        let case = MatmulCase {
            gaps,
            ..MatmulCase::new(mnk, bias, transpose_y)
        };
        for_each_float!(check_matmul(&stream, case));
    });
}

/// Buffers and workspace slots take turns within a program, so each must survive being used again.
#[test]
fn programs_take_several_tiles() {
    let stream = stream();
    let tiles = 4 * stream.cores().cube as usize + 1;
    for mnk in [[1, 208 * tiles, 2], [128 * tiles, 3, 2]] {
        MatmulCase::each_form(mnk).for_each(|case| check_matmul::<f16>(&stream, case));
    }
}

#[test]
fn takes_more_rows_than_a_grid_has_programs_and_strides_past_16_bits() {
    let stream = stream();
    check_matmul::<f16>(
        &stream,
        MatmulCase::new([65_537, 2, 2], BiasShape::Row, true),
    );
    for case in MatmulCase::each_form([2, 3, 2]) {
        check_matmul::<f16>(
            &stream,
            MatmulCase {
                gaps: [65_536; 4],
                ..case
            },
        );
    }
}

#[test]
fn the_rank_of_the_bias_decides_how_it_is_added() {
    let stream = stream();
    let x = upload::<f16>(&stream, &[1., 2., 3., 4., 5., 6.], &[2, 3]);
    let y = upload(&stream, &[1., 0., 0., 1., 1., 1.], &[3, 2]);
    let transposed = upload(&stream, &[1., 0., 1., 0., 1., 1.], &[2, 3]);
    let full = upload(&stream, &[10., 20., 30., 40.], &[2, 2]);
    let row = upload(&stream, &[10., 20.], &[2]);

    for (op, y) in [
        (Matmul::new(), &y),
        (Matmul::new().transpose_y(true), &transposed),
    ] {
        let result = |op: Matmul<f16>| {
            stream
                .download_vec(&op.run(&stream, &x, y).unwrap())
                .unwrap()
        };
        assert_eq!(result(op.bias(&full)), floats(&[14., 25., 40., 51.]));
        assert_eq!(result(op.bias(&row)), floats(&[14., 25., 20., 31.]));
        assert_eq!(result(op), floats(&[4., 5., 10., 11.]));
    }
}

#[test]
fn with_no_depth_the_result_is_the_bias() {
    let stream = stream();
    let (x, y) = (
        upload::<f16>(&stream, &[], &[2, 0]),
        upload(&stream, &[], &[0, 2]),
    );
    let out = Matmul::new()
        .bias(&upload(&stream, &[1., 2.], &[2]))
        .run(&stream, &x, &y)
        .unwrap();
    assert_eq!(
        stream.download_vec(&out).unwrap(),
        floats(&[1., 2., 1., 2.])
    );

    for case in [[2, 3, 0], [129, 257, 0]]
        .into_iter()
        .flat_map(MatmulCase::each_form)
    {
        for_each_float!(check_matmul(&stream, case));
    }
}

#[test]
fn the_sum_is_rounded_once_and_may_pass_the_range_of_f16_on_the_way() {
    let stream = stream();
    // 90000 - 30000, and 2049 + 1, whose first term f16 would round to 2048.
    let x = upload::<f16>(&stream, &[300., 1.], &[1, 2]);
    let y = upload(&stream, &[300., 0., 0., 2048.], &[2, 2]);
    let y_odd = upload(&stream, &[0., 6., 0., 249.], &[2, 2]);
    for shape in [&[2][..], &[1, 2]] {
        let bias = upload(&stream, &[-30_000., 1.], shape);
        let result =
            |y| stream.download_vec(&Matmul::new().bias(&bias).run(&stream, &x, y).unwrap());
        assert_eq!(result(&y).unwrap()[0], f16::from_f32(60_000.));
        assert_eq!(result(&y_odd).unwrap()[1], f16::from_f32(2050.));
    }
}

/// The row bias goes through a dot, where a stray product with zero would give NaN.
#[test]
fn an_infinite_bias_reaches_only_its_own_elements() {
    fn check<T: Float>(stream: &Stream) {
        let masked = f32::NEG_INFINITY;
        let ones = upload::<T>(stream, &[1.; 4], &[2, 2]);
        let row = upload(stream, &[masked, 1.], &[2]);
        let full = upload(stream, &[masked, 1., 2., 3.], &[2, 2]);
        for (bias, expected) in [
            (row, [masked, 3., masked, 3.]),
            (full, [masked, 3., 4., 5.]),
        ] {
            let out = Matmul::new().bias(&bias).run(stream, &ones, &ones).unwrap();
            assert_eq!(stream.download_vec(&out).unwrap(), floats::<T>(&expected));
        }
    }
    let stream = stream();
    for_each_float!(check(&stream));
}

#[test]
fn a_product_is_added_to_a_residual_in_place() {
    use crate::support::{assert_within, floats, reference, upload};
    use ascend_aot::{bf16, ops::Matmul};

    let stream = stream();
    for [m, n, k] in [[1, 300, 70], [131, 133, 17]] {
        let values = |len: usize| {
            (0..len)
                .map(|at| (at % 23) as f32 / 7.0 - 1.0)
                .collect::<Vec<_>>()
        };
        let (x, y, before) = (values(m * k), values(n * k), values(m * n));
        let mut residual = upload::<bf16>(&stream, &before, &[m, n]);
        let op = Matmul::new().transpose_y(true);
        op.add_into(
            &stream,
            &upload(&stream, &x, &[m, k]),
            &upload(&stream, &y, &[n, k]),
            &mut residual,
        )
        .unwrap();
        let expected = reference::matmul::<bf16>(
            &floats(&x),
            &floats(&y),
            Some(&floats(&before)),
            [m, n, k],
            true,
        );
        assert_within(
            &expected,
            &stream.download_vec(&residual).unwrap(),
            [m, n, k],
        );
    }
}
