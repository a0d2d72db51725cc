use ascend_aot_bundle::{Access, ArgumentKind, Bundle, Scalar};

use crate::sample;

#[test]
fn a_file_reads_back_as_it_was_written() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, sample::bundle().to_bytes().unwrap()).unwrap();
    let bundle = Bundle::open(&file).unwrap();
    assert_eq!(bundle, sample::bundle());

    let last = &bundle.kernel("scale").unwrap().variants[1];
    assert_eq!(last.to_string(), "scale[T=fp32,BLOCK=1024,FLOOR=-inf]");
    assert_eq!(last.linalg.unpack().unwrap(), b"linalg for fp32");
    assert_eq!(
        last.emulator_image().unwrap().code.unpack().unwrap(),
        b"Emulator code for Ascend910B4"
    );
}

#[test]
fn a_chip_gets_its_own_binary_or_else_its_familys() {
    let variant = sample::variant(Scalar::Fp16);
    let soc = |soc, family| {
        variant
            .npu_image(soc, family)
            .map(|image| image.soc.as_str())
    };
    assert_eq!(soc("Ascend910B1", "A2"), Some("Ascend910B1"));
    assert_eq!(soc("Ascend910B3", "A2"), Some("Ascend910B4"));
    assert_eq!(soc("Ascend910_9382", "A3"), None);
}

#[test]
fn an_argument_counts_as_written_if_any_variant_writes_it() {
    let mut kernel = sample::kernel();
    for (variant, written) in [(0, true), (1, false)] {
        kernel.variants[variant].arguments[0].kind = ArgumentKind::Pointer(Access::Read);
        let found: Vec<_> = kernel
            .arguments()
            .map(|(argument, written)| (argument.name.as_str(), written))
            .collect();
        assert_eq!(found, [("X", written), ("n", false)]);
    }
}
