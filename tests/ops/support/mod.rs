//! Devices, data and assertions for the op tests.

/// Calls a generic function with each float type.
macro_rules! for_each_float {
    ($function:ident($($argument:expr),*)) => {{
        $function::<ascend_aot::f16>($($argument),*);
        $function::<ascend_aot::bf16>($($argument),*);
        $function::<f32>($($argument),*);
    }};
}

#[macro_use]
pub mod guarded;
pub mod cases;
pub mod reference;

use std::fmt::Debug;

use ascend_aot::testing::Expected;
use ascend_aot::{Device, Element, Float, Stream, Tensor};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

/// A stream of the device under test.
pub fn stream() -> Stream {
    Device::options()
        .check(true)
        .open()
        .unwrap()
        .stream()
        .unwrap()
}

/// Settings for the built-in emulator, whatever the device under test.
#[cfg(feature = "emulator")]
pub fn emulator() -> ascend_aot::DeviceOptions {
    Device::options().choice(ascend_aot::DeviceChoice::Emulator)
}

/// Checks `property` on the same `cases` values in every run, and shrinks a failure.
pub fn for_all<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value)) {
    let mut runner = TestRunner::new(ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(0x910b),
        failure_persistence: None,
        max_shrink_iters: 32,
        ..ProptestConfig::default()
    });
    let outcome = runner.run(&strategy, |value| {
        property(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// Each edge, and the sizes next to it.
pub fn around(edges: &[usize]) -> Vec<usize> {
    edges
        .iter()
        .flat_map(|&edge| [edge - 1, edge, edge + 1])
        .collect()
}

/// Seeded random words, by SplitMix64, which stays quick in an unoptimised build.
pub fn words(seed: u64) -> impl Iterator<Item = u64> {
    let mut state = seed << 32;
    std::iter::repeat_with(move || {
        state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    })
}

/// Seeded values within 2 of `centre`, which use every bit of their type.
pub fn random<T: Float>(seed: u64, len: usize, centre: f32) -> Vec<T> {
    let value = |word| T::from_f32(centre + word as i32 as f32 / (1 << 30) as f32);
    words(seed).take(len).map(value).collect()
}

pub fn floats<T: Float>(values: &[f32]) -> Vec<T> {
    values.iter().copied().map(T::from_f32).collect()
}

pub fn upload<T: Float>(stream: &Stream, values: &[f32], shape: &[usize]) -> Tensor<T> {
    stream.upload_slice(&floats(values), shape).unwrap()
}

#[track_caller]
pub fn assert_within<T: Float>(expected: &Expected, found: &[T], context: impl Debug) {
    let comparison = reference::compare(expected, found);
    assert!(
        comparison.passed(),
        "{} {context:?}: {comparison}",
        T::DTYPE
    );
}

/// For values that were worked out to six decimals.
#[track_caller]
pub fn assert_rounds_to<T: Float>(found: &[T], expected: &[f32]) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, &expected)) in found.iter().zip(expected).enumerate() {
        let error = (found.to_f32() - T::from_f32(expected).to_f32()).abs();
        assert!(error <= 2e-6, "element {at} is {found:?}, not {expected}");
    }
}

pub fn same_bits<T: Element>(left: &[T], right: &[T]) -> bool {
    bytemuck::cast_slice::<T, u8>(left) == bytemuck::cast_slice::<T, u8>(right)
}

#[cfg(feature = "emulator")]
#[track_caller]
pub fn assert_invalid<T: Debug>(result: ascend_aot::Result<T>, argument: &str) {
    match result {
        Err(ascend_aot::Error::InvalidArgument { name, .. }) if name == argument => {}
        other => panic!("expected an error about `{argument}`, got {other:?}"),
    }
}
