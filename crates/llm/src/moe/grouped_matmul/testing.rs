//! The grouped matmul, described for the tools and tests.

use ascend_aot::testing::Kind::*;
use ascend_aot::testing::{
    Case, Describe, Expected, Op, Operands, Parameter, Request, Rng, Type, Values,
};
use ascend_aot::{Cores, DType, Float, Queue, Result};

use ascend_aot::Error;
use ascend_aot::testing::dot;

use super::{GroupedMatmul, GroupedMatmulInt8};
use crate::testing::{BF16, F32, FLOATS, I32, flag};

pub(crate) const OP: Op = Op::of::<Description>();

struct Description;

impl Describe for Description {
    const NAME: &str = "grouped-matmul";
    const ABOUT: &str = "Rows offsets[e]..offsets[e + 1] of x times weights[e]^T\n\nWith x and weights in i8, the sums are in i32, and both scales apply.";
    const EXAMPLES: &[&str] =
        &["--x rows.npy --weights experts.safetensors:up --offsets o.npy --out y.npy"];
    const PARAMETERS: &[Parameter] = &[
        Parameter::new("x", Input(Type::FloatOrI8), "The rows, [R, C]").strided(),
        Parameter::new("weights", Input(Type::FloatOrI8), "[E, N, C]").strided(),
        Parameter::new("offsets", Input(I32), "[E + 1]"),
        Parameter::new(
            "sources",
            Input(I32),
            "[R]: the row of x that each row is. Not for i8",
        )
        .optional(),
        Parameter::new("x-scales", Input(F32), "[R], for i8").optional(),
        Parameter::new("weight-scales", Input(F32), "[E, N], for i8").optional(),
        Parameter::DTYPE,
        Parameter::new("out", Output(Type::Float), "The result, [R, N]").strided(),
        Parameter::FLAG,
    ];
    const FLOATS: &[DType] = FLOATS;

    fn output_shape(request: &Request, _: &str) -> Result<Vec<usize>> {
        let ([rows, _], [_, n, _]) = (request.axes("x")?, request.axes("weights")?);
        let [rows] = if request.has("sources") {
            request.axes("sources")?
        } else {
            [rows]
        };
        Ok(vec![rows, n])
    }

    fn launch<T: Float>(queue: &impl Queue, operands: &Operands) -> Result<()> {
        let (mut flag, mut out) = (
            operands.optional_output("flag")?,
            operands.output::<T>("out")?,
        );
        let (offsets, is_i8) = (
            operands.input("offsets")?,
            operands.dtype("x")? == DType::I8,
        );
        let unwanted: &[_] = if is_i8 {
            &["sources"]
        } else {
            &["x-scales", "weight-scales"]
        };
        if let Some(name) = unwanted.iter().find(|name| operands.has(name)) {
            let expected = format_args!("absent with `x` of type {}", operands.dtype("x")?);
            return Err(Error::invalid(name, expected, "given"));
        }
        if is_i8 {
            let op = flag
                .as_deref_mut()
                .into_iter()
                .fold(GroupedMatmulInt8::new(), GroupedMatmulInt8::flag);
            let (x_scales, weight_scales) = (
                operands.input("x-scales")?,
                operands.input("weight-scales")?,
            );
            let (x, weights) = (operands.input("x")?, operands.input("weights")?);
            return op.run_into(
                queue,
                x,
                x_scales,
                weights,
                weight_scales,
                offsets,
                &mut out,
            );
        }
        let mut op = flag
            .as_deref_mut()
            .into_iter()
            .fold(GroupedMatmul::new(), GroupedMatmul::flag);
        if let Some(sources) = operands.optional_input("sources")? {
            op = op.sources(sources);
        }
        op.run_into(
            queue,
            operands.input("x")?,
            operands.input("weights")?,
            offsets,
            &mut out,
        )
    }

