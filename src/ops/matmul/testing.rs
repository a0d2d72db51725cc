//! Matmul, described for the tools and tests.

use super::{BiasShape, Matmul};
use crate::testing::Kind::{Input, Output, Switch};
use crate::testing::{
    Case, Describe, Expected, Operands, Parameter, Request, Rng, Type, Values, dot,
};
use crate::{Cores, DType, Float, Queue, Result};

const HALVES: &[DType] = &[DType::F16, DType::Bf16];

pub(in crate::ops) struct Description;

impl Describe for Description {
    const NAME: &str = "matmul-bias";
    const ABOUT: &str = "out = x @ y + bias, accumulated in f32";
    const EXAMPLES: &[&str] = &[
        "--x a.npy --y b.npy --out c.npy",
        "--x x.npy --y model.safetensors:fc.weight --transpose-y --out y.safetensors",
    ];
    const PARAMETERS: &[Parameter] = &[
        Parameter::new("x", Input(Type::Float), "The input, [M, K]").strided(),
        Parameter::new("y", Input(Type::Float), "The weights, [K, N]").strided(),
        Parameter::new(
            "transpose-y",
            Switch,
            "The weights are stored [N, K], as in torch.nn.Linear",
        ),
        Parameter::new("bias", Input(Type::Float), "[N] or [M, N]")
            .optional()
            .strided(),
        Parameter::new(
            "f32-result",
            Switch,
            "The result is f32, whatever the inputs are",
        ),
        Parameter::new(
            "out",
            Output(Type::F32If("f32-result")),
            "The result, [M, N]",
        )
        .strided(),
    ];
    const HAS_BASELINE: bool = true;

    fn output_shape(request: &Request, _: &str) -> Result<Vec<usize>> {
        let n = request.matrix("y")?[usize::from(!request.has("transpose-y"))];
        Ok(vec![request.matrix("x")?[0], n])
    }

    fn launch<T: Float>(queue: &impl Queue, operands: &Operands) -> Result<()> {
        let mut op = Matmul::<T>::new()
            .transpose_y(operands.has("transpose-y"))
            .baseline(operands.is_baseline());
        if let Some(bias) = operands.optional_input("bias")? {
            op = op.bias(bias);
        }
        let (x, y) = (operands.input("x")?, operands.input("y")?);
        if operands.has("f32-result") {
            op.run_into_f32(queue, x, y, &mut operands.output("out")?)
        } else {
            op.run_into(queue, x, y, &mut *operands.output("out")?)
        }
    }

    fn reference(values: &Values) -> Result<Vec<(&'static str, Expected)>> {
        let ([m, n], [_, k]) = (values.axes("out")?, values.axes("x")?);
        let (x, y, bias) = (
            values.input("x")?,
            values.input("y")?,
            values.optional_input("bias"),
        );
        let (transposed, dtype) = (values.has("transpose-y"), values.dtype("out")?);
        let stored_at = |i| if transposed { i } else { i % k * n + i / k };
        let columns: Vec<f64> = (0..n * k).map(|i| y[stored_at(i)]).collect();
        // Roundings in a sum of unknown order add up like a random walk.
        let ulps = 2.0 + (k as f64).sqrt() / 2.0;

        let mut out = Expected::default();
        for position in 0..m * n {
            let bias = bias.map_or(0.0, |bias| bias[position % bias.len()]);
            let (sum, magnitude) = dot(
                &x[position / n * k..][..k],
                &columns[position % n * k..][..k],
            );
            out.push_rounded(dtype, sum + bias, ulps, magnitude + bias.abs());
        }
        Ok(vec![("out", out)])
    }

    fn samples(_: &mut Rng, _: Cores) -> Vec<Case> {
        let mut cases = vec![baselines_case()];
        for transposed in [false, true] {
            let shapes = [
                ([3, 430, 50], BiasShape::None),
                ([3, 19, 1100], BiasShape::Row),
                ([17, 430, 530], BiasShape::Row),
                ([1100, 70, 5], BiasShape::Row),
                ([131, 261, 3], BiasShape::None),
                ([131, 3, 700], BiasShape::Row),
                ([131, 133, 3], BiasShape::Full),
                ([19, 19, 270], BiasShape::Full),
            ];
            cases.extend(shapes.map(|(mnk, bias)| case(mnk, transposed, bias)));
            cases.extend([[3, 430, 50], [17, 19, 50], [131, 19, 270]].map(|mnk| {
                let case = case(mnk, transposed, BiasShape::Row);
                case.switch("f32-result", true).only(HALVES)
            }));
        }
        cases
    }

    fn benchmarks(_: &mut Rng) -> Vec<Case> {
        let mut cases = vec![baselines_case().only(&[DType::F16])];
        for (m, bias) in [
            (1, BiasShape::Row),
            (16, BiasShape::Row),
            (4096, BiasShape::None),
            (4096, BiasShape::Row),
        ] {
            cases.extend(
                [false, true]
                    .map(|transposed| case([m, 4096, 4096], transposed, bias).only(HALVES)),
            );
        }
        let decode = [
            [1, 1024, 4096],
            [16, 512, 4096],
            [1, 960, 576],
            [1, 576, 1536],
            [64, 4096, 4096],
            [256, 4096, 4096],
        ];
        cases.extend(decode.map(|mnk| case(mnk, true, BiasShape::None).only(HALVES)));
        cases
    }

    fn demo(_: &mut Rng) -> Option<Case> {
        Some(case([64, 96, 128], false, BiasShape::Row))
    }
}

/// The only call that the baseline can do.
fn baselines_case() -> Case {
    case([16; 3], false, BiasShape::Full)
}

fn case([m, n, k]: [usize; 3], transposed: bool, bias: BiasShape) -> Case {
    let (y, mark) = if transposed {
        ([n, k], "^T")
    } else {
        ([k, n], "")
    };
    let label = format!("[{m},{k}]x[{},{}]{mark}", y[0], y[1]);
    let case = Case::new()
        .uniform("x", &[m, k], -1.0..2.0)
        .uniform("y", &y, -1.0..2.0)
        .switch("transpose-y", transposed)
        .flops(2 * m * n * k);
    match bias {
        BiasShape::None => case.label(label),
        BiasShape::Row => case.random("bias", &[n]).label(format!("{label}+[{n}]")),
        BiasShape::Full => case
            .random("bias", &[m, n])
            .label(format!("{label}+[{m},{n}]")),
    }
}
