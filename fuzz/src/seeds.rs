//! Each target's first inputs, made from the repository's bundles before libFuzzer reads its corpus.

use std::fs;
use std::path::Path;

use ascend_aot_bundle::{Blob, Bundle, Kernel};

use crate::container;

const FOLDER: &str = env!("CARGO_MANIFEST_DIR");
const BUNDLES: [&str; 2] = [
    "../kernels/kernels.bundle",
    "../tests/families/kernels/kernels.bundle",
];

/// Writes every emulator program, after `prefix`, to the corpus of `target`.
pub fn programs(target: &str, prefix: &[u8]) {
    for bundle in bundles() {
        for image in bundle
            .variants()
            .filter_map(|variant| variant.emulator_image())
        {
            write(
                target,
                &[prefix, &image.code.unpack().expect("a valid program")].concat(),
            );
        }
    }
}

/// Writes a small bundle for every kernel, both as a file and opened.
pub fn small_bundles(target: &str) {
    for bundle in bundles() {
        for kernel in bundle.kernels() {
            let small = Bundle::new(bundle.sources().to_vec(), vec![shrink(kernel)]);
            let file = small
                .and_then(|small| small.to_bytes())
                .expect("a valid bundle");
            let opened = container::open(&file);
            Bundle::from_bytes(container::seal(&opened)).expect("sealing undoes opening");
            write(target, &file);
            write(target, &opened);
        }
    }
}

/// Writes these to the corpus of `target`.
pub fn texts(target: &str, texts: &[&str]) {
    texts.iter().for_each(|text| write(target, text.as_bytes()));
}

fn bundles() -> [Bundle; BUNDLES.len()] {
    BUNDLES.map(|path| Bundle::open(Path::new(FOLDER).join(path)).expect("a committed bundle"))
}

/// Two variants with tiny blobs, so that mutations fall on the index.
fn shrink(kernel: &Kernel) -> Kernel {
    let mut kernel = kernel.clone();
    kernel.variants.truncate(2);
    for variant in &mut kernel.variants {
        variant.linalg = Blob::pack(b"linalg linalg linalg");
        variant
            .images
            .iter_mut()
            .for_each(|image| image.code = Blob::pack(b"code code code"));
    }
    kernel
}

fn write(target: &str, input: &[u8]) {
    let corpus = Path::new(FOLDER).join("corpus").join(target);
    let path = corpus.join(format!("seed-{:08x}", crc32fast::hash(input)));
    fs::create_dir_all(&corpus)
        .and_then(|()| fs::write(path, input))
        .expect("a writable corpus");
}
