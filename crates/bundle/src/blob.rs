//! Compressed bytes that are unpacked on demand.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use miniz_oxide::{deflate, inflate};
use serde::{Deserialize, Serialize};

use crate::error::{Error, within};
use crate::limits;

const COMPRESSION_LEVEL: u8 = 6;

/// A file's bytes, shared by all the blobs in it.
pub(crate) type Storage = Arc<Cow<'static, [u8]>>;

/// Compressed bytes: a program, a binary or IR text. Cloning one copies nothing.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Blob {
    packed_bytes: u64,
    bytes: u64,
    #[serde(skip)]
    storage: Storage,
    #[serde(skip)]
    range: Range<usize>,
}

impl Blob {
    /// Compresses `content`.
    pub fn pack(content: &[u8]) -> Self {
        let packed = compress(content);
        Self {
            packed_bytes: packed.len() as u64,
            bytes: content.len() as u64,
            range: 0..packed.len(),
            storage: Arc::new(Cow::Owned(packed)),
        }
    }

    /// The size of the content once unpacked.
    pub fn size(&self) -> u64 {
        self.bytes
    }

    /// Decompresses the content.
    ///
    /// # Errors
    ///
    /// If the data does not decompress to exactly [`size`](Self::size) bytes.
    pub fn unpack(&self) -> Result<Vec<u8>, Error> {
        self.check_size()?;
        decompress(self.packed(), self.bytes)
    }

    pub(crate) fn check_size(&self) -> Result<(), Error> {
        within(
            "the size in bytes of a program",
            self.bytes,
            limits::BLOB_BYTES,
        )
    }

    pub(crate) fn packed(&self) -> &[u8] {
        &self.storage[self.range.clone()]
    }

    /// Points a blob read from an index at its data, and returns where the next blob starts.
    pub(crate) fn attach(&mut self, storage: &Storage, start: usize) -> Result<usize, Error> {
        let end = usize::try_from(self.packed_bytes)
            .ok()
            .and_then(|length| start.checked_add(length))
            .filter(|&end| end <= storage.len())
            .ok_or(Error::Damaged("a program lies outside the file"))?;
        self.storage = Arc::clone(storage);
        self.range = start..end;
        Ok(end)
    }
}

/// Blobs are equal when their content is, however it was compressed.
impl PartialEq for Blob {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
            && (self.packed() == other.packed()
                || matches!((self.unpack(), other.unpack()), (Ok(a), Ok(b)) if a == b))
    }
}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Blob({} bytes)", self.bytes)
    }
}

pub(crate) fn compress(content: &[u8]) -> Vec<u8> {
    deflate::compress_to_vec(content, COMPRESSION_LEVEL)
}

/// Takes no more memory than `size`, which the caller has checked against its limit.
pub(crate) fn decompress(packed: &[u8], size: u64) -> Result<Vec<u8>, Error> {
    inflate::decompress_to_vec_with_limit(packed, size as usize)
        .ok()
        .filter(|content| content.len() as u64 == size)
        .ok_or(Error::Damaged(
            "compressed data does not unpack to its stated size",
        ))
}
