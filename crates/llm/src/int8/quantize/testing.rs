//! Quantisation, described for the tools and tests.

use ascend_aot::testing::Kind::*;
use ascend_aot::testing::{
    Case, Describe, Expected, Op, Operands, Parameter, Request, Rng, Type, Values,
};
use ascend_aot::{Cores, DType, Float, Queue, Result};

use super::Quantize;
use crate::testing::{BF16, F32, FLOATS, I8, LIVE_ROWS, UNTOUCHED, flag, live_rows};

pub(crate) const OP: Op = Op::of::<Description>();

struct Description;

impl Describe for Description {
    const NAME: &str = "quantize";
    const ABOUT: &str =
        "scale = max|x| / 127 for each row, and out = x / scale, rounded to nearest even";
    const EXAMPLES: &[&str] = &["--x x.npy --out q.npy --scales scales.npy"];
    const PARAMETERS: &[Parameter] = &[
        Parameter::new("x", Input(Type::Float), "The input, [T, N]").strided(),
        LIVE_ROWS,
        Parameter::new("out", Output(I8), "The result, in i8").strided(),
        Parameter::new("scales", Output(F32), "[T], in f32"),
        Parameter::FLAG,
    ];
    const FLOATS: &[DType] = FLOATS;

    fn output_shape(request: &Request, name: &str) -> Result<Vec<usize>> {
        let [rows, columns] = request.axes("x")?;
        Ok(if name == "out" {
            vec![rows, columns]
        } else {
            vec![rows]
        })
    }

    fn launch<T: Float>(queue: &impl Queue, operands: &Operands) -> Result<()> {
        let mut flag = operands.output("flag")?;
        let mut op = Quantize::new().flag(&mut flag);
        if let Some(live) = operands.optional_input("rows")? {
            op = op.live_rows(live);
        }
        let (mut out, mut scales) = (operands.output("out")?, operands.output("scales")?);
        op.run_into::<T>(queue, operands.input("x")?, &mut out, &mut scales)
    }

    fn reference(values: &Values) -> Result<Vec<(&'static str, Expected)>> {
        let [rows, columns] = values.axes("x")?;
        let (live, is_bad) = live_rows(values, rows);
        let (mut out, mut scales) = (Vec::new(), Vec::new());
        for row in values.input("x")?.chunks(columns.max(1)).take(live) {
            let scale = row.iter().fold(0.0_f64, |peak, x| peak.max(x.abs())) / 127.0;
            scales.push((scale, scale * 3e-7));
            out.extend(row.iter().map(|x| {
                let exact = x / scale.max(f64::MIN_POSITIVE);
                // In f32, a quotient this near a tie can fall on either side.
                let is_near_a_tie = (exact.abs().fract() - 0.5).abs() < 1e-4;
                (exact.round_ties_even(), f64::from(is_near_a_tie))
            }));
        }
        out.resize(rows * columns, UNTOUCHED);
        scales.resize(rows, UNTOUCHED);
        Ok(vec![
            ("out", Expected::from_iter(out)),
            ("scales", Expected::from_iter(scales)),
            flag(is_bad),
        ])
    }

    fn samples(rng: &mut Rng, cores: Cores) -> Vec<Case> {
        let many = cores.vector as usize + 3;
        let mut cases = [
            [1, 2048],
            [many, 768],
            [many, 1024],
            [many, 1025],
            [3, 2049],
            [2, 4096],
            [2, 4097],
            [0, 8],
        ]
        .map(case)
        .to_vec();
        cases.extend(
            [rng.i32(1..many as i32), -1, 1000]
                .map(|live| case([many, 70]).values("rows", &[1], [live])),
        );
        cases.push(Case::new().values("x", &[2, 50], [0]));
        cases.push(case([67, 3]).narrow());
        cases
    }

    fn benchmarks(_: &mut Rng) -> Vec<Case> {
        [[1, 2048], [4096, 2048], [32768, 768], [4096, 4096]]
            .map(|shape| case(shape).only(BF16))
            .into()
    }
}

fn case(shape: [usize; 2]) -> Case {
    Case::new().random("x", &shape)
}
