//! The textbook kernels against the reference. `pytorch` and `refusals` cover them too.

use ascend_aot::f16;
use ascend_aot::ops::{BiasShape, LayerNorm};

use crate::support::cases::{
    LayerNormCase, MatmulCase, ReorderCase, check_layer_norm, check_matmul, check_reorder,
};
use crate::support::reference;
use crate::support::{around, assert_within, random, stream};

#[test]
fn layer_norm_masks_partial_blocks() {
    let stream = stream();
    for columns in around(&[1024, 2048]).into_iter().chain([1, 100, 5000]) {
        let case = LayerNormCase {
            baseline: true,
            in_place: columns == 5000,
            ..LayerNormCase::new(3, columns)
        };
        for_each_float!(check_layer_norm(&stream, case));
    }
}

#[test]
fn layer_norm_is_given_the_operands_that_a_run_lacks() {
    let stream = stream();
    let values = random::<f32>(1, 60, 0.0);
    let x = stream.upload_slice(&values, &[2, 3, 10]).unwrap();
    let mut rstd = stream.empty(&[6]).unwrap();
    let y = LayerNorm::new()
        .baseline(true)
        .rstd(&mut rstd)
        .run(&stream, &x)
        .unwrap();

    let expected = reference::layer_norm(&values, 10, None, None, 1e-5);
    assert_eq!(y.shape(), x.shape());
    assert_within(&expected.y, &stream.download_vec(&y).unwrap(), "y");
    assert_within(&expected.rstd, &stream.download_vec(&rstd).unwrap(), "rstd");
}

#[test]
fn matmul_computes_its_one_shape() {
    let case = MatmulCase {
        baseline: true,
        ..MatmulCase::new([16; 3], BiasShape::Full, false)
    };
    check_matmul::<f16>(&stream(), case);
}

#[test]
fn reorder_takes_permutations_repeats_and_a_partial_last_block() {
    let stream = stream();
    for (columns, block) in [(128, 64), (1024, 8)] {
        for rows in around(&[block, 2 * block]).into_iter().chain([1]) {
            let repeats = ReorderCase::new(5, rows, columns);
            let rotated = (0..rows)
                .rev()
                .map(|row| ((row + 3) % rows) as i64)
                .collect();
            let permutation = ReorderCase {
                source_rows: rows,
                indices: rotated,
                ..repeats
            };
            for_each_float!(check_reorder(&stream, &repeats, true));
            for_each_float!(check_reorder(&stream, &permutation, true));
        }
    }
}
