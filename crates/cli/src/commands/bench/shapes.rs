//! The work that `bench` times.

use ascend_aot::ops::BiasShape;

use crate::workload::{Case, FloatType, IndexSource, Op};

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    let mut add = |op: Op, types: &[FloatType]| {
        cases.extend(types.iter().map(|&float_type| op.in_type(float_type)))
    };

    for columns in [128, 768, 1000, 4096, 5120, 7168, 8192, 32769] {
        add(
            Op::LayerNorm {
                rows: 4096,
                columns,
            },
            &FloatType::ALL,
        );
    }
    // A reorder only moves bits, so bf16 would repeat f16.
    for columns in [128, 1000, 1024, 7168] {
        add(
            Op::Reorder {
                rows: 16384,
                columns,
                indices: IndexSource::Checked,
            },
            &[FloatType::F16, FloatType::F32],
        );
    }
    add(Op::SMALL_MATMUL, &[FloatType::F16]);
    for (m, bias) in [
        (1, BiasShape::Row),
        (16, BiasShape::Row),
        (4096, BiasShape::None),
        (4096, BiasShape::Row),
    ] {
        for transpose_y in [false, true] {
            add(
                Op::Matmul {
                    m,
                    n: 4096,
                    k: 4096,
                    transpose_y,
                    bias,
                },
                &[FloatType::F16, FloatType::Bf16],
            );
        }
    }
    cases
}
