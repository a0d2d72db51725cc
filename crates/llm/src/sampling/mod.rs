//! From logits to tokens.

mod sample;

pub use sample::Sample;

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/sampling.rs"));
}

#[cfg(feature = "testing")]
pub(crate) const FAMILY: ascend_aot::testing::Family = ascend_aot::testing::Family {
    name: "sampling",
    bundle: kernels::bundle,
    ops: &[sample::testing::OP],
};
