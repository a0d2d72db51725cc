//! Whether a bundle is what its source files would give. Content decides, never a file's time.

use std::fmt::Write;
use std::path::Path;

use ascend_aot_bundle::{Bundle, Lookups, Source};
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

/// Whether `bundle` was compiled from the text that `manifest` describes.
pub(crate) fn is_from(bundle: &Bundle, manifest: &Source) -> bool {
    (bundle.sources().first()).is_some_and(|first| first.sha256 == manifest.sha256)
}

/// The first file that has changed or appeared since `bundle` was compiled.
pub(crate) fn first_change<'a>(
    bundle: &'a Bundle,
    manifest: &'a Source,
    root: &Path,
) -> Option<&'a str> {
    if !is_from(bundle, manifest) {
        return Some(&manifest.path);
    }
    let mut python = bundle.sources().iter().skip(1);
    let changed = python.find(|source| !is_unchanged(source, root));
    let mut absent = bundle.lookups().absent.iter();
    (changed.map(|source| &source.path))
        .or_else(|| absent.find(|path| root.join(path).exists()))
        .map(String::as_str)
}

/// What to say of a bundle that others will build from, if its sources read the environment.
pub(crate) fn variables_warning(bundle: &Bundle, path: &Path) -> Option<String> {
    let names = bundle.lookups().variables.iter().map(|name| match &**name {
        Lookups::EVERY_VARIABLE => "every variable",
        name => name,
    });
    let names = names.collect::<Vec<_>>().join(", ");
    (!names.is_empty()).then(|| {
        format!(
            "{} depends on the environment in which it is compiled ({names}), and does not go \
             stale when that changes; make each such value a constant in the manifest",
            path.display()
        )
    })
}
