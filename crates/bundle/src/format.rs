//! The container: a header, a compressed index, and the blobs one after another.
//!
//! | Offset | Bytes | Field (integers are little-endian) |
//! |---|---|---|
//! | 0 | 8 | magic |
//! | 8 | 4 | format version |
//! | 12 | 4 | CRC-32 of everything after this field |
//! | 16 | 8 | size of the file |
//! | 24 | 4 | size of the index as stored |
//! | 28 | 4 | size of the index once decompressed |

use crate::blob::{compress, decompress};
use crate::error::{Error, within};
use crate::limits;

/// The version that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 2;

pub(crate) const HEADER_BYTES: usize = 32;
const MAGIC: &[u8] = b"ASCNDAOT";
const LFS_POINTER_START: &[u8] = b"version https://git-lfs";
const VERSION_AT: usize = 8;
const CHECKSUM_AT: usize = 12;
const FILE_SIZE_AT: usize = 16;
const PACKED_INDEX_SIZE_AT: usize = 24;
const INDEX_SIZE_AT: usize = 28;

/// Checks the header at the start of `bytes`, and returns the size that it gives the file.
pub(crate) fn stated_size(bytes: &[u8]) -> Result<u64, Error> {
    if bytes.starts_with(LFS_POINTER_START) {
        return Err(Error::LfsPointer);
    }
    if !bytes.starts_with(MAGIC) {
        return Err(Error::NotABundle);
    }
    // The version comes first: a later format may lay out everything after it differently.
    match u32::from_le_bytes(field(bytes, VERSION_AT)?) {
        0 => return Err(Error::Damaged("its format version is 0")),
        1..=FORMAT_VERSION => {}
        found => {
            return Err(Error::NewerVersion {
                found,
                supported: FORMAT_VERSION,
            });
        }
    }
    let size = u64::from_le_bytes(field(bytes, FILE_SIZE_AT)?);
    let index_size = u32::from_le_bytes(field(bytes, INDEX_SIZE_AT)?);
    check_sizes(size, index_size.into())?;
    Ok(size)
}

/// Checks a whole file, and returns its index and the offset of its first blob.
pub(crate) fn decode(bytes: &[u8]) -> Result<(Vec<u8>, usize), Error> {
    let (found, expected) = (bytes.len() as u64, stated_size(bytes)?);
    if found < expected {
        return Err(Error::CutOff { found, expected });
    }
    if found > expected {
        return Err(Error::Damaged("it is longer than its header says"));
    }
    if checksum(bytes) != field(bytes, CHECKSUM_AT)? {
        return Err(Error::Damaged("its checksum does not match"));
    }
    let packed_size = u32::from_le_bytes(field(bytes, PACKED_INDEX_SIZE_AT)?) as usize;
    let packed = bytes[HEADER_BYTES..]
        .get(..packed_size)
        .ok_or(Error::Damaged("the index lies outside the file"))?;
    let index = decompress(
        packed,
        u32::from_le_bytes(field(bytes, INDEX_SIZE_AT)?).into(),
    )?;
    Ok((index, HEADER_BYTES + packed_size))
}

pub(crate) fn encode(index: &[u8], blobs: &[&[u8]]) -> Result<Vec<u8>, Error> {
    let packed = compress(index);
    let size = HEADER_BYTES + packed.len() + blobs.iter().map(|blob| blob.len()).sum::<usize>();
    check_sizes(size as u64, index.len() as u64)?;

    let mut bytes = Vec::with_capacity(size);
    bytes.extend_from_slice(MAGIC);
    bytes.extend(FORMAT_VERSION.to_le_bytes());
    bytes.extend([0; 4]);
    bytes.extend((size as u64).to_le_bytes());
    bytes.extend((packed.len() as u32).to_le_bytes());
    bytes.extend((index.len() as u32).to_le_bytes());
    bytes.extend_from_slice(&packed);
    for blob in blobs {
        bytes.extend_from_slice(blob);
    }
    let checksum = checksum(&bytes);
    bytes[CHECKSUM_AT..FILE_SIZE_AT].copy_from_slice(&checksum);
    Ok(bytes)
}

fn check_sizes(file: u64, index: u64) -> Result<(), Error> {
    within("the size in bytes of the file", file, limits::FILE_BYTES)?;
    within("the size in bytes of the index", index, limits::INDEX_BYTES)
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc32fast::hash(&bytes[FILE_SIZE_AT..]).to_le_bytes()
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> Result<[u8; N], Error> {
    let field = bytes.get(at..).and_then(<[u8]>::first_chunk);
    field.copied().ok_or(Error::CutOff {
        found: bytes.len() as u64,
        expected: HEADER_BYTES as u64,
    })
}
