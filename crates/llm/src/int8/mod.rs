//! Weights and activations in 8 bits, with a scale for each row.

mod matmul;
mod quantize;

pub use matmul::MatmulInt8;
pub use quantize::Quantize;

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/int8.rs"));
}

#[cfg(feature = "testing")]
pub(crate) const FAMILY: ascend_aot::testing::Family = ascend_aot::testing::Family {
    name: "int8",
    bundle: kernels::bundle,
    ops: &[quantize::testing::OP, matmul::testing::OP],
};
