//! Row indices: the types that a kernel reads, and lists that were validated on the host.

use std::fmt::Display;

use crate::extend::length;
use crate::{Element, Error, Result, Stream, Tensor};

/// A type of on-device index: `i32`, `i64`, or `u32`, whose maximum stands for -1.
pub trait IndexElement: Element {
    /// What the kernel reads it as. No row has a number that needs the sign bit.
    type Signed: Element;
}

impl IndexElement for i32 {
    type Signed = i32;
}

impl IndexElement for u32 {
    type Signed = i32;
}

impl IndexElement for i64 {
    type Signed = i64;
}

/// Row numbers in device memory, each known to be below [`source_rows`](Self::source_rows).
///
/// They cannot be changed, so they are checked once and serve any number of
/// [`Reorder`](super::Reorder) calls on the stream that made them.
///
/// ```
/// use ascend_aot::ops::Indices;
///
/// let stream = ascend_aot::Device::auto()?.stream()?;
/// assert_eq!(Indices::new(&stream, &[2, 0, 2, 1], 3)?.len(), 4);
/// assert!(Indices::new(&stream, &[2, 3], 3).is_err());
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Debug)]
pub struct Indices {
    pub(super) values: Tensor<i32>,
    source_rows: usize,
}

impl Indices {
    /// Checks integers of any type against `source_rows`, and uploads them.
    ///
    /// # Errors
    ///
    /// [`Error::IndexOutOfRange`] with the first that is negative or not below `source_rows`.
    /// Also if `source_rows` is past the op's limit, or the upload fails.
    pub fn new<I>(stream: &Stream, indices: &[I], source_rows: usize) -> Result<Self>
    where
        I: Copy + Display + TryInto<i64>,
    {
        let end = i64::from(length("source_rows", source_rows)?);
        let narrow = |(position, &index): (usize, &I)| match index.try_into() {
            Ok(value) if (0..end).contains(&value) => Ok(value as i32),
            Ok(value) => Err(Error::IndexOutOfRange {
                position,
                value,
                rows: source_rows,
            }),
            Err(_) => Err(Error::invalid(
                format_args!("indices[{position}]"),
                format_args!("below {end}"),
                index,
            )),
        };
        let values: Vec<i32> = indices
            .iter()
            .enumerate()
            .map(narrow)
            .collect::<Result<_>>()?;
        Ok(Self {
            values: stream.upload_slice(&values, &[values.len()])?,
            source_rows,
        })
    }

    /// The number of indices, which is that of the result's rows.
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The rows of the tensors that they can reorder.
    pub fn source_rows(&self) -> usize {
        self.source_rows
    }
}
