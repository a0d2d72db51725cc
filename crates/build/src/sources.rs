//! Whether a bundle is what its source files would give. Content decides, never a file's time.

use std::fmt::Write;
use std::path::Path;

use ascend_aot_bundle::{Bundle, Source};
use sha2::{Digest, Sha256};

use crate::files;

/// The size of one Python file.
pub(crate) const SOURCE_BYTES: u64 = 16 << 20;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// `text` with LF line ends and no byte-order mark.
pub(crate) fn normalise(text: &[u8]) -> Vec<u8> {
    let mut bytes = text
        .strip_prefix(BYTE_ORDER_MARK)
        .unwrap_or(text)
        .iter()
        .copied()
        .peekable();
    let mut normal = Vec::with_capacity(text.len());
    while let Some(byte) = bytes.next() {
        if byte == b'\r' {
            bytes.next_if_eq(&b'\n');
            normal.push(b'\n');
        } else {
            normal.push(byte);
        }
    }
    normal
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .fold(String::new(), |mut hex, byte| {
            let _ = write!(hex, "{byte:02x}");
            hex
        })
}

pub(crate) fn describe(path: String, text: &[u8]) -> Source {
    Source {
        path,
        sha256: sha256(&normalise(text)),
    }
}

/// Whether the file under `root` still has the text that `source` describes.
pub(crate) fn is_unchanged(source: &Source, root: &Path) -> bool {
    let path = root.join(&source.path);
    path.is_file()
        && files::read_at_most(&path, SOURCE_BYTES)
            .is_ok_and(|text| sha256(&normalise(&text)) == source.sha256)
}

/// The first file that differs from what `bundle` was compiled from.
pub(crate) fn first_change<'a>(
    bundle: &'a Bundle,
    manifest: &'a Source,
    root: &Path,
) -> Option<&'a str> {
    match bundle.sources() {
        [first, python @ ..] if first.sha256 == manifest.sha256 => python
            .iter()
            .find(|source| !is_unchanged(source, root))
            .map(|source| source.path.as_str()),
        _ => Some(&manifest.path),
    }
}
