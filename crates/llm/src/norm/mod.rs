//! The ops between a decoder's matmuls: RMSNorm and SwiGLU.

mod rms_norm;
mod swiglu;

pub use rms_norm::RmsNorm;
pub use swiglu::SwiGlu;

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/norm.rs"));
}

#[cfg(feature = "testing")]
pub(crate) const FAMILY: ascend_aot::testing::Family = ascend_aot::testing::Family {
    name: "norm",
    bundle: kernels::bundle,
    ops: &[rms_norm::testing::OP, swiglu::testing::OP],
};