    fn reference(values: &Values) -> Result<Vec<(&'static str, Expected)>> {
        let ([rows, n], [_, depth]) = (values.axes("out")?, values.axes("x")?);
        let (x, weights, offsets) = (
            values.input("x")?,
            values.input("weights")?,
            values.input("offsets")?,
        );
        let scale = |name, at: usize| values.optional_input(name).map_or(1.0, |scales| scales[at]);
        let sources = values.optional_input("sources");
        let ulps = 3.0 + (depth as f64).sqrt() / 2.0;
        let (mut out, mut done) = (Expected::default(), 0.0);
        for (expert, ends) in offsets.windows(2).enumerate() {
            if !(done <= ends[0] && ends[0] < ends[1] && ends[1] <= rows as f64) {
                continue;
            }
            skip_to(&mut out, ends[0] as usize * n);
            done = ends[1];
            for row in ends[0] as usize..ends[1] as usize {
                let x = &x[sources.map_or(row, |sources| sources[row] as usize) * depth..][..depth];
                for channel in expert * n..(expert + 1) * n {
                    let (sum, magnitude) = dot(x, &weights[channel * depth..][..depth]);
                    let scale = scale("x-scales", row) * scale("weight-scales", channel);
                    out.push_rounded(values.float(), sum * scale, ulps, magnitude * scale);
                }
            }
        }
        skip_to(&mut out, rows * n);
        let is_sound =
            offsets.is_sorted() && offsets.iter().all(|end| (0.0..=rows as f64).contains(end));
        Ok(vec![("out", out), flag(!is_sound)])
    }

    fn samples(rng: &mut Rng, _: Cores) -> Vec<Case> {
        let mut cases = Vec::new();
        for shape in [
            [8, 5, 257, 33],
            [140, 2, 17, 20],
            [9, 3, 20, 513],
            [300, 2, 3, 1],
            [0, 2, 8, 8],
        ] {
            let ragged = case(shape, offsets(rng, shape, shape[0].saturating_sub(1)));
            cases.extend([quantised(ragged.clone(), shape), ragged]);
        }
        // The unused expert and the dead row are not numbers.
        let (nan, shape) = (f64::NAN, [3, 3, 1, 1]);
        cases.push(
            case(shape, vec![0, 1, 1, 2])
                .values("x", &[3, 1], [1.0, 2.0, nan])
                .values("weights", &[3, 1, 1], [3.0, nan, 5.0]),
        );
        for bad in [[0, 2, 1, 3], [-5, 1, 2, 9], [0, i32::MAX, i32::MIN, 3]] {
            cases.extend([
                case(shape, bad.into()),
                quantised(case(shape, bad.into()), shape),
            ]);
        }
        for tokens in [1, 5] {
            let (shape, sources) = (
                [8, 12, 40, 50],
                (0..8).map(|_| rng.i32(0..tokens)).collect::<Vec<_>>(),
            );
            cases.push(
                case(shape, offsets(rng, shape, 8))
                    .random("x", &[tokens as usize, 50])
                    .values("sources", &[8], sources),
            );
        }
        cases
    }

    fn benchmarks(rng: &mut Rng) -> Vec<Case> {
        let mut cases = Vec::new();
        for tokens in [1, 16, 4096] {
            for [n, depth] in [[1536, 2048], [2048, 768]] {
                let shape = [8 * tokens, 128, n, depth];
                let mut counts = [0; 128];
                for _ in 0..tokens {
                    rng.choose_multiple(0..128, 8)
                        .into_iter()
                        .for_each(|expert: usize| counts[expert] += 1);
                }
                let used = counts.iter().filter(|&&count| count > 0).count();
                let ends = (0..=128)
                    .map(|expert| counts[..expert].iter().sum())
                    .collect();
                let label = format!("[{},{depth}]x[128,{n},{depth}]^T", shape[0]);
                let case = case(shape, ends)
                    .moves("weights", used * n * depth)
                    .flops(2 * shape[0] * n * depth)
                    .only(BF16)
                    .unflagged();
                cases.push(case.clone().label(&label));
                cases.push(
                    quantised(case, shape)
                        .moves("weight-scales", used * n)
                        .label(format!("{label} i8")),
                );
            }
        }
        cases
    }
}

fn skip_to(out: &mut Expected, len: usize) {
    out.values.resize(len, Expected::UNTOUCHED);
    out.tolerances.resize(len, 0.0);
}

/// Shares `live` rows among the experts at random.
fn offsets(rng: &mut Rng, [_, experts, ..]: [usize; 4], live: usize) -> Vec<i32> {
    let mut ends: Vec<_> = (1..experts).map(|_| rng.i32(0..=live as i32)).collect();
    ends.extend([0, live as i32]);
    ends.sort_unstable();
    ends
}

fn case([rows, experts, n, depth]: [usize; 4], offsets: Vec<i32>) -> Case {
    Case::new()
        .random("x", &[rows, depth])
        .random("weights", &[experts, n, depth])
        .values("offsets", &[experts + 1], offsets)
}

fn quantised(case: Case, [rows, experts, n, _]: [usize; 4]) -> Case {
    case.i8().uniform("x-scales", &[rows], 0.001..0.01).uniform(
        "weight-scales",
        &[experts, n],
        0.001..0.01,
    )
}
