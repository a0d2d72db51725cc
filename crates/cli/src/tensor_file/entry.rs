//! What a header says of one tensor, and the checks that both formats share.

use std::io::Read;

use ascend_aot_bundle::Scalar;

use super::error::Problem;

/// NumPy's own limit.
pub const MAX_AXES: usize = 64;

/// Where a tensor's elements are in its file, and how they are stored.
#[derive(Debug)]
pub struct Entry {
    pub scalar: Scalar,
    pub shape: Vec<usize>,
    pub offset: u64,
    pub big_endian: bool,
    pub fortran_order: bool,
    /// The file gives only the size of an element, and the type is inferred from that.
    pub type_inferred: bool,
}

impl Entry {
    /// The size of the data, or the reason why no array can have this shape.
    pub fn byte_len(&self) -> Result<u64, Problem> {
        if self.shape.len() > MAX_AXES {
            return Err(Problem::TooManyAxes {
                axes: self.shape.len(),
                limit: MAX_AXES,
            });
        }
        // An empty axis does not excuse the others: strides are still made from them.
        let span = self
            .shape
            .iter()
            .try_fold(self.scalar.size(), |bytes, &axis| {
                bytes.checked_mul(axis.max(1))
            })
            .filter(|&bytes| isize::try_from(bytes).is_ok())
            .ok_or_else(|| Problem::ImpossibleShape(self.shape.clone()))?;
        Ok(if self.shape.contains(&0) {
            0
        } else {
            span as u64
        })
    }
}

/// Reads the `length` bytes of header text that start at `start`, the reader's position.
pub fn read_header_text(
    reader: &mut impl Read,
    start: u64,
    length: u64,
    limit: u64,
    file_len: u64,
) -> Result<Vec<u8>, Problem> {
    if length > limit {
        return Err(Problem::HeaderTooLong { length, limit });
    }
    if start + length > file_len {
        return Err(Problem::CutOffInHeader { found: file_len });
    }
    let mut text = vec![0; length as usize];
    reader.read_exact(&mut text)?;
    Ok(text)
}

/// Checks that the file ends where its header says that it does.
pub fn check_file_len(expected: u64, found: u64) -> Result<(), Problem> {
    match found.cmp(&expected) {
        std::cmp::Ordering::Less => Err(Problem::CutOff { expected, found }),
        std::cmp::Ordering::Equal => Ok(()),
        std::cmp::Ordering::Greater => Err(Problem::TrailingBytes(found - expected)),
    }
}
