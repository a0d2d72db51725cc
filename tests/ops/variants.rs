//! What must hold of every shipped variant.

use ascend_aot::f16;
use ascend_aot::ops::BiasShape;
use ascend_aot::testing::{BUILTIN, Family};

use crate::support::cases::{
    LayerNormCase, MatmulCase, ReorderCase, check_layer_norm, check_matmul, check_reorder,
};
use crate::support::stream;

/// Checks calls that reach every variant for `T`, and adds the variants that they planned.
#[test]
fn every_shipped_variant_is_reached_and_right() {
    let stream = stream();
    let unreached = Family::unreached(&[BUILTIN], stream.device()).unwrap();
    assert!(unreached.is_empty(), "{unreached:?}");
    for op in BUILTIN.ops {
        op.assert_right(stream.device());
    }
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
