//! Bundles opened at run time, with kernels found by name.

use std::fs;

use ascend_aot::engine::Context;
use ascend_aot::{Arg, Bundle, DType, Error};

use crate::common::*;
use crate::idle_acl;

pub const SAMPLES: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/runtime/kernels/kernels.bundle"
);

#[test]
fn a_selection_must_pick_exactly_one_variant() {
    let bundle = Bundle::open(SAMPLES).unwrap();
    assert_eq!(bundle.kernels().count(), 9);
    assert_eq!(bundle.kernel("flip", "").unwrap().function(), "flip");
    let kernel = bundle.kernel("match", " loop = 0, Kernel=fp16 ").unwrap();
    let parameters: Vec<_> = kernel
        .parameters()
        .iter()
        .map(|p| (p.to_string(), p.is_written()))
        .collect();
    assert_eq!(
        parameters[..3],
        [
            ("ref: *fp16", false),
            ("self: *fp32", true),
            ("M: i32", false)
        ]
        .map(|(a, b)| (a.to_owned(), b))
    );

    assert_refused(
        bundle.kernel("softmax", ""),
        "no kernel \"softmax\"; choose among match, flip, count",
    );
    assert_refused(
        bundle.kernel("count", ""),
        "several variants of count, so `select` must",
    );
    assert_refused(
        bundle.kernel("count", "BLOCK=9"),
        "choose among count[BLOCK=8], count[BLOCK=64]",
    );
    assert_refused(
        bundle.kernel("count", "BLOCKS=8"),
        "no variant of count has \"BLOCKS=8\"",
    );
    assert_refused(
        bundle.kernel("count", "8"),
        "`select` must be a list such as",
    );
}

#[test]
fn arguments_are_checked_against_the_signature() {
    emulated(|emulator, stream| {
        let bundle = Bundle::from_bytes(&fs::read(SAMPLES).unwrap()).unwrap();
        let count = bundle.kernel("count", "BLOCK=64").unwrap();
        // SAFETY: the one launch that is accepted writes 2 elements, into 8 bytes.
        let launch = |args: &[Arg]| unsafe { count.launch(stream, 1, args) };
        let (mut y, mut bytes) = (
            stream.zeros::<i32>(&[2]).unwrap(),
            stream.zeros::<u8>(&[9]).unwrap(),
        );
        let two = || Arg::scalar(2);

        assert_refused(
            launch(&[two()]),
            "the 2 arguments of count(Y: *i32, n: i32), but is a list of 1",
        );
        assert_refused(
            launch(&[two(), two()]),
            "`Y` must be a writable tensor of i32, but is a scalar",
        );
        assert_refused(
            launch(&[Arg::input(&y), two()]),
            "but is a read-only tensor of i32",
        );
        assert_refused(
            launch(&[Arg::output(&mut bytes), two()]),
            "but is a writable tensor of u8",
        );
        assert_refused(
            launch(&[Arg::output(&mut y), Arg::scalar(2_i64)]),
            "`n` must be a scalar of type i32, but is a scalar of type i64",
        );
        let mut odd = bytes.slice_columns_mut(1..).unwrap();
        assert_refused(
            launch(&[Arg::output(&mut odd).with_dtype(DType::I32), two()]),
            "`Y` must be aligned to 4 bytes",
        );
        assert_eq!(emulator.usage().launches, 0);

        launch(&[Arg::output(&mut bytes).with_dtype(DType::I32), two()]).unwrap();
        assert_eq!(
            stream.download_vec(&bytes).unwrap(),
            [0, 0, 0, 0, 1, 0, 0, 0, 0]
        );
    });
}

#[test]
fn what_is_no_bundle_is_refused() {
    assert_refused(Bundle::open("no/such.bundle"), "no/such.bundle");
    assert_refused(Bundle::from_bytes(b"import triton"), "not a kernel bundle");
    assert_refused(
        Bundle::from_bytes(&fs::read(SAMPLES).unwrap()[..100]),
        "cut off",
    );
}

#[test]
fn on_a_card_a_bundle_without_binaries_gives_the_fix() {
    // SAFETY: no handle is passed in.
    let card = unsafe { Context::with_table(idle_acl::table(false)) }.unwrap();
    let kernel = Bundle::open(SAMPLES).unwrap().kernel("flip", "").unwrap();
    assert!(matches!(card.check(&kernel), Err(Error::NoBinary { .. })));
    assert_refused(
        card.prepare([kernel]),
        "flip has no NPU binary for Ascend910B4; source CANN's set_env.sh",
    );
}
