//! The start of a `.safetensors` file: the header's length in 8 bytes, then that much JSON.

use safetensors::tensor::Metadata;

use super::foreign;
use super::source::{Source, excerpt};
use crate::Result;

const LENGTH_BYTES: u64 = 8;

/// Room for over 100,000 tensors.
const MAX_HEADER_BYTES: u64 = 16 << 20;

/// Enough of a file's start to tell what it is.
const SNIFFED_BYTES: u64 = 512;

/// The table of a file's tensors, and the offset at which their data starts.
pub(super) fn read(source: &Source) -> Result<(Metadata, u64)> {
    let cut_off = || {
        source.error(format_args!(
            "the file is cut off (truncated) inside its header, after {} bytes; \
             copy or save it again",
            source.len
        ))
    };
    let start = source.read(0, source.len.min(SNIFFED_BYTES))?;
    let length = match start.split_first_chunk() {
        _ if start.is_empty() => return Err(source.error("the file is empty")),
        None | Some((_, [])) => return Err(cut_off()),
        Some((length, [first, ..])) => {
            // The format has no magic number, but its JSON always starts at the same place.
            let is_text = length.iter().all(|byte| (b'\t'..0x80).contains(byte));
            if (*first != b'{' || is_text)
                && let Some(description) = foreign::describe(&start)
            {
                return Err(source.error(description));
            }
            u64::from_le_bytes(*length)
        }
    };
    if length > MAX_HEADER_BYTES {
        return Err(source.error(format_args!(
            "the header claims {length} bytes, over the limit of {MAX_HEADER_BYTES}; \
             the file is damaged, or is not a .safetensors file"
        )));
    }
    let data = LENGTH_BYTES + length;
    if data > source.len {
        return Err(cut_off());
    }
    let metadata: Metadata =
        serde_json::from_slice(&source.read(LENGTH_BYTES, length)?).map_err(|error| {
            let cause = excerpt(&error.to_string());
            source.error(format_args!("the header is damaged: {cause}"))
        })?;
    let end = data.saturating_add(metadata.data_len() as u64);
    source.check_reaches(end)?;
    if source.len > end {
        return Err(source.error(format_args!(
            "the file is damaged: it is {} bytes longer than its header describes",
            source.len - end
        )));
    }
    Ok((metadata, data))
}
