//! Attention, described for the tools and tests.

use ascend_aot::testing::Kind::*;
use ascend_aot::testing::{
    Case, Describe, Expected, Op, Operands, Parameter, Request, Rng, Type, Values,
};
use ascend_aot::{Cores, DType, Float, Queue, Result};

use ascend_aot::testing::dot;

use super::Attention;
use super::cases;
use crate::testing::{FLOATS, I32, flag, loosely};

pub(crate) const OP: Op = Op::of::<Description>();

struct Description;

impl Describe for Description {
    const NAME: &str = "attention";
    const ABOUT: &str = "Causal attention over a paged cache\n\nA sequence's queries are its last positions, and its length counts them.";
    const EXAMPLES: &[&str] = &[
        "--q q.npy --k-cache k.npy --v-cache v.npy --block-tables t.npy --kv-lengths n.npy --out y.npy",
    ];
    const PARAMETERS: &[Parameter] = &[
        Parameter::new("q", Input(Type::Float), "[T, Hq, D]").heads(),
        Parameter::new("k-cache", Input(Type::Float), "[pages, page, Hkv, D]"),
        Parameter::new("v-cache", Input(Type::Float), "[pages, page, Hkv, D]"),
        Parameter::new(
            "block-tables",
            Input(I32),
            "Each sequence's pages, [B, max pages]",
        )
        .strided(),
        Parameter::new("kv-lengths", Input(I32), "[B]"),
        Parameter::new(
            "q-starts",
            Input(I32),
            "[B + 1]. Without it, each sequence has one query",
        )
        .optional(),
        Parameter::new(
            "scale",
            Number(0.0),
            "Multiplies the scores [default: D^-0.5]",
        )
        .optional(),
        Parameter::new(
            "window",
            Integer,
            "A query sees only so many positions, its own included",
        )
        .optional(),
        Parameter::new("out", Output(Type::Float), "The result, [T, Hq, D]").heads(),
        Parameter::FLAG,
    ];
    const FLOATS: &[DType] = FLOATS;

    fn output_shape(request: &Request, _: &str) -> Result<Vec<usize>> {
        Ok(request.axes::<3>("q")?.into())
    }

    fn launch<T: Float>(queue: &impl Queue, operands: &Operands) -> Result<()> {
        let mut flag = operands.output("flag")?;
        let mut op = Attention::new(
            operands.input("block-tables")?,
            operands.input("kv-lengths")?,
        )
        .flag(&mut flag);
        if let Some(q_starts) = operands.optional_input("q-starts")? {
            op = op.q_starts(q_starts);
        }
        if operands.has("scale") {
            op = op.scale(operands.number("scale")?);
        }
        if operands.has("window") {
            op = op.window(operands.integer("window")?);
        }
        let ([_, _, size], mut out) = (operands.axes("q")?, operands.output::<T>("out")?);
        let caches = [operands.input("k-cache")?, operands.input("v-cache")?];
        op.run_into(
            queue,
            &operands.input("q")?.heads(size)?,
            caches,
            &mut out.heads_mut(size)?,
        )
    }

    fn reference(values: &Values) -> Result<Vec<(&'static str, Expected)>> {
        let ([tokens, heads, size], [pages, page, _, _]) =
            (values.axes("q")?, values.axes("k-cache")?);
        let ([_, max_pages], tables) =
            (values.axes("block-tables")?, values.input("block-tables")?);
        let (starts, window) = (
            values.optional_input("q-starts"),
            values.integer("window").unwrap_or(usize::MAX),
        );
        let (mut out, mut is_bad) = (vec![0.0; tokens * heads * size], false);
        for (sequence, &length) in values.input("kv-lengths")?.iter().enumerate() {
            let [start, end] =
                [sequence, sequence + 1].map(|at| starts.map_or(at, |starts| starts[at] as usize));
            if !((end - start).max(1) as f64..=(max_pages * page) as f64).contains(&length) {
                is_bad |= length != 0.0 && length != -1.0;
                continue;
            }
            for token in start..end {
                let seen = length as usize - (end - 1 - token);
                let slot = |key: usize| {
                    let found = tables[sequence * max_pages + key / page];
                    (0.0..pages as f64)
                        .contains(&found)
                        .then(|| found as usize * page + key % page)
                };
                match (seen.saturating_sub(window)..seen)
                    .map(slot)
                    .collect::<Option<Vec<_>>>()
                {
                    Some(slots) => attend(
                        values,
                        token,
                        &slots,
                        &mut out[token * heads * size..][..heads * size],
                    )?,
                    None => is_bad = true,
                }
            }
        }
        let out = out.into_iter().map(|y| loosely(values.float(), y));
        Ok(vec![("out", out.collect()), flag(is_bad)])
    }

    fn samples(rng: &mut Rng, _: Cores) -> Vec<Case> {
        cases::samples(rng)
    }

    fn benchmarks(rng: &mut Rng) -> Vec<Case> {
        cases::benchmarks(rng)
    }
}

/// Adds each head's result for one token, which sees these rows of the caches, to `out`.
fn attend(values: &Values, token: usize, slots: &[usize], out: &mut [f64]) -> Result<()> {
    let ([_, heads, size], [_, _, kv_heads, _]) = (values.axes("q")?, values.axes("k-cache")?);
    let scale = values
        .number("scale")
        .map_or((size as f64).sqrt().recip(), f64::from);
    let (keys, cached) = (values.input("k-cache")?, values.input("v-cache")?);
    for (head, out) in out.chunks_mut(size).enumerate() {
        let q = &values.input("q")?[(token * heads + head) * size..][..size];
        let row = |slot: &usize| (slot * kv_heads + head / (heads / kv_heads)) * size;
        let scores: Vec<_> = slots
            .iter()
            .map(|slot| scale * dot(q, &keys[row(slot)..][..size]).0)
            .collect();
        let top = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let total: f64 = scores.iter().map(|score| (score - top).exp()).sum();
        for (slot, score) in slots.iter().zip(scores) {
            let (weight, value) = ((score - top).exp() / total, &cached[row(slot)..]);
            out.iter_mut()
                .zip(value)
                .for_each(|(sum, value)| *sum += weight * value);
        }
    }
    Ok(())
}
