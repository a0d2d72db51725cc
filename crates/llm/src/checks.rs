//! Argument checks that several families make.
#![allow(
    dead_code,
    reason = "which are used depends on the families that are switched on"
)]

use ascend_aot::extend::misshapen;
use ascend_aot::{Error, Result, TensorRef};

/// Requires an optional flag or count to be one element.
#[inline]
pub(crate) fn check_single(name: &str, tensor: Option<&TensorRef<i32>>) -> Result<()> {
    match tensor {
        Some(tensor) if tensor.len() != 1 => Err(misshapen(name, "of one element", tensor)),
        _ => Ok(()),
    }
}

#[inline]
pub(crate) fn check_heads(name: &str, found: [usize; 3], expected: [usize; 3]) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    let (expected, found) = (
        format_args!("of shape {expected:?}"),
        format_args!("of shape {found:?}"),
    );
    Err(Error::invalid(name, expected, found))
}

#[inline]
pub(crate) fn check_eps(eps: f32) -> Result<()> {
    if !(0.0..f32::INFINITY).contains(&eps) {
        return Err(Error::invalid("eps", "finite and not negative", eps));
    }
    Ok(())
}
