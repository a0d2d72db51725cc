//! SwiGLU, described for the tools and tests.

use ascend_aot::testing::Kind::*;
use ascend_aot::testing::{
    Case, Describe, Expected, Op, Operands, Parameter, Request, Rng, Type, Values,
};
use ascend_aot::{Cores, DType, Float, Queue, Result};

use super::SwiGlu;
use crate::testing::{BF16, FLOATS, LIVE_ROWS, UNTOUCHED, closely, flag, live_rows};

pub(crate) const OP: Op = Op::of::<Description>();

struct Description;

impl Describe for Description {
    const NAME: &str = "swiglu";
    const ABOUT: &str = "out = silu(x[:, :I]) * x[:, I:]";
    const EXAMPLES: &[&str] = &["--x gate_up.npy --out y.npy"];
    const PARAMETERS: &[Parameter] = &[
        Parameter::new(
            "x",
            Input(Type::Float),
            "The gate and then the rest, [T, 2I]",
        )
        .strided(),
        LIVE_ROWS,
        Parameter::new("out", Output(Type::Float), "The result, [T, I]").strided(),
        Parameter::FLAG,
    ];
    const FLOATS: &[DType] = FLOATS;

    fn output_shape(request: &Request, _: &str) -> Result<Vec<usize>> {
        let [rows, width] = request.axes("x")?;
        Ok(vec![rows, width / 2])
    }

    fn launch<T: Float>(queue: &impl Queue, operands: &Operands) -> Result<()> {
        let mut flag = operands.output("flag")?;
        let mut op = SwiGlu::new().flag(&mut flag);
        if let Some(live) = operands.optional_input("rows")? {
            op = op.live_rows(live);
        }
        op.run_into::<T>(queue, operands.input("x")?, &mut *operands.output("out")?)
    }

    fn reference(values: &Values) -> Result<Vec<(&'static str, Expected)>> {
        let (x, [rows, columns]) = (values.input("x")?, values.axes("out")?);
        let (live, is_bad) = live_rows(values, rows);
        let element = |at: usize| {
            let (row, column) = (at / columns, at % columns);
            let (gate, up) = (
                x[2 * row * columns + column],
                x[(2 * row + 1) * columns + column],
            );
            if row < live {
                closely(values.float(), gate / (1.0 + (-gate).exp()) * up)
            } else {
                UNTOUCHED
            }
        };
        Ok(vec![
            ("out", (0..rows * columns).map(element).collect()),
            flag(is_bad),
        ])
    }

    fn samples(rng: &mut Rng, _: Cores) -> Vec<Case> {
        let mut cases = [[1, 768], [7, 255], [9, 257], [45, 1025], [3, 4100], [0, 8]]
            .map(case)
            .to_vec();
        cases.extend(
            [rng.i32(1..19), -1, 20, -2].map(|live| case([19, 300]).values("rows", &[1], [live])),
        );
        cases.push(case([3, 40]).uniform("x", &[3, 80], -200.0..200.0));
        cases.push(case([67, 3]).narrow());
        cases
    }

    fn benchmarks(_: &mut Rng) -> Vec<Case> {
        [
            [8, 768],
            [1, 14336],
            [32768, 768],
            [4096, 1536],
            [4096, 14336],
        ]
        .map(|shape| case(shape).only(BF16))
        .into()
    }
}

fn case([rows, columns]: [usize; 2]) -> Case {
    Case::new().uniform("x", &[rows, 2 * columns], -4.0..4.0)
}
