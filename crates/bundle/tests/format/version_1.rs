//! `version-1.bundle` stands for the bundles that users have committed. NEVER regenerate it: if
//! a change breaks this test, the change must keep reading version 1.

use ascend_aot_bundle::{Access, ArgumentKind, Bundle, CoreType, MixMode};

const BYTES: &[u8] = include_bytes!("version-1.bundle");

#[test]
fn a_version_1_bundle_still_reads() {
    assert_eq!((BYTES.len(), BYTES[8]), (11819, 1));
    let bundle = Bundle::from_bytes(BYTES).unwrap();
    assert_eq!(bundle.sources()[1].path, "scale.py");
    assert!(bundle.sources()[0].sha256.starts_with("3b01fd91"));

    let [half, single] = &bundle.kernel("scale").unwrap().variants[..] else {
        panic!("there should be two variants");
    };
    assert_eq!(
        half.selector(),
        "T=fp16,BLOCK=64,FLOOR=-inf,HALVE=true,MODE=plain"
    );
    assert_eq!(
        (single.symbol.as_str(), single.mix_mode),
        ("scale_1ed16b83", MixMode::Aiv)
    );
    let arguments: Vec<_> = half.arguments.iter().map(ToString::to_string).collect();
    assert_eq!(
        arguments,
        ["X: *fp16", "Y: *fp16", "factor: fp32", "n: i32"]
    );
    assert_eq!(half.arguments[1].kind, ArgumentKind::Pointer(Access::Write));
    assert_eq!(half.warnings[0].line, 10);
    assert!(half.linalg.unpack().unwrap().starts_with(b"#map"));

    let program = half.emulator_image().unwrap();
    assert_eq!(program.launch.core_type, CoreType::Vector);
    assert_eq!(program.memory.unwrap().ub_bytes, 672);
    assert!(
        program
            .code
            .unpack()
            .unwrap()
            .starts_with(b"\"builtin.module\"")
    );
    // This one came from the stand-in for hivmc, so no card could run it.
    let binary = single.npu_image("Ascend910_9382", "A3").unwrap();
    assert!(binary.code.unpack().unwrap().starts_with(b"\x7fELF"));
}
