//! `seed CORPUS BUNDLE...` writes each target's first inputs to `CORPUS/TARGET`.

use std::error::Error;
use std::fs;
use std::path::PathBuf;

use ascend_aot_bundle::{Blob, Bundle, Kernel};
use ascend_aot_fuzz::container;
use ascend_aot_fuzz::device::MOST_PARAMETERS;

fn main() -> Result<(), Box<dyn Error>> {
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let corpus = paths.next().ok_or("usage: seed CORPUS BUNDLE...")?;
    let write = |target: &str, bytes: &[u8]| {
        fs::create_dir_all(corpus.join(target))?;
        fs::write(
            corpus
                .join(target)
                .join(format!("seed-{:08x}", crc32fast::hash(bytes))),
            bytes,
        )
    };
    for path in paths {
        let bundle = Bundle::open(path)?;
        for image in bundle
            .variants()
            .filter_map(|variant| variant.emulator_image())
        {
            let text = image.code.unpack()?;
            write("program", &text)?;
            write("execute", &[&[0; MOST_PARAMETERS][..], &text].concat())?;
        }
        for kernel in bundle.kernels() {
            let file = Bundle::new(bundle.sources().to_vec(), vec![shrink(kernel)])?.to_bytes()?;
            assert!(Bundle::from_bytes(container::seal(&container::open(&file))).is_ok());
            write("bundle", &file)?;
            write("bundle", &container::open(&file))?;
        }
    }
    Ok(())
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
