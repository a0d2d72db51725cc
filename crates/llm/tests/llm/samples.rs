//! Every op's samples against its f64 reference: on a stream, replayed, and as an engine.

use std::thread;

use ascend_aot::testing::Family;
use ascend_aot_llm::FAMILIES;

use crate::support::device;

#[test]
fn every_op_is_right() {
    let ops = FAMILIES.iter().flat_map(|family| family.ops);
    let threads: Vec<_> = ops
        .map(|op| (op.name, thread::spawn(|| op.assert_right(&device()))))
        .collect();
    let failed = threads
        .into_iter()
        .filter_map(|(name, thread)| thread.join().is_err().then_some(name));
    assert_eq!(failed.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn every_variant_is_reached() {
    let unreached = Family::unreached(FAMILIES, &device()).unwrap();
    assert_eq!(
        unreached
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>(),
        [""; 0]
    );
}
