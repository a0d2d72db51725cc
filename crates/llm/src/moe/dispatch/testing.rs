//! Dispatch, described for the tools and tests.

use std::ops::Range;

use ascend_aot::testing::Kind::*;
use ascend_aot::testing::{
    Case, Describe, Expected, Op, Operands, Parameter, Request, Rng, Values,
};
use ascend_aot::{Cores, DType, Float, Queue, Result};

use ascend_aot::Error;

use super::{MAX_EXPERTS, MoeDispatch};
use crate::moe::count_within;
use crate::testing::{BF16, I32, flag};

pub(crate) const OP: Op = Op::of::<Description>();

struct Description;

impl Describe for Description {
    const NAME: &str = "moe-dispatch";
    const ABOUT: &str = "Sort the (token, choice) pairs by expert, stably";
    const EXAMPLES: &[&str] =
        &["--experts e.npy --num-experts 128 --offsets o.npy --sources s.npy --positions p.npy"];
    const PARAMETERS: &[Parameter] = &[
        Parameter::new("experts", Input(I32), "[T, K], where -1 is padding"),
        Parameter::new("num-experts", Integer, "E"),
        Parameter::new("first-expert", Integer, "The first of this card's experts").optional(),
        Parameter::new(
            "local-experts",
            Integer,
            "L, the experts on this card [default: all from the first on]",
        )
        .optional(),
        Parameter::new(
            "offsets",
            Output(I32),
            "Where each local expert's rows start, [L + 1]",
        ),
        Parameter::new("sources", Output(I32), "Each row's token, or -1, [T * K]"),
        Parameter::new("positions", Output(I32), "Each pair's row, or -1, [T, K]"),
        Parameter::FLAG,
    ];
    /// It has no float operand, so one type is as good as all.
    const FLOATS: &[DType] = BF16;

    fn output_shape(request: &Request, name: &str) -> Result<Vec<usize>> {
        let [tokens, top_k] = request.axes("experts")?;
        Ok(match name {
            "offsets" => vec![local_experts(request)?.len() + 1],
            "sources" => vec![tokens * top_k],
            _ => vec![tokens, top_k],
        })
    }

    fn launch<T: Float>(queue: &impl Queue, operands: &Operands) -> Result<()> {
        let mut flag = operands.output("flag")?;
        let op = MoeDispatch::new(operands.integer("num-experts")?)
            .first_expert(local_experts(operands)?.start)
            .flag(&mut flag);
        let (mut offsets, mut sources) = (operands.output("offsets")?, operands.output("sources")?);
        op.run_into(
            queue,
            operands.input("experts")?,
            &mut offsets,
            &mut sources,
            &mut operands.output("positions")?,
        )
    }

    fn reference(values: &Values) -> Result<Vec<(&'static str, Expected)>> {
        let (experts, [_, top_k]) = (values.input("experts")?, values.axes("experts")?);
        let (mut offsets, mut sources, mut positions) =
            (vec![0.0], Vec::new(), vec![-1.0; experts.len()]);
        for expert in local_experts(values)? {
            for pair in (0..experts.len()).filter(|&pair| experts[pair] == expert as f64) {
                positions[pair] = sources.len() as f64;
                sources.push((pair / top_k) as f64);
            }
            offsets.push(sources.len() as f64);
        }
        sources.resize(experts.len(), -1.0);
        if experts.is_empty() {
            offsets.fill(Expected::UNTOUCHED);
        }
        let known = -1.0..values.integer("num-experts")? as f64;
        Ok(vec![
            ("offsets", Expected::exact(offsets)),
            ("sources", Expected::exact(sources)),
            ("positions", Expected::exact(positions)),
            flag(!experts.iter().all(|id| known.contains(id))),
        ])
    }

    fn samples(rng: &mut Rng, _: Cores) -> Vec<Case> {
        let shapes = [
            ([1, 8], 128),
            ([16, 8], 128),
            ([43, 3], 5),
            ([256, 8], 63),
            ([257, 8], 64),
            ([700, 3], 257),
            ([9, 1], 1024),
            ([0, 2], 4),
        ];
        let mut cases = shapes
            .map(|(shape, experts)| case(rng, shape, experts, -1..experts))
            .to_vec();
        for tokens in [5, 300] {
            cases.push(
                case(rng, [tokens, 8], 32, -1..32)
                    .option("first-expert", 8)
                    .option("local-experts", 7),
            );
            cases.push(case(rng, [tokens, 8], 6, -3..9));
            cases.push(case(rng, [tokens, 8], 6, 4..5));
        }
        cases.push(case(rng, [1, 3], 4, 0..4).values("experts", &[1, 3], [i32::MAX, 2, i32::MIN]));
        cases
    }

    fn benchmarks(rng: &mut Rng) -> Vec<Case> {
        [1, 16, 512, 4096]
            .map(|tokens| case(rng, [tokens, 8], 128, 0..128))
            .into()
    }
}

fn local_experts(request: &Request) -> Result<Range<usize>> {
    let all = count_within(
        "num-experts",
        request.integer("num-experts")?,
        1..=MAX_EXPERTS,
    )? as usize;
    let given = |name, or| {
        if request.has(name) {
            request.integer(name)
        } else {
            Ok::<_, Error>(or)
        }
    };
    let first = count_within("first-expert", given("first-expert", 0)?, 0..=all - 1)? as usize;
    let count = count_within(
        "local-experts",
        given("local-experts", all - first)?,
        1..=all - first,
    )?;
    Ok(first..first + count as usize)
}

fn case(rng: &mut Rng, shape: [usize; 2], experts: i32, ids: Range<i32>) -> Case {
    let picks = (0..shape[0] * shape[1]).map(|_| rng.i32(ids.clone()));
    Case::new()
        .values("experts", &shape, picks)
        .option("num-experts", experts)
}
