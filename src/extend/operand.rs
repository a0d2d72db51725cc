//! The checks and conversions of an op's arguments.

use std::fmt::Display;

use crate::error::{Error, Result};
use crate::tensor::{Region, Span, TensorRef};

/// The longest axis. Kernels count in `i32`, and their loops step up to one tile past the end.
pub(crate) const MAX_LENGTH: usize = (1 << 31) - (1 << 16);

/// The lengths of a tensor's `N` axes.
///
/// # Errors
///
/// If it has another number of axes.
#[inline]
pub fn axes<const N: usize, T>(name: &str, tensor: &TensorRef<T>) -> Result<[usize; N]> {
    <[usize; N]>::try_from(tensor.shape()).map_err(|_| match N {
        1 => misshapen(name, "of one axis", tensor),
        2 => misshapen(name, "a matrix", tensor),
        _ => misshapen(name, format_args!("of {N} axes"), tensor),
    })
}

/// Requires a tensor to have this shape.
///
/// # Errors
///
/// If it has another.
#[inline]
pub fn check_shape<T>(name: &str, tensor: &TensorRef<T>, shape: &[usize]) -> Result<()> {
    if !tensor.shape().iter().eq(shape) {
        return Err(misshapen(name, format_args!("of shape {shape:?}"), tensor));
    }
    Ok(())
}

/// Requires a tensor to have no gaps between its rows.
///
/// # Errors
///
/// If it has.
#[inline]
pub fn check_contiguous<T>(name: &str, tensor: &TensorRef<T>) -> Result<()> {
    if !tensor.is_contiguous() {
        return Err(Error::invalid(name, "contiguous", "strided"));
    }
    Ok(())
}

/// The error that reads "`name` must be `expected`, but is of shape [2, 3]".
#[cold]
pub fn misshapen<T>(name: &str, expected: impl Display, tensor: &TensorRef<T>) -> Error {
    let found = format_args!("of shape {:?}", tensor.shape());
    Error::invalid(name, expected, found)
}

/// A length as kernels take it.
///
/// # Errors
///
/// If it is over 2^31 - 2^16, which leaves a loop room to step one tile past the end.
#[inline]
pub fn length(name: &str, value: usize) -> Result<i32> {
    length_within(name, value, MAX_LENGTH)
}

#[inline]
pub(crate) fn length_within(name: &str, value: usize, limit: usize) -> Result<i32> {
    if value > limit {
        return Err(Error::invalid(name, format_args!("at most {limit}"), value));
    }
    Ok(value as i32)
}

/// The row stride as kernels take it, in 64 bits so that offsets cannot wrap.
#[inline]
pub fn stride<T>(tensor: &TensorRef<T>) -> i64 {
    // A tensor's span fits the address space.
    tensor.row_stride() as i64
}

/// A tensor of any type under its argument's name, for [`check_apart`].
#[derive(Clone, Copy, Debug)]
pub struct Operand<'a> {
    name: &'a str,
    region: Option<&'a Region>,
}

impl<'a> Operand<'a> {
    /// An argument that every call has.
    #[inline]
    pub fn new<T>(name: &'a str, tensor: &'a TensorRef<T>) -> Self {
        Self::optional(name, Some(tensor))
    }

    /// An argument that overlaps nothing if it is absent.
    #[inline]
    pub fn optional<T>(name: &'a str, tensor: Option<&'a TensorRef<T>>) -> Self {
        let region = tensor.map(TensorRef::region);
        Self { name, region }
    }

    /// Lets an input be the very same elements as `output`, for an op that works in place.
    #[inline]
    #[must_use]
    pub fn or_same_as<T>(self, output: &TensorRef<T>) -> Self {
        let place = |r: &Region| (r.address, r.rows, r.columns, r.row_stride, r.element_size);
        let region = self
            .region
            .filter(|region| place(region) != place(output.region()));
        Self { region, ..self }
    }

    #[inline]
    fn span(self) -> Span {
        self.region.map_or(Span::default(), Region::span)
    }
}

/// Requires each output to share no memory with an input or another output. Borrowing ensures
/// that for a stream's tensors, but not for an engine's pointers.
///
/// # Errors
///
/// For the first pair that overlaps.
#[inline(always)]
pub fn check_apart<const OUTPUTS: usize, const INPUTS: usize>(
    outputs: [Operand<'_>; OUTPUTS],
    inputs: [Operand<'_>; INPUTS],
) -> Result<()> {
    // Spans settle most calls, with no branch for each pair.
    let (written, read) = (outputs.map(Operand::span), inputs.map(Operand::span));
    let mut near = false;
    for (position, &output) in written.iter().enumerate() {
        for &other in read.iter().chain(&written[..position]) {
            near |= output.meets(other);
        }
    }
    if near {
        return check_each_pair(&outputs, &inputs);
    }
    Ok(())
}

#[cold]
fn check_each_pair(outputs: &[Operand<'_>], inputs: &[Operand<'_>]) -> Result<()> {
    for (position, output) in outputs.iter().enumerate() {
        for other in inputs.iter().chain(&outputs[..position]) {
            if let (Some(a), Some(b)) = (output.region, other.region)
                && a.overlaps(b)
            {
                let expected = format_args!("apart from `{}` in memory", other.name);
                return Err(Error::invalid(output.name, expected, "overlapping it"));
            }
        }
    }
    Ok(())
}
