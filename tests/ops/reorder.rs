//! Token reorder's results, which are exact.

use ascend_aot::ops::{IndexElement, Indices, Reorder};
use ascend_aot::{Float, Stream, f16};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::cases::{ReorderCase, check_reorder, check_reorder_on_device};
use crate::support::{around, floats, for_all, same_bits, stream, upload};

/// A transfer block and each tile's width, in elements of either size.
const COLUMN_EDGES: [usize; 7] = [8, 16, 128, 256, 512, 8192, 16_384];

/// The rows and the flag that `indices` give from `[[1, 2], [3, 4], [5, 6]]`.
fn gather<I: IndexElement>(stream: &Stream, indices: &[I]) -> (Vec<f16>, i32) {
    let x = upload(stream, &[1., 2., 3., 4., 5., 6.], &[3, 2]);
    let indices = stream.upload_slice(indices, &[indices.len()]).unwrap();
    let mut flag = stream.zeros(&[1]).unwrap();
    let out = Reorder::on_device(&indices)
        .flag(&mut flag)
        .run(stream, &x)
        .unwrap();
    (
        stream.download_vec(&out).unwrap(),
        stream.download_vec(&flag).unwrap()[0],
    )
}

#[test]
fn is_exact_on_both_sides_of_every_column_edge() {
    let stream = stream();
    for columns in around(&COLUMN_EDGES).into_iter().chain([1, 40_000]) {
        for_each_float!(check_reorder(
            &stream,
            &ReorderCase::new(3, 4, columns),
            false
        ));
    }
}

#[test]
fn is_exact_with_any_indices_and_strides() {
    let stream = stream();
    let index = prop_oneof![
        30 => 0..9_i64,
        4 => Just(-1),
        1 => select(vec![-2, 9, i32::MIN.into(), i32::MAX.into(), 1 << 32, i64::MIN, i64::MAX]),
    ];
    let columns = prop_oneof![select(around(&COLUMN_EDGES[..5])), 1..1500_usize];
    let gaps = [select(&[0, 1, 16][..]), select(&[0, 3, 32][..])];
    for_all(
        32,
        (prop::collection::vec(index, 0..100), columns, gaps),
        |(indices, columns, gaps)| {
            let case = ReorderCase {
                source_rows: 9,
                columns,
                indices,
                gaps,
            };
            for_each_float!(check_reorder_on_device(&stream, &case));
        },
    );
}

/// A program reuses its buffers, so a zero row must not show what an earlier batch left there.
#[test]
fn programs_take_several_batches_of_indices() {
    let stream = stream();
    let cores = stream.cores().vector as usize;
    for (share, columns) in [(63, 3), (64, 3), (65, 3), (193, 3), (513, 513)] {
        let mut case = ReorderCase::new(50, share * cores - 1, columns);
        case.indices
            .iter_mut()
            .step_by(7)
            .for_each(|index| *index = -1);
        *case.indices.last_mut().unwrap() = 50;
        check_reorder_on_device::<f16>(&stream, &case);
    }
}

#[test]
fn takes_more_rows_than_a_grid_has_programs() {
    check_reorder::<f16>(&stream(), &ReorderCase::new(70_000, 65_537, 2), false);
}

#[test]
fn keeps_nan_payloads_and_the_sign_of_zero() {
    fn check<T: Float>(stream: &Stream, rows: [&[T]; 2]) {
        for repeats in [1, 300] {
            let [first, second] = rows.map(|row| row.repeat(repeats));
            let x = stream
                .upload_slice(&[&first[..], &second].concat(), &[2, first.len()])
                .unwrap();
            let out = Reorder::new(&Indices::new(stream, &[1, 0], 2).unwrap())
                .run(stream, &x)
                .unwrap();
            assert!(same_bits(
                &stream.download_vec(&out).unwrap(),
                &[second, first].concat()
            ));
        }
    }
    let stream = stream();
    // Signalling and quiet NaNs of f16, then of bf16, then -0 and the smallest subnormal.
    let halves: [&[u16]; 2] = [&[0x7c01, 0xfe55, 0x7f81], &[0xffc5, 0x8000, 0x0001]];
    check::<f16>(&stream, halves.map(bytemuck::cast_slice));
    check::<ascend_aot::bf16>(&stream, halves.map(bytemuck::cast_slice));
    let singles: [&[u32]; 2] = [&[0x7f80_0001, 0xffc1_2345], &[0x8000_0000, 1]];
    check::<f32>(&stream, singles.map(bytemuck::cast_slice));
}

#[test]
fn minus_one_on_the_device_is_padding() {
    let stream = stream();
    let expected = (floats(&[5., 6., 0., 0., 1., 2., 5., 6.]), 0);
    assert_eq!(gather(&stream, &[2_i32, -1, 0, 2]), expected);
    assert_eq!(gather(&stream, &[2_i64, -1, 0, 2]), expected);
    assert_eq!(gather(&stream, &[2, u32::MAX, 0, 2]), expected);
}

#[test]
fn any_other_bad_index_on_the_device_gives_zeros_and_raises_the_flag() {
    let stream = stream();
    let expected = (floats(&[3., 4., 0., 0.]), 1);
    assert_eq!(gather(&stream, &[1_i32, 3]), expected);
    assert_eq!(gather(&stream, &[1_i32, -2]), expected);
    assert_eq!(gather(&stream, &[1_u32, 1 << 31]), expected);
    assert_eq!(gather(&stream, &[1_i64, 1 << 32]), expected);
    assert_eq!(gather(&stream, &[1_i64, u32::MAX.into()]), expected);

    for columns in [2, 1000] {
        let no_source = ReorderCase {
            source_rows: 0,
            columns,
            indices: vec![-1, 0],
            gaps: [0; 2],
        };
        check_reorder_on_device::<f16>(&stream, &no_source);
    }
}

#[test]
fn the_flag_is_optional_and_never_cleared() {
    let stream = stream();
    let x = upload::<f32>(&stream, &[7.], &[1, 1]);
    let [bad, good] = [5, 0].map(|index| stream.upload_slice(&[index], &[1]).unwrap());
    let out = Reorder::<i32>::on_device(&bad).run(&stream, &x).unwrap();
    assert_eq!(stream.download_vec(&out).unwrap(), [0.]);

    let mut flag = stream.zeros(&[1]).unwrap();
    for indices in [&bad, &bad, &good] {
        Reorder::on_device(indices)
            .flag(&mut flag)
            .run(&stream, &x)
            .unwrap();
        assert_eq!(stream.download_vec(&flag).unwrap(), [1]);
    }
}

/// Inserting a column into a tile is reported to damage its neighbours on a card. We insert rows.
#[test]
fn assembling_a_tile_leaves_the_neighbouring_rows_alone() {
    let stream = stream();
    let reversed: Vec<usize> = (0..33).rev().collect();
    for columns in [1, 3, 17, 32] {
        let row = |r: usize| (0..columns).map(move |c| (33 * r + c) as f32);
        let x = upload::<f16>(
            &stream,
            &(0..33).flat_map(row).collect::<Vec<_>>(),
            &[33, columns],
        );
        // Repeated, so that every program has a tile of many rows as well.
        for indices in [reversed.clone(), reversed.repeat(48)] {
            let out = Reorder::new(&Indices::new(&stream, &indices, 33).unwrap())
                .run(&stream, &x)
                .unwrap();
            let expected: Vec<f32> = indices.into_iter().flat_map(row).collect();
            assert!(
                same_bits(&stream.download_vec(&out).unwrap(), &floats(&expected)),
                "{columns}"
            );
        }
    }
}
