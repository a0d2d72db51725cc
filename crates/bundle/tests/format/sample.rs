use std::collections::BTreeMap;

use ascend_aot_bundle::*;

pub fn image(kind: ImageKind, soc: &str, family: &str) -> Image {
    Image {
        kind,
        soc: soc.into(),
        family: family.into(),
        compiler: "1.2.0".into(),
        launch: Launch {
            core_type: CoreType::Vector,
            sync_address: true,
            workspace_bytes_per_block: 0,
            lock_slots: 0,
        },
        memory: None,
        code: Blob::pack(format!("{kind:?} code for {soc}").as_bytes()),
    }
}

pub fn variant(scalar: Scalar) -> Variant {
    Variant {
        function: "scale".into(),
        symbol: format!("scale_{scalar}"),
        types: BTreeMap::from([("T".into(), scalar)]),
        constants: BTreeMap::from([
            ("BLOCK".into(), Constant::Int(1024)),
            ("FLOOR".into(), Constant::Float(f64::NEG_INFINITY)),
        ]),
        options: Default::default(),
        arguments: vec![
            Argument {
                name: "X".into(),
                kind: ArgumentKind::Pointer(Access::ReadWrite),
                scalar,
                type_variable: Some("T".into()),
                is_flag: false,
            },
            Argument {
                name: "n".into(),
                kind: ArgumentKind::Value,
                scalar: Scalar::I32,
                type_variable: None,
                is_flag: false,
            },
        ],
        mix_mode: MixMode::Aiv,
        linalg: Blob::pack(format!("linalg for {scalar}").as_bytes()),
        images: vec![
            image(ImageKind::Emulator, "Ascend910B4", "A2"),
            image(ImageKind::Npu, "Ascend910B4", "A2"),
            image(ImageKind::Npu, "Ascend910B1", "A2"),
        ],
        warnings: Vec::new(),
    }
}

pub fn kernel() -> Kernel {
    Kernel {
        function: "scale".into(),
        source: "scale.py".into(),
        doc: "Scales X.".into(),
        variants: vec![variant(Scalar::Fp16), variant(Scalar::Fp32)],
    }
}

pub fn bundle() -> Bundle {
    let manifest = Source {
        path: "kernels.toml".into(),
        sha256: "0".repeat(64),
    };
    Bundle::new(vec![manifest], vec![kernel()]).unwrap()
}
