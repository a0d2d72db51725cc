//! The header of the `.safetensors` format: its length in 8 bytes, then JSON.

use std::fs::File;
use std::io::{self, Read};

use ascend_aot_bundle::Scalar;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use super::entry::{Entry, check_file_len, read_header_text};
use super::error::{Problem, excerpt};

pub const LENGTH_BYTES: usize = 8;

/// Room for over 100,000 tensors.
const MAX_HEADER_BYTES: u64 = 16 << 20;

const DTYPES: [(Scalar, Dtype); 13] = [
    (Scalar::I1, Dtype::BOOL),
    (Scalar::I8, Dtype::I8),
    (Scalar::I16, Dtype::I16),
    (Scalar::I32, Dtype::I32),
    (Scalar::I64, Dtype::I64),
    (Scalar::U8, Dtype::U8),
    (Scalar::U16, Dtype::U16),
    (Scalar::U32, Dtype::U32),
    (Scalar::U64, Dtype::U64),
    (Scalar::Fp16, Dtype::F16),
    (Scalar::Bf16, Dtype::BF16),
    (Scalar::Fp32, Dtype::F32),
    (Scalar::Fp64, Dtype::F64),
];

/// The format has no magic number, but its JSON always starts at the same place.
pub fn starts_like_one(start: &[u8]) -> bool {
    let is_text = start
        .iter()
        .take(LENGTH_BYTES)
        .all(|byte| byte.is_ascii() && *byte >= b'\t');
    start.get(LENGTH_BYTES) == Some(&b'{') && !is_text
}

/// The table of a file's tensors. None of their data is read.
pub struct Contents {
    metadata: Metadata,
    data_offset: u64,
}

impl Contents {
    pub fn read(mut file: &File, file_len: u64) -> Result<Self, Problem> {
        let mut length = [0; LENGTH_BYTES];
        file.read_exact(&mut length)
            .map_err(|_| Problem::CutOffInHeader { found: file_len })?;
        let length = u64::from_le_bytes(length);
        let start = LENGTH_BYTES as u64;
        let text = read_header_text(&mut file, start, length, MAX_HEADER_BYTES, file_len)?;
        let metadata: Metadata = serde_json::from_slice(&text)
            .map_err(|error| Problem::Header(excerpt(&error.to_string())))?;
        let data_offset = start + length;
        check_file_len(
            data_offset.saturating_add(metadata.data_len() as u64),
            file_len,
        )?;
        Ok(Self {
            metadata,
            data_offset,
        })
    }

    /// The tensors' names, sorted.
    pub fn names(&self) -> Vec<String> {
        let mut names = self.metadata.offset_keys();
        names.sort_unstable();
        names
    }

    /// The tensor of that name, or the only one.
    pub fn entry(&self, name: Option<&str>) -> Result<Entry, Problem> {
        let mut names = self.names();
        let name = match (name, names.as_slice()) {
            (_, []) => return Err(Problem::NoTensors),
            (Some(name), _) => name.to_owned(),
            (None, [only]) => only.clone(),
            (None, _) => {
                return Err(Problem::SeveralTensors {
                    count: names.len(),
                    names: list(&names),
                });
            }
        };
        let Some(info) = self.metadata.info(&name) else {
            let comparable = |name: &str| excerpt(name).to_lowercase();
            let wanted = comparable(&name);
            names.sort_by_cached_key(|known| strsim::levenshtein(&comparable(known), &wanted));
            return Err(Problem::UnknownName {
                name,
                names: list(&names),
            });
        };
        let &(scalar, _) = DTYPES
            .iter()
            .find(|(_, dtype)| *dtype == info.dtype)
            .ok_or_else(|| Problem::UnsupportedType(info.dtype.to_string()))?;
        let entry = Entry {
            scalar,
            shape: info.shape.clone(),
            offset: self.data_offset + info.data_offsets.0 as u64,
            big_endian: false,
            fortran_order: false,
            type_inferred: false,
        };
        entry.byte_len()?;
        Ok(entry)
    }
}

/// The first few names, for a message.
pub fn list(names: &[String]) -> String {
    const SHOWN: usize = 8;
    let shown: Vec<_> = names
        .iter()
        .take(SHOWN)
        .map(|name| format!("{:?}", excerpt(name)))
        .collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// The header of a file in which these tensors' data follows in this order.
pub fn header_bytes<'a>(
    tensors: impl Iterator<Item = (&'a str, Scalar, &'a [usize])>,
) -> io::Result<Vec<u8>> {
    let mut infos = Vec::new();
    let mut end = 0;
    for (name, scalar, shape) in tensors {
        let &(_, dtype) = DTYPES
            .iter()
            .find(|(known, _)| *known == scalar)
            .ok_or_else(|| io::Error::other(format!(".safetensors has no {scalar}")))?;
        let start = end;
        end += shape.iter().product::<usize>() * scalar.size();
        let info = TensorInfo {
            dtype,
            shape: shape.to_vec(),
            data_offsets: (start, end),
        };
        infos.push((name.to_owned(), info));
    }
    let mut text = serde_json::to_vec(&Metadata::new(None, infos).map_err(io::Error::other)?)?;
    // Readers that map the file expect aligned data.
    text.resize(text.len().next_multiple_of(8), b' ');
    Ok([&(text.len() as u64).to_le_bytes()[..], &text].concat())
}
