//! Attention over a paged cache, and the rotary embedding that fills the cache.

mod cache;
mod paged;
mod rope_cache;

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/attention.rs"));
}

pub use paged::Attention;
pub use rope_cache::RopeCache;

#[cfg(feature = "testing")]
pub(crate) const FAMILY: ascend_aot::testing::Family = ascend_aot::testing::Family {
    name: "attention",
    bundle: kernels::bundle,
    ops: &[rope_cache::testing::OP, paged::testing::OP],
};
