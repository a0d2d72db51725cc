//! LayerNorm's results.

use ascend_aot::ops::LayerNorm;
use ascend_aot::{Float, Stream, bf16, f16};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::cases::{LayerNormCase, check_layer_norm};
use crate::support::guarded::Guarded;
use crate::support::reference;
use crate::support::{
    around, assert_rounds_to, assert_within, floats, for_all, random, stream, upload,
};

/// A transfer block, a vector, each loop's width, and multiples of the slice and the chunk.
const COLUMN_EDGES: [usize; 31] = [
    8, 16, 64, 128, 256, 512, 576, 640, 704, 768, 832, 896, 960, 1024, 1280, 1536, 1792, 2048,
    2304, 2560, 3072, 3584, 4096, 4608, 5120, 5632, 6144, 6656, 7168, 8192, 12_288,
];

/// Enough rows that the op takes them in tiles, where it has one of this width.
fn rows_for_tiles(stream: &Stream, columns: usize) -> usize {
    (if columns <= 1024 { 4 } else { 3 }) * stream.cores().vector as usize + 1
}

/// `y`, `mean` and `rstd`, with no weight or bias.
fn normalise<T: Float>(
    stream: &Stream,
    x: &[f32],
    shape: [usize; 2],
) -> (Vec<T>, Vec<f32>, Vec<f32>) {
    let x = upload(stream, x, &shape);
    let mut y = Guarded::output(stream, shape, 0);
    let [mut mean, mut rstd] = [(); 2].map(|()| Guarded::output(stream, [shape[0], 1], 0));
    {
        borrow!(y = &mut y);
        borrow!(mean = &mut mean);
        borrow!(rstd = &mut rstd);
        LayerNorm::new()
            .mean(mean)
            .rstd(rstd)
            .run_into(stream, &x, y)
            .unwrap();
    }
    (y.read(stream), mean.read(stream), rstd.read(stream))
}

#[test]
fn matches_the_reference_on_both_sides_of_every_column_edge() {
    let stream = stream();
    for columns in around(&COLUMN_EDGES).into_iter().chain([1]) {
        for_each_float!(check_layer_norm(&stream, LayerNormCase::new(2, columns)));
        if columns <= 4096 {
            let case = LayerNormCase::new(rows_for_tiles(&stream, columns), columns);
            check_layer_norm::<f16>(&stream, case);
            if columns <= 2048 {
                check_layer_norm::<f32>(&stream, case);
            }
        }
    }
}

#[test]
fn matches_the_reference_with_any_operands_strides_and_eps() {
    let stream = stream();
    let shapes = prop_oneof![
        (select(around(&[64, 128])), 1..=129_usize),
        (
            select(around(&[8, 16, 32])),
            select(around(&[129, 512, 1023]))
        ),
        (1..=7_usize, select(around(&COLUMN_EDGES))),
        (1..=13_usize, 1..=10_000_usize),
    ];
    let options = (
        [select(&[0, 1, 16][..]), select(&[0, 3, 32][..])],
        any::<([bool; 4], bool)>(),
        select(&[0.0, -3.0, 100.0][..]),
        select(&[1e-12, 1e-5, 0.5][..]),
    );
    for_all(
        40,
        (shapes, options),
        |((rows, columns), (gaps, (operands, in_place), centre, eps))| {
            let case = LayerNormCase {
                gaps,
                operands,
                in_place,
                centre,
                eps,
                ..LayerNormCase::new(rows, columns)
            };
            for_each_float!(check_layer_norm(&stream, case));
        },
    );
}

/// Buffers take turns within a program, so each must survive being used again.
#[test]
fn programs_that_take_several_tiles_work_in_place() {
    let stream = stream();
    let cores = stream.cores().vector as usize;
    for (tile_rows, columns) in [
        (52, 5),
        (16, 129),
        (10, 513),
        (5, 1025),
        (3, 2049),
        (2, 3073),
        (2, 4097),
        (1, 8193),
        (3, 8193),
        (3, 12_289),
    ] {
        let case = LayerNormCase::new(2 * cores * tile_rows + 1, columns);
        check_layer_norm::<f16>(
            &stream,
            LayerNormCase {
                in_place: true,
                ..case
            },
        );
    }
}

#[test]
fn normalises_the_last_axis_of_any_rank() {
    let stream = stream();
    let values = random::<f32>(1, 48, 0.0);
    for shape in [&[48][..], &[2, 3, 8], &[2, 1, 2, 3, 4]] {
        let x = stream.upload_slice(&values, shape).unwrap();
        let y = LayerNorm::new().run(&stream, &x).unwrap();
        assert_eq!(y.shape(), shape);
        let expected = reference::layer_norm(&values, x.columns(), None, None, 1e-5);
        assert_within(&expected.y, &stream.download_vec(&y).unwrap(), shape);
    }
}

#[test]
fn takes_more_rows_than_a_grid_has_programs() {
    let stream = stream();
    for rows in [65_535, 65_536, 65_537, 123_408] {
        let seven_rows: Vec<f32> = (0..56).map(|i| (i / 8 + i % 2 * 2) as f32).collect();
        let x = &seven_rows.repeat(rows / 7 + 1)[..rows * 8];
        let (y, mean, _) = normalise::<f16>(&stream, x, [rows, 8]);
        assert!(
            y == floats::<f16>(&[-1.0, 1.0]).repeat(rows * 4),
            "{rows} rows"
        );
        assert!(
            mean.into_iter()
                .eq((0..rows).map(|row| (row % 7 + 1) as f32)),
            "{rows} rows"
        );
    }
}

