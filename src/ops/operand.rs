//! The checks and conversions of tensor arguments that the ops share.

use super::plan::beyond_baseline;
use crate::{Error, Result, TensorRef};

/// The rows and columns of a tensor that must have two axes.
#[inline]
pub(super) fn matrix<T>(name: &str, tensor: &TensorRef<T>) -> Result<[usize; 2]> {
    <[usize; 2]>::try_from(tensor.shape()).map_err(|_| misshapen(name, "a matrix", tensor))
}

#[inline]
pub(super) fn check_shape<T>(name: &str, tensor: &TensorRef<T>, shape: &[usize]) -> Result<()> {
    if !tensor.shape().iter().eq(shape) {
        return Err(misshapen(name, format_args!("of shape {shape:?}"), tensor));
    }
    Ok(())
}

#[cold]
pub(super) fn misshapen<T>(
    name: &str,
    expected: impl std::fmt::Display,
    tensor: &TensorRef<T>,
) -> Error {
    Error::invalid(
        name,
        expected,
        format_args!("of shape {:?}", tensor.shape()),
    )
}

/// Refuses an output that shares memory with another operand. Absent operands overlap nothing.
#[inline]
pub(super) fn check_apart<T, U>(
    (name, output): (&str, &TensorRef<T>),
    (other_name, other): (&str, &TensorRef<U>),
) -> Result<()> {
    if output.overlaps(other) {
        let expected = format_args!("apart from `{other_name}` in memory");
        return Err(Error::invalid(name, expected, "overlapping it"));
    }
    Ok(())
}

pub(super) fn check_baseline_layout<T>(op: &str, tensors: &[(&str, &TensorRef<T>)]) -> Result<()> {
    match tensors.iter().find(|(_, tensor)| !tensor.is_contiguous()) {
        Some((name, _)) => Err(beyond_baseline(op, format_args!("a contiguous `{name}`"))),
        None => Ok(()),
    }
}

/// The row stride as the kernels take it. A tensor's span fits the address space, so this fits.
#[inline]
pub(super) fn stride<T>(tensor: &TensorRef<T>) -> i64 {
    tensor.row_stride() as i64
}
