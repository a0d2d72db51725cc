//! A mixture-of-experts layer: route, dispatch, grouped matmul and combine.

mod combine;
mod dispatch;
mod grouped_matmul;
mod route;

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/moe.rs"));
}

use std::ops::RangeInclusive;

use ascend_aot::{Error, Result};
pub use combine::MoeCombine;
pub use dispatch::MoeDispatch;
pub use grouped_matmul::{GroupedMatmul, GroupedMatmulInt8};
pub use route::{MoeRoute, Scoring};

/// A count as kernels take it, which must be in a small range.
#[inline]
fn count_within(name: &str, value: usize, range: RangeInclusive<usize>) -> Result<i32> {
    if !range.contains(&value) {
        let expected = format_args!("from {} to {}", range.start(), range.end());
        return Err(Error::invalid(name, expected, value));
    }
    Ok(value as i32)
}

#[cfg(feature = "testing")]
pub(crate) const FAMILY: ascend_aot::testing::Family = ascend_aot::testing::Family {
    name: "moe",
    bundle: kernels::bundle,
    ops: &[
        route::testing::OP,
        dispatch::testing::OP,
        grouped_matmul::testing::OP,
        combine::testing::OP,
    ],
};
