//! Combine, described for the tools and tests.

use ascend_aot::testing::Kind::*;
use ascend_aot::testing::{
    Case, Describe, Expected, Op, Operands, Parameter, Request, Rng, Type, Values,
};
use ascend_aot::{Cores, DType, Float, Queue, Result};

use super::MoeCombine;
use crate::testing::{BF16, F32, FLOATS, I32, closely, flag};

pub(crate) const OP: Op = Op::of::<Description>();

struct Description;

impl Describe for Description {
    const NAME: &str = "moe-combine";
    const ABOUT: &str =
        "out[t] = residual[t] + the sum over k of weights[t, k] * x[positions[t, k]]";
    const EXAMPLES: &[&str] = &["--x rows.npy --positions p.npy --weights w.npy --out y.npy"];
    const PARAMETERS: &[Parameter] = &[
        Parameter::new("x", Input(Type::Float), "The experts' rows, [R, H]").strided(),
        Parameter::new("positions", Input(I32), "[T, K], where -1 adds nothing"),
        Parameter::new("weights", Input(F32), "[T, K]"),
        Parameter::new("residual", Input(Type::Float), "[T, H]")
            .optional()
            .strided(),
        Parameter::new("out", Output(Type::Float), "The result, [T, H]").strided(),
        Parameter::FLAG,
    ];
    const FLOATS: &[DType] = FLOATS;

    fn output_shape(request: &Request, _: &str) -> Result<Vec<usize>> {
        let ([tokens, _], [_, hidden]) = (request.axes("positions")?, request.axes("x")?);
        Ok(vec![tokens, hidden])
    }

    fn launch<T: Float>(queue: &impl Queue, operands: &Operands) -> Result<()> {
        let mut flag = operands.output("flag")?;
        let mut op = MoeCombine::<T>::new().flag(&mut flag);
        if let Some(residual) = operands.optional_input("residual")? {
            op = op.residual(residual);
        }
        let (positions, weights) = (operands.input("positions")?, operands.input("weights")?);
        op.run_into(
            queue,
            operands.input("x")?,
            positions,
            weights,
            &mut *operands.output("out")?,
        )
    }

    fn reference(values: &Values) -> Result<Vec<(&'static str, Expected)>> {
        let ([rows, hidden], [tokens, top_k]) = (values.axes("x")?, values.axes("positions")?);
        let (x, positions, weights) = (
            values.input("x")?,
            values.input("positions")?,
            values.input("weights")?,
        );
        let residual = values.optional_input("residual");
        let element = |at: usize| {
            let pairs = (0..top_k).map(|choice| at / hidden * top_k + choice);
            let live = pairs.filter(|&pair| (0.0..rows as f64).contains(&positions[pair]));
            let sum: f64 = live
                .map(|pair| weights[pair] * x[positions[pair] as usize * hidden + at % hidden])
                .sum();
            closely(
                values.float(),
                sum + residual.map_or(0.0, |residual| residual[at]),
            )
        };
        let is_bad = !positions
            .iter()
            .all(|row| (-1.0..rows as f64).contains(row));
        Ok(vec![
            ("out", (0..tokens * hidden).map(element).collect()),
            flag(is_bad),
        ])
    }

    fn samples(rng: &mut Rng, cores: Cores) -> Vec<Case> {
        let many = cores.vector as usize + 1;
        let shapes = [
            [1, 8, 2048],
            [3, 9, 257],
            [many, 3, 300],
            [5, 1, 2049],
            [7, 3, 2048],
            [0, 2, 8],
        ];
        let mut cases = shapes.map(|shape| case(rng, shape)).to_vec();
        // Only row 1 is live, and neither the others nor their weights are numbers.
        let nan = f64::NAN;
        let dead = Case::new()
            .values("x", &[3, 2], [nan, nan, 1.0, 2.0, nan, nan])
            .values("weights", &[2, 2], [nan, 0.5, nan, nan]);
        cases.extend(
            [[-1, 1, -1, -1], [3, 1, -2, i32::MAX]]
                .map(|rows| dead.clone().values("positions", &[2, 2], rows)),
        );
        cases.push(case(rng, [67, 2, 3]).narrow());
        cases
    }

    fn benchmarks(rng: &mut Rng) -> Vec<Case> {
        [
            [1, 8, 2048],
            [16, 8, 2048],
            [4096, 8, 2048],
            [4096, 8, 1024],
        ]
        .map(|shape| case(rng, shape).only(BF16))
        .into()
    }
}

fn case(rng: &mut Rng, [tokens, top_k, hidden]: [usize; 3]) -> Case {
    let mut positions: Vec<i32> = (0..).take(tokens * top_k).collect();
    rng.shuffle(&mut positions);
    Case::new()
        .random("x", &[tokens * top_k, hidden])
        .values("positions", &[tokens, top_k], positions)
        .random("weights", &[tokens, top_k])
        .random("residual", &[tokens, hidden])
        .label(format_args!("[{tokens},{hidden}] K={top_k}"))
}