#[test]
fn takes_rows_wider_than_on_chip_memory() {
    fn check<T: Float>(stream: &Stream) {
        let row = |low, high| [vec![low; 16_384], vec![high; 16_385]].concat().repeat(2);
        let (y, mean, rstd) = normalise::<T>(stream, &row(0.0, 2.0), [2, 32_769]);
        assert_rounds_to(&y, &row(-1.000_026, 0.999_964));
        assert_rounds_to(&mean, &[1.000_030_5; 2]);
        assert_rounds_to(&rstd, &[0.999_995; 2]);
    }
    let stream = stream();
    check::<f32>(&stream);
    check::<bf16>(&stream);
}

#[test]
fn a_large_mean_does_not_cancel_the_variance() {
    let stream = stream();
    let (y, mean, rstd) =
        normalise::<f32>(&stream, &[40_000.0, 40_001.0, 40_002.0, 40_003.0], [1, 4]);
    assert_rounds_to(&y, &[-1.341_635, -0.447_212, 0.447_212, 1.341_635]);
    assert_rounds_to(&mean, &[40_001.5]);
    assert_rounds_to(&rstd, &[0.894_424]);

    for columns in [100, 400, 1000, 2000, 4000, 8000, 20_000] {
        let rows = if columns <= 2000 {
            rows_for_tiles(&stream, columns)
        } else {
            2
        };
        check_layer_norm::<f32>(
            &stream,
            LayerNormCase {
                centre: 1e4,
                ..LayerNormCase::new(rows, columns)
            },
        );
    }
}

#[test]
fn sums_past_the_range_of_f16_do_not_overflow() {
    let stream = stream();
    for columns in [100, 1000, 8000, 9000] {
        let (y, mean, _) = normalise::<f16>(
            &stream,
            &[60_000.0, 20_000.0].repeat(columns / 2),
            [1, columns],
        );
        assert_rounds_to(&y, &[1.0, -1.0].repeat(columns / 2));
        assert_eq!(mean, [40_000.0]);
    }
}

#[test]
fn a_nan_or_an_infinity_spoils_only_its_own_row() {
    let stream = stream();
    for columns in [6, 1000, 5000, 9000] {
        let mut x = [0.0, 2.0].repeat(columns * 2);
        (x[columns + 1], x[2 * columns + 1]) = (f32::NAN, f32::INFINITY);
        let (y, ..) = normalise::<f32>(&stream, &x, [4, columns]);
        assert!(y[columns..3 * columns].iter().all(|y| y.is_nan()));
        for row in [0, 3] {
            assert_rounds_to(
                &y[row * columns..][..columns],
                &[-0.999_995, 0.999_995].repeat(columns / 2),
            );
        }
    }
}

#[test]
fn a_column_slice_gives_what_a_dense_copy_would() {
    let (stream, nan) = (stream(), f32::NAN);
    let storage = [
        1.0, 2.0, 3.0, 4.0, nan, nan, 10.0, 30.0, 20.0, 40.0, nan, nan,
    ];
    let storage = upload::<f32>(&stream, &storage, &[2, 6]);
    let y = LayerNorm::new()
        .run(&stream, &storage.slice_columns(..4).unwrap())
        .unwrap();
    let expected = [
        [-1.341_635, -0.447_212, 0.447_212, 1.341_635],
        [-1.341_641, 0.447_214, -0.447_214, 1.341_641],
    ];
    assert_rounds_to(&stream.download_vec(&y).unwrap(), expected.as_flattened());
}

/// Device tensors have no column stride, so an upload packs such an array.
#[test]
fn a_host_array_with_a_column_stride_works() {
    let stream = stream();
    let array = ndarray::array![[1.0_f32, 9.0, 2.0, 9.0, 3.0, 9.0, 4.0, 9.0]];
    let x = stream.upload(&array.slice(ndarray::s![.., ..;2])).unwrap();
    let y = LayerNorm::new().run(&stream, &x).unwrap();
    assert_rounds_to(
        &stream.download_vec(&y).unwrap(),
        &[-1.341_635, -0.447_212, 0.447_212, 1.341_635],
    );
}

/// A program may launch the built-in kernels itself, and pick any tile that holds its rows.
#[test]
fn every_tile_takes_rows_that_the_op_gives_to_a_narrower_one() {
    use ascend_aot::{Arg, Bundle, TensorView, TensorViewMut};

    let stream = stream();
    let x = stream
        .upload_slice(&[1.0, 3.0, 8.0, 4.0].map(f16::from_f32), &[2, 2])
        .unwrap();
    for columns in [128, 512, 1024, 2048, 4096] {
        let select = format!("T=fp16,COLS={columns}");
        let kernel = Bundle::builtin()
            .unwrap()
            .kernel("layer_norm_tiled", &select)
            .unwrap();
        let mut y = stream.zeros::<f16>(&[2, 2]).unwrap();
        let absent = TensorView::<f16>::absent();
        let (mut mean, mut rstd) = (
            TensorViewMut::<f32>::absent(),
            TensorViewMut::<f32>::absent(),
        );
        let mut args = vec![
            Arg::input(&x),
            Arg::output(&mut y),
            Arg::input(&absent),
            Arg::input(&absent),
        ];
        args.extend([Arg::output(&mut mean), Arg::output(&mut rstd)]);
        args.extend([2_i32; 3].map(Arg::scalar));
        args.extend([Arg::scalar(2_i64), Arg::scalar(2_i64), Arg::scalar(0_f32)]);
        args.extend([0_i32; 4].map(Arg::scalar));
        // SAFETY: one program takes both rows, and no optional operand is flagged.
        unsafe { kernel.launch(&stream, 1, &args) }.unwrap();
        drop(args);
        assert_eq!(
            stream.download_vec(&y).unwrap(),
            [-1.0, 1.0, 1.0, -1.0].map(f16::from_f32)
        );
    }
}
