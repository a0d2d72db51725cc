//! Sampling, described for the tools and tests.

use ascend_aot::testing::Kind::*;
use ascend_aot::testing::{
    Case, Describe, Expected, Op, Operands, Parameter, Request, Rng, Type, Values,
};
use ascend_aot::{Cores, DType, Float, Queue, Result};

use ascend_aot::Error;

use super::Sample;
use crate::testing::{BF16, F32, FLOATS, I32};

pub(crate) const OP: Op = Op::of::<Description>();

struct Description;

impl Describe for Description {
    const NAME: &str = "sample";
    const ABOUT: &str = "Pick a token from each row of logits: the first largest, or a draw\n\nA draw applies top-k and then top-p, each keeping ties. It takes the first id whose cumulative probability passes --uniform.";
    const EXAMPLES: &[&str] = &[
        "--logits logits.npy --out ids.npy",
        "--logits logits.npy --temperature t.npy --top-p p.npy --uniform u.npy --out ids.npy",
    ];
    const PARAMETERS: &[Parameter] = &[
        Parameter::new("logits", Input(Type::Float), "[B, V]").strided(),
        Parameter::new(
            "temperature",
            Input(F32),
            "[B], where 0 takes the first largest",
        )
        .optional(),
        Parameter::new("top-k", Input(I32), "[B], where 0 is off").optional(),
        Parameter::new("top-p", Input(F32), "[B], where 1 is off").optional(),
        Parameter::new(
            "uniform",
            Input(F32),
            "[B], from 0 to 1. A temperature needs it",
        )
        .optional(),
        Parameter::new("out", Output(I32), "The ids, [B]"),
    ];
    const FLOATS: &[DType] = FLOATS;

    fn output_shape(request: &Request, _: &str) -> Result<Vec<usize>> {
        let [rows, _] = request.axes("logits")?;
        Ok(vec![rows])
    }

    fn launch<T: Float>(queue: &impl Queue, operands: &Operands) -> Result<()> {
        let mut op = Sample::new();
        if let Some(temperature) = operands.optional_input("temperature")? {
            let uniform = operands.optional_input("uniform")?;
            let missing = || Error::invalid("uniform", "given with a temperature", "missing");
            op = op.temperature(temperature, uniform.ok_or_else(missing)?);
        }
        if let Some(top_k) = operands.optional_input("top-k")? {
            op = op.top_k(top_k);
        }
        if let Some(top_p) = operands.optional_input("top-p")? {
            op = op.top_p(top_p);
        }
        op.run_into::<T>(
            queue,
            operands.input("logits")?,
            &mut operands.output("out")?,
        )
    }

    fn reference(values: &Values) -> Result<Vec<(&'static str, Expected)>> {
        let [_, vocabulary] = values.axes("logits")?;
        let pick = |(row, logits): (usize, &[f64])| {
            let setting = |name, off| values.optional_input(name).map_or(off, |each| each[row]);
            let logits: Vec<_> = logits.iter().map(|x| x.max(f64::NEG_INFINITY)).collect();
            let top = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let temperature = setting("temperature", 0.0);
            if temperature <= 0.0 || top.is_infinite() {
                return logits.iter().position(|&x| x == top).unwrap_or(0);
            }
            let weights: Vec<_> = logits
                .iter()
                .map(|x| ((x - top) / temperature).exp())
                .collect();
            let floor = lowest_kept(
                &weights,
                setting("top-k", 0.0) as usize,
                setting("top-p", 1.0),
            );
            let kept = weights
                .iter()
                .map(|&weight| if weight >= floor { weight } else { 0.0 });
            first_past(kept.clone(), setting("uniform", 0.0) * kept.sum::<f64>())
        };
        let ids = values
            .input("logits")?
            .chunks(vocabulary.max(1))
            .enumerate()
            .map(pick);
        Ok(vec![("out", Expected::exact(ids.map(|id| id as f64)))])
    }

    fn samples(_: &mut Rng, _: Cores) -> Vec<Case> {
        let mut cases = [[3, 1], [2, 4096], [2, 4097], [1, 20_000], [0, 9]]
            .map(greedy)
            .to_vec();
        cases.push(Case::new().values(
            "logits",
            &[3, 2],
            [f64::NAN, -5.0, f64::NAN, f64::NAN, 1.0, f64::INFINITY],
        ));
        cases.extend([65, 4095, 9000].map(|vocabulary| {
            drawn([6, vocabulary])
                .values("temperature", &[6], [0.0, 1.0, 0.7, 2.0, 1.0, 0.5])
                .values("top-k", &[6], [5, 0, 50, 0, 300, 1])
                .values("top-p", &[6], [0.5, 1.0, 1.0, 0.9, 0.8, 1.0])
        }));
        cases.push(drawn([43, 100]));
        cases
    }

    fn benchmarks(_: &mut Rng) -> Vec<Case> {
        let filtered = drawn([1, 151_936])
            .values("top-k", &[1], [50])
            .values("top-p", &[1], [0.9]);
        let cases = [
            greedy([1, 151_936]),
            greedy([16, 151_936]),
            drawn([1, 151_936]).label("[1,151936] drawn"),
            filtered.label("[1,151936] top-k, top-p"),
        ];
        cases.map(|case| case.only(BF16)).into()
    }
}

/// The least weight that top-k and then top-p keep.
fn lowest_kept(weights: &[f64], top_k: usize, top_p: f64) -> f64 {
    let mut sorted = weights.to_vec();
    sorted.sort_by(|left, right| right.total_cmp(left));
    let floor = top_k
        .checked_sub(1)
        .and_then(|last| sorted.get(last))
        .copied()
        .unwrap_or(0.0);
    if top_p >= 1.0 {
        return floor;
    }
    sorted.retain(|&weight| weight >= floor);
    let goal = top_p * sorted.iter().sum::<f64>();
    sorted[first_past(sorted.iter().copied(), goal.next_down())]
}

/// The first weight at which the running sum passes `target`, or else the last that is not 0.
fn first_past(weights: impl Iterator<Item = f64>, target: f64) -> usize {
    let (mut sum, mut last) = (0.0, 0);
    for (at, weight) in weights.enumerate().filter(|&(_, weight)| weight > 0.0) {
        (sum, last) = (sum + weight, at);
        if sum > target {
            break;
        }
    }
    last
}

fn greedy(shape: [usize; 2]) -> Case {
    Case::new().uniform("logits", &shape, -12.0..12.0)
}

fn drawn([rows, vocabulary]: [usize; 2]) -> Case {
    greedy([rows, vocabulary])
        .uniform("temperature", &[rows], 0.5..1.5)
        .uniform("uniform", &[rows], 0.0..1.0)
}
