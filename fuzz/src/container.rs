//! A bundle without its checksum and compressed index, which no mutation would survive: the index,
//! a zero byte, and the blobs.

use miniz_oxide::{deflate, inflate};

const HEADER_BYTES: usize = 32;

/// The bundle file that holds an opened one.
pub fn seal(opened: &[u8]) -> Vec<u8> {
    let mut parts = opened.splitn(2, |&byte| byte == 0);
    let (index, blobs) = (
        parts.next().unwrap_or_default(),
        parts.next().unwrap_or_default(),
    );
    let packed = deflate::compress_to_vec(index, 0);
    let sizes = [packed.len(), index.len()].map(|size| (size as u32).to_le_bytes());
    let file_size = (HEADER_BYTES + packed.len() + blobs.len()) as u64;
    let checked = [
        &file_size.to_le_bytes(),
        sizes.as_flattened(),
        &packed,
        blobs,
    ]
    .concat();
    let checksum = crc32fast::hash(&checked).to_le_bytes();
    [&b"ASCNDAOT"[..], &1_u32.to_le_bytes(), &checksum, &checked].concat()
}

/// Opens a valid bundle file.
pub fn open(file: &[u8]) -> Vec<u8> {
    let packed_size = u32::from_le_bytes(file[24..28].try_into().expect("four bytes"));
    let (packed, blobs) = file[HEADER_BYTES..].split_at(packed_size as usize);
    let index = inflate::decompress_to_vec(packed).expect("a valid index");
    [&index[..], &[0], blobs].concat()
}
