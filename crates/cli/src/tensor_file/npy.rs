//! NumPy's `.npy` format, versions 1 to 3.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::FileExt;

use ascend_aot_bundle::Scalar;

use super::entry::{Entry, check_file_len, read_header_text};
use super::error::{Problem, excerpt};
use super::npy_header::Header;

pub const MAGIC: &[u8; 6] = b"\x93NUMPY";

/// NumPy writes about 120 bytes, and by default refuses over 10,000.
const MAX_HEADER_BYTES: u64 = 1 << 20;

/// NumPy's type codes, without the byte order.
const TYPE_CODES: [(Scalar, &str); 12] = [
    (Scalar::I1, "b1"),
    (Scalar::I8, "i1"),
    (Scalar::I16, "i2"),
    (Scalar::I32, "i4"),
    (Scalar::I64, "i8"),
    (Scalar::U8, "u1"),
    (Scalar::U16, "u2"),
    (Scalar::U32, "u4"),
    (Scalar::U64, "u8"),
    (Scalar::Fp16, "f2"),
    (Scalar::Fp32, "f4"),
    (Scalar::Fp64, "f8"),
];

/// NumPy has no bf16. An `ml_dtypes.bfloat16` array is saved as opaque pairs of bytes.
const BF16_CODE: &str = "V2";

/// Reads the header of a file that starts with [`MAGIC`], or with a part of it.
pub fn read_entry(mut file: &File, file_len: u64) -> Result<Entry, Problem> {
    let text = read_text(file, file_len)?;
    let text = String::from_utf8_lossy(&text);
    let Header {
        descriptor,
        fortran_order,
        shape,
    } = Header::parse(&text)?;
    let code = descriptor.trim_start_matches(['<', '>', '|', '=']);
    let entry = Entry {
        scalar: scalar_of(code)?,
        shape,
        offset: file.stream_position()?,
        big_endian: descriptor.starts_with('>'),
        fortran_order,
        type_inferred: code == BF16_CODE,
    };
    let end = entry.offset + entry.byte_len()?;
    let mut next = [0; MAGIC.len()];
    if file.read_exact_at(&mut next, end).is_ok() && next == *MAGIC {
        return Err(Problem::SeveralArrays);
    }
    check_file_len(end, file_len)?;
    Ok(entry)
}

fn read_text(mut file: &File, file_len: u64) -> Result<Vec<u8>, Problem> {
    let cut_off = |_| Problem::CutOffInHeader { found: file_len };
    let mut start = [0; MAGIC.len() + 2];
    file.read_exact(&mut start).map_err(cut_off)?;
    let length_size = match start {
        [.., 1, 0] => 2,
        [.., 2 | 3, 0] => 4,
        [.., major, minor] => {
            return Err(Problem::Header(format!(
                "unknown .npy version {major}.{minor}"
            )));
        }
    };
    let mut length = [0; 4];
    file.read_exact(&mut length[..length_size])
        .map_err(cut_off)?;
    read_header_text(
        &mut file,
        (start.len() + length_size) as u64,
        u32::from_le_bytes(length).into(),
        MAX_HEADER_BYTES,
        file_len,
    )
}

fn scalar_of(code: &str) -> Result<Scalar, Problem> {
    if let Some(&(scalar, _)) = TYPE_CODES.iter().find(|(_, known)| *known == code) {
        return Ok(scalar);
    }
    let contents = match code.chars().next() {
        _ if code == BF16_CODE => return Ok(Scalar::Bf16),
        Some('O') => return Err(Problem::PickledObjects),
        _ if code == "f1" || code == "V1" => "8-bit floats or opaque bytes",
        Some('f') => "extended-precision numbers",
        Some('c') => "complex numbers",
        Some('M' | 'm') => "dates or durations",
        Some('U' | 'S') => "strings",
        _ => "an unknown type",
    };
    Err(Problem::UnsupportedType(format!(
        "{contents} (NumPy's {:?})",
        excerpt(code)
    )))
}

/// The header of a little-endian array in C order.
pub fn header_bytes(scalar: Scalar, shape: &[usize]) -> io::Result<Vec<u8>> {
    let (_, code) = TYPE_CODES
        .iter()
        .find(|(known, _)| *known == scalar)
        .ok_or_else(|| io::Error::other(format!(".npy has no {scalar}")))?;
    let order = if scalar.size() == 1 { '|' } else { '<' };
    let descriptor = &format!("{order}{code}");
    let text = Header {
        descriptor,
        fortran_order: false,
        shape: shape.to_vec(),
    }
    .text();
    // Spaces and a newline pad the whole to a multiple of 64 bytes.
    let before_text = MAGIC.len() + 4;
    let width = (before_text + text.len() + 1).next_multiple_of(64) - before_text - 1;
    let text = format!("{text:width$}\n");
    let length = u16::try_from(text.len()).map_err(io::Error::other)?;
    Ok([MAGIC, &[1, 0][..], &length.to_le_bytes(), text.as_bytes()].concat())
}
