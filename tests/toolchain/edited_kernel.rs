//! The emulator runs what was compiled, and has no matmul of its own.

use std::fs;
use std::path::Path;

use ascend_aot::{Arg, Bundle, Device, f16};
use ascend_aot_build::Compile;

const SHIPPED: &str = include_str!("../../kernels/matmul_baseline.py");
const MANIFEST: &str = r#"[[kernel]]
source = "matmul_baseline.py"
function = "matmul_baseline"
signature = { Out = "*fp16", X = "*fp16", Y = "*fp16", Bias = "*fp16" }
constants = [{ A = 16, B = 16, C = 16 }]
"#;

/// Builds `source` in `folder`, and runs it with X all 1, Y all 2 and the bias all 5.
fn build_and_run(folder: &Path, source: &str) -> Vec<f16> {
    fs::write(folder.join("matmul_baseline.py"), source).unwrap();
    fs::write(folder.join("kernels.toml"), MANIFEST).unwrap();
    let path = folder.join("out.bundle");
    Compile::new(folder.join("kernels.toml"))
        .socs("none")
        .write(&path)
        .unwrap();
    let kernel = Bundle::open(path)
        .unwrap()
        .kernel("matmul_baseline", "")
        .unwrap();

    let stream = Device::emulator().unwrap().stream().unwrap();
    let filled = |value| {
        stream
            .upload_slice(&[f16::from_f32(value); 256], &[16, 16])
            .unwrap()
    };
    let [mut out, x, y, bias] = [f32::NAN, 1.0, 2.0, 5.0].map(filled);
    let arguments = [
        Arg::output(&mut out),
        Arg::input(&x),
        Arg::input(&y),
        Arg::input(&bias),
    ];
    // SAFETY: one program touches one 16 x 16 tile of each tensor.
    unsafe { kernel.launch(&stream, 1, &arguments) }.unwrap();
    stream.download_vec(&out).unwrap()
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn dropping_the_bias_from_the_source_drops_it_from_the_result() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(
        build_and_run(folder.path(), SHIPPED),
        [f16::from_f32(37.0); 256]
    );

    let edited = SHIPPED.replace(" + bias", "");
    assert_eq!(
        build_and_run(folder.path(), &edited),
        [f16::from_f32(32.0); 256]
    );
}
