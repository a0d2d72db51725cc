//! The int8 matmul, described for the tools and tests.

use ascend_aot::testing::Kind::*;
use ascend_aot::testing::{
    Case, Describe, Expected, Op, Operands, Parameter, Request, Rng, Type, Values,
};
use ascend_aot::{Cores, DType, Float, Queue, Result};

use ascend_aot::testing::dot;

use super::MatmulInt8;
use crate::testing::{BF16, F32, FLOATS, I8};

pub(crate) const OP: Op = Op::of::<Description>();

struct Description;

impl Describe for Description {
    const NAME: &str = "matmul-int8";
    const ABOUT: &str = "out = x @ y^T, summed in i32, times both scales, plus the bias";
    const EXAMPLES: &[&str] =
        &["--x q.npy --x-scales s.npy --y w.npy --y-scales ws.npy --dtype f16 --out y.npy"];
    const PARAMETERS: &[Parameter] = &[
        Parameter::new("x", Input(I8), "The input, [M, C] in i8").strided(),
        Parameter::new("x-scales", Input(F32), "[M]"),
        Parameter::new("y", Input(I8), "The weights, [N, C] in i8").strided(),
        Parameter::new("y-scales", Input(F32), "[N]"),
        Parameter::new("bias", Input(Type::Float), "[N]").optional(),
        Parameter::DTYPE,
        Parameter::new("out", Output(Type::Float), "The result, [M, N]").strided(),
    ];
    const FLOATS: &[DType] = FLOATS;

    fn output_shape(request: &Request, _: &str) -> Result<Vec<usize>> {
        let ([m, _], [n, _]) = (request.axes("x")?, request.axes("y")?);
        Ok(vec![m, n])
    }

    fn launch<T: Float>(queue: &impl Queue, operands: &Operands) -> Result<()> {
        let mut op = MatmulInt8::<T>::new(operands.input("x-scales")?, operands.input("y-scales")?);
        if let Some(bias) = operands.optional_input("bias")? {
            op = op.bias(bias);
        }
        op.run_into(
            queue,
            operands.input("x")?,
            operands.input("y")?,
            &mut *operands.output("out")?,
        )
    }

    fn reference(values: &Values) -> Result<Vec<(&'static str, Expected)>> {
        let ([_, depth], bias) = (values.axes("x")?, values.optional_input("bias"));
        let rows = |name| values.input(name).map(|matrix| matrix.chunks(depth.max(1)));
        let mut out = Expected::default();
        for (x, x_scale) in rows("x")?.zip(values.input("x-scales")?) {
            for (column, (y, y_scale)) in rows("y")?.zip(values.input("y-scales")?).enumerate() {
                let (product, bias) = (
                    dot(x, y).0 * x_scale * y_scale,
                    bias.map_or(0.0, |bias| bias[column]),
                );
                out.push_rounded(
                    values.float(),
                    product + bias,
                    3.0,
                    product.abs() + bias.abs(),
                );
            }
        }
        Ok(vec![("out", out)])
    }

    fn samples(_: &mut Rng, cores: Cores) -> Vec<Case> {
        let wide = 128 * cores.cube as usize + 5;
        let mut cases = [
            [1, 130, 513],
            [2, 127, 1024],
            [16, wide, 33],
            [17, 129, 1025],
            [128, 128, 1023],
            [17, wide, 5],
            [129, 3, 31],
            [0, 8, 8],
        ]
        .map(|mnk| case(mnk).random("bias", &[mnk[1]]))
        .to_vec();
        cases.push(case([3, 17, 1]));
        cases
    }

    fn benchmarks(_: &mut Rng) -> Vec<Case> {
        let shapes = [
            [1, 5120, 2048],
            [1, 2048, 4096],
            [16, 5120, 2048],
            [1024, 5120, 2048],
            [4096, 4096, 4096],
        ];
        shapes.map(|mnk| case(mnk).only(BF16)).into()
    }
}

fn case([m, n, k]: [usize; 3]) -> Case {
    Case::new()
        .random("x", &[m, k])
        .uniform("x-scales", &[m], 0.001..0.01)
        .random("y", &[n, k])
        .uniform("y-scales", &[n], 0.001..0.01)
        .flops(2 * m * n * k)
        .label(format_args!("[{m},{k}]x[{n},{k}]^T"))
}
