//! NumPy's `.npy` format, versions 1 to 3.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::Path;

use ascend_aot::DType;
use ascend_aot::safetensors::StoredTensor;
use ascend_aot_bundle::Scalar;

use super::error::{Problem, excerpt};
use super::npy_header::Header;

pub const MAGIC: &[u8; 6] = b"\x93NUMPY";

/// NumPy writes about 120 bytes, and by default refuses over 10,000.
const MAX_HEADER_BYTES: u64 = 1 << 20;

/// NumPy's type codes, without the byte order.
const TYPE_CODES: [(Scalar, &str, DType); 12] = [
    (Scalar::I1, "b1", DType::U8),
    (Scalar::I8, "i1", DType::I8),
    (Scalar::I16, "i2", DType::I16),
    (Scalar::I32, "i4", DType::I32),
    (Scalar::I64, "i8", DType::I64),
    (Scalar::U8, "u1", DType::U8),
    (Scalar::U16, "u2", DType::U16),
    (Scalar::U32, "u4", DType::U32),
    (Scalar::U64, "u8", DType::U64),
    (Scalar::Fp16, "f2", DType::F16),
    (Scalar::Fp32, "f4", DType::F32),
    (Scalar::Fp64, "f8", DType::F64),
];

/// NumPy has no bf16. An `ml_dtypes.bfloat16` array is saved as opaque pairs of bytes.
const BF16_CODE: &str = "V2";

/// What a header says of a file's array.
#[derive(Debug)]
pub struct Array {
    pub tensor: StoredTensor,
    pub scalar: Scalar,
    pub fortran_order: bool,
    /// The file gives only the size of an element, and the type is inferred from that.
    pub type_inferred: bool,
}

/// Reads the header of a file that starts with [`MAGIC`], or with a part of it.
pub fn open(path: &Path, file_len: u64) -> Result<Array, Problem> {
    let mut file = &File::open(path)?;
    let text = read_text(file, file_len)?;
    let text = String::from_utf8_lossy(&text);
    let Header {
        descriptor,
        fortran_order,
        shape,
    } = Header::parse(&text)?;
    let code = descriptor.trim_start_matches(['<', '>', '|', '=']);
    let (scalar, dtype) = scalar_of(code)?;
    let offset = file.stream_position()?;
    let tensor = StoredTensor::raw(path, offset, dtype, &shape, descriptor.starts_with('>'))?;
    let end = offset + (shape.iter().product::<usize>() * dtype.size()) as u64;
    let mut next = [0; MAGIC.len()];
    if file.read_exact_at(&mut next, end).is_ok() && next == *MAGIC {
        return Err(Problem::SeveralArrays);
    }
    if file_len > end {
        return Err(Problem::TrailingBytes(file_len - end));
    }
    Ok(Array {
        tensor,
        scalar,
        fortran_order,
        type_inferred: code == BF16_CODE,
    })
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
    let (length, limit) = (u32::from_le_bytes(length).into(), MAX_HEADER_BYTES);
    if length > limit {
        return Err(Problem::HeaderTooLong { length, limit });
    }
    let mut text = vec![0; length as usize];
    file.read_exact(&mut text).map_err(cut_off)?;
    Ok(text)
}

fn scalar_of(code: &str) -> Result<(Scalar, DType), Problem> {
    if let Some(&(scalar, _, dtype)) = TYPE_CODES.iter().find(|(_, known, _)| *known == code) {
        return Ok((scalar, dtype));
    }
    let contents = match code.chars().next() {
        _ if code == BF16_CODE => return Ok((Scalar::Bf16, DType::Bf16)),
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
    let (_, code, _) = TYPE_CODES
        .iter()
        .find(|(known, ..)| *known == scalar)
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
