//! What must hold of every shipped variant.

use std::collections::BTreeSet;

use ascend_aot::ops::{BiasShape, ReorderShape, Shape};
use ascend_aot::{Bundle, DType, Float, Stream, f16};

use crate::support::cases::{
    LayerNormCase, MatmulCase, ReorderCase, check_layer_norm, check_matmul, check_reorder,
    check_reorder_on_device,
};
use crate::support::stream;

/// Checks calls that reach every variant for `T`, and adds the variants that they planned.
fn run_every_variant<T: Float>(stream: &Stream, planned: &mut BTreeSet<String>) {
    let mut note = |shape: &dyn Shape| {
        planned.insert(
            shape
                .plan(stream.cores())
                .unwrap()
                .kernel
                .symbol()
                .to_owned(),
        );
    };

    let baseline = LayerNormCase {
        baseline: true,
        ..LayerNormCase::new(3, 1500)
    };
    let general =
        [100, 400, 1000, 2000, 3000, 5000, 9000].map(|columns| LayerNormCase::new(7, columns));
    let many_long_rows = LayerNormCase::new(4 * stream.cores().vector as usize + 1, 8193);
    for case in general.into_iter().chain([many_long_rows, baseline]) {
        check_layer_norm::<T>(stream, case);
        note(&case.shape::<T>());
    }

    let baseline = MatmulCase {
        baseline: true,
        ..MatmulCase::new([16; 3], BiasShape::Full, false)
    };
    let general = [[3, 20, 700], [130, 5, 700]]
        .into_iter()
        .flat_map(MatmulCase::each_form);
    for case in general.chain((T::DTYPE == DType::F16).then_some(baseline)) {
        check_matmul::<T>(stream, case);
        note(&case.shape::<T>());
    }

    for columns in [128, 1024] {
        let case = ReorderCase::new(9, 100, columns);
        check_reorder::<T>(stream, &case, true);
        note(&ReorderShape::<T>::new(9, 100, columns).baseline(true));
        check_reorder_on_device::<T>(stream, &case);
        note(&ReorderShape::<T, i32>::new(9, 100, columns));
        note(&ReorderShape::<T, i64>::new(9, 100, columns));
    }
}

#[test]
fn every_shipped_variant_is_reached_and_right() {
    let (stream, mut planned) = (stream(), BTreeSet::new());
    for_each_float!(run_every_variant(&stream, &mut planned));
    let shipped = Bundle::builtin()
        .unwrap()
        .kernels()
        .map(|kernel| kernel.symbol().to_owned());
    assert_eq!(planned, shipped.collect());
}

/// Narrow masked stores are reported to get lost now and then on a card.
#[test]
fn narrow_stores_always_arrive() {
    let stream = stream();
    for width in [1, 2, 3, 4, 8].repeat(20) {
        check_layer_norm::<f16>(&stream, LayerNormCase::new(width, width));
        check_reorder::<f16>(&stream, &ReorderCase::new(3, 5, width), false);
        for bias in [BiasShape::Row, BiasShape::Full] {
            check_matmul::<f16>(&stream, MatmulCase::new([3, width, 2], bias, false));
        }
    }
}
