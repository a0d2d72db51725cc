//! What the command adds to the library's reader of `.safetensors`: choosing a tensor, and writing.

use std::io;
use std::path::Path;

use ascend_aot::safetensors::{Checkpoint, StoredTensor};
use ascend_aot_bundle::Scalar;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use super::error::{Problem, excerpt};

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

/// The tensor of that name, or the only one, and its type.
pub fn open(path: &Path, name: Option<&str>) -> Result<(StoredTensor, Scalar), Problem> {
    let checkpoint = Checkpoint::open(path)?;
    let names: Vec<_> = checkpoint.names().collect();
    let tensor = match (name, names.as_slice()) {
        (_, []) => return Err(Problem::NoTensors),
        (Some(name), _) | (None, &[name]) => checkpoint.tensor(name)?,
        (None, _) => {
            return Err(Problem::SeveralTensors {
                count: names.len(),
                names: list(&names),
            });
        }
    };
    let stored = tensor.stored_type();
    match DTYPES.iter().find(|(_, dtype)| dtype.to_string() == stored) {
        Some(&(scalar, _)) => Ok((tensor, scalar)),
        None => Err(Problem::UnsupportedType(stored)),
    }
}

/// The first few names, for a message.
pub fn list(names: &[&str]) -> String {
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
