//! Routing, described for the tools and tests.

use ascend_aot::testing::Kind::*;
use ascend_aot::testing::{
    Case, Describe, Expected, Op, Operands, Parameter, Request, Rng, Type, Values,
};
use ascend_aot::{Cores, DType, Float, Queue, Result};

use ascend_aot::Error;

use super::{MoeRoute, Scoring};
use crate::testing::{BF16, F32, FLOATS, I32};

pub(crate) const OP: Op = Op::of::<Description>();

struct Description;

impl Describe for Description {
    const NAME: &str = "moe-route";
    const ABOUT: &str = "Pick each token's K best experts, and weigh them";
    const EXAMPLES: &[&str] = &["--logits logits.npy --top-k 8 --weights w.npy --experts e.npy"];
    const PARAMETERS: &[Parameter] = &[
        Parameter::new("logits", Input(Type::Float), "[T, E]").strided(),
        Parameter::new("top-k", Integer, "K, the experts that a token takes"),
        Parameter::new(
            "scoring",
            Word(&["softmax", "sigmoid"]),
            "How logits become scores",
        )
        .default("softmax"),
        Parameter::new(
            "no-renormalize",
            Switch,
            "Do not make a token's weights sum to 1",
        ),
        Parameter::new(
            "bias",
            Input(F32),
            "[E], added to the scores for ranking only",
        )
        .optional(),
        Parameter::new("groups", Integer, "The groups of adjacent experts").optional(),
        Parameter::new(
            "top-groups",
            Integer,
            "How many of the best groups are open",
        )
        .optional(),
        Parameter::new("scale", Number(f32::NEG_INFINITY), "Multiplies the weights").default("1"),
        Parameter::new("weights", Output(F32), "[T, K], in f32"),
        Parameter::new("experts", Output(I32), "[T, K], best first"),
    ];
    const FLOATS: &[DType] = FLOATS;

    fn output_shape(request: &Request, _: &str) -> Result<Vec<usize>> {
        let ([tokens, experts], top_k) = (request.axes("logits")?, request.integer("top-k")?);
        if top_k > experts {
            return Err(Error::invalid(
                "top-k",
                format_args!("at most the {experts} experts"),
                top_k,
            ));
        }
        Ok(vec![tokens, top_k])
    }

    fn launch<T: Float>(queue: &impl Queue, operands: &Operands) -> Result<()> {
        let scoring = if operands.word("scoring")? == "sigmoid" {
            Scoring::Sigmoid
        } else {
            Scoring::Softmax
        };
        let mut op = MoeRoute::new()
            .scoring(scoring)
            .renormalize(!operands.has("no-renormalize"))
            .scale(operands.number("scale")?);
        if let Some(bias) = operands.optional_input("bias")? {
            op = op.bias(bias);
        }
        if operands.has("groups") || operands.has("top-groups") {
            op = op.groups(operands.integer("groups")?, operands.integer("top-groups")?);
        }
        let (mut weights, mut experts) = (operands.output("weights")?, operands.output("experts")?);
        op.run_into::<T>(queue, operands.input("logits")?, &mut weights, &mut experts)
    }

    fn reference(values: &Values) -> Result<Vec<(&'static str, Expected)>> {
        let ([_, count], top_k) = (values.axes("logits")?, values.integer("top-k")?);
        let (bias, scale) = (
            values.optional_input("bias"),
            f64::from(values.number("scale")?),
        );
        let (mut weights, mut experts) = (Expected::default(), Expected::default());
        for logits in values.input("logits")?.chunks(count.max(1)) {
            let scores = scores(logits, values.word("scoring")? == "sigmoid");
            let biased = scores
                .iter()
                .enumerate()
                .map(|(id, score)| score + bias.map_or(0.0, |bias| bias[id]));
            let mut keys: Vec<_> = biased.collect();
            if values.has("groups") {
                close_groups(
                    &mut keys,
                    values.integer("groups")?,
                    values.integer("top-groups")?,
                );
            }
            let picks = &best_first(&keys)[..top_k];
            let sum = if values.has("no-renormalize") {
                1.0
            } else {
                picks.iter().map(|&id| scores[id]).sum()
            };
            for &id in picks {
                weights.push(scores[id] / sum * scale, 1e-5 * scale.abs());
                experts.push(id as f64, 0.0);
            }
        }
        Ok(vec![("weights", weights), ("experts", experts)])
    }

    fn samples(_: &mut Rng, cores: Cores) -> Vec<Case> {
        let many = cores.vector as usize + 3;
        let deepseek = |tokens| {
            case([tokens, 256], 8)
                .option("scoring", "sigmoid")
                .uniform("bias", &[256], -0.3..0.3)
                .option("groups", 8)
                .option("top-groups", 4)
                .option("scale", 2.5)
        };
        vec![
            case([1, 128], 8),
            case([3, 1], 1),
            case([0, 8], 2),
            case([many, 127], 16),
            case([2, 129], 3),
            case([many, 512], 16),
            case([many, 60], 4).switch("no-renormalize", true),
            case([5, 32], 8).uniform("bias", &[32], -0.1..0.1),
            case([5, 24], 2).option("groups", 3).option("top-groups", 1),
            case([5, 9], 9)
                .option("scoring", "sigmoid")
                .switch("no-renormalize", true),
            case([2, 8], 3).values("logits", &[2, 8], [0, 1, 1]),
            deepseek(2),
            deepseek(many),
        ]
    }

    fn benchmarks(_: &mut Rng) -> Vec<Case> {
        [[1, 128], [16, 128], [4096, 128], [4096, 32], [4096, 256]]
            .map(|shape| case(shape, 8).only(BF16))
            .into()
    }
}

fn scores(logits: &[f64], is_sigmoid: bool) -> Vec<f64> {
    let top = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let sum: f64 = logits.iter().map(|x| (x - top).exp()).sum();
    let score = |x: &f64| {
        if is_sigmoid {
            1.0 / (1.0 + (-x).exp())
        } else {
            (x - top).exp() / sum
        }
    };
    logits.iter().map(score).collect()
}

/// The sort is stable, so ties go to the lower id.
fn best_first(keys: &[f64]) -> Vec<usize> {
    let mut ids: Vec<_> = (0..keys.len()).collect();
    ids.sort_by(|&left, &right| keys[right].total_cmp(&keys[left]));
    ids
}

fn close_groups(keys: &mut [f64], groups: usize, top_groups: usize) {
    let size = keys.len() / groups;
    let merit = |group: &[f64]| best_first(group)[..2].iter().map(|&id| group[id]).sum();
    let merits: Vec<f64> = keys.chunks(size).map(merit).collect();
    for group in &best_first(&merits)[top_groups..] {
        keys[group * size..][..size].fill(f64::NEG_INFINITY);
    }
}

fn case(shape: [usize; 2], top_k: usize) -> Case {
    Case::new()
        .uniform("logits", &shape, -3.0..3.0)
        .option("top-k", top_k)
}
