//! The rotary embedding, described for the tools and tests.

use ascend_aot::testing::Kind::*;
use ascend_aot::testing::{
    Case, Describe, Expected, Op, Operands, Parameter, Request, Rng, Type, Values,
};
use ascend_aot::{Cores, DType, Float, Queue, Result};

use super::RopeCache;
use crate::Index;
use crate::testing::{BF16, F32, FLOATS, UNTOUCHED, closely, flag, normalised};

pub(crate) const OP: Op = Op::of::<Description>();

struct Description;

impl Describe for Description {
    const NAME: &str = "rope-cache";
    const ABOUT: &str =
        "Rotate each head of q and k by its position, and write k and v to the caches";
    const EXAMPLES: &[&str] = &[
        "--q q.npy --k k.npy --v v.npy --positions p.npy --cos-sin table.npy --slots s.npy \\\n      --k-cache kc.npy --v-cache vc.npy --q-out q.npy --k-cache-out kc.npy --v-cache-out vc.npy",
    ];
    const PARAMETERS: &[Parameter] = &[
        Parameter::new("q", Input(Type::Float), "[T, Hq, D]").heads(),
        Parameter::new("k", Input(Type::Float), "[T, Hkv, D]").heads(),
        Parameter::new("v", Input(Type::Float), "[T, Hkv, D]").heads(),
        Parameter::new("positions", Input(Type::Index), "[T]"),
        Parameter::new(
            "cos-sin",
            Input(F32),
            "[P, R]: R / 2 cosines, then the sines",
        )
        .strided(),
        Parameter::new(
            "slots",
            Input(Type::Index),
            "[T], where -1 leaves the caches alone",
        ),
        Parameter::new("k-cache", Updated(Type::Float), "[pages, page, Hkv, D]"),
        Parameter::new("v-cache", Updated(Type::Float), "[pages, page, Hkv, D]"),
        Parameter::new(
            "interleaved",
            Switch,
            "Pair elements 2i and 2i + 1, not i and i + R / 2",
        ),
        Parameter::new(
            "q-weight",
            Input(Type::Float),
            "[D]: first apply RMSNorm to each head of q",
        )
        .optional(),
        Parameter::new("k-weight", Input(Type::Float), "[D]: and to each head of k").optional(),
        Parameter::new("eps", Number(0.0), "That norm's").default("1e-6"),
        Parameter::new("q-out", Output(Type::Float), "The rotated q").heads(),
        Parameter::FLAG,
    ];
    const FLOATS: &[DType] = FLOATS;

    fn output_shape(request: &Request, _: &str) -> Result<Vec<usize>> {
        Ok(request.axes::<3>("q")?.into())
    }

    fn launch<T: Float>(queue: &impl Queue, operands: &Operands) -> Result<()> {
        match operands.dtype("positions")? {
            DType::I32 => launch::<T, i32>(queue, operands),
            _ => launch::<T, i64>(queue, operands),
        }
    }

    fn reference(values: &Values) -> Result<Vec<(&'static str, Expected)>> {
        let ([_, q_heads, size], [_, kv_heads, _]) = (values.axes("q")?, values.axes("k")?);
        let ([table_rows, rotated], [pages, page, _, _]) =
            (values.axes("cos-sin")?, values.axes("k-cache")?);
        let (eps, interleaved, table) = (
            values.number("eps")?,
            values.has("interleaved"),
            values.input("cos-sin")?,
        );
        let turned = |name, weight, token: usize, heads: usize, position: f64| -> Result<Vec<_>> {
            let angles = &table[position as usize * rotated..][..rotated];
            let row = &values.input(name)?[token * heads * size..][..heads * size];
            let turned = row.chunks(size).flat_map(|head| {
                let weight = values.optional_input(weight);
                rotate(
                    weight.map_or_else(|| head.to_vec(), |weight| normalised(head, weight, eps)),
                    angles,
                    interleaved,
                )
            });
            Ok(turned.map(|y| closely(values.float(), y)).collect())
        };

        let (mut q_out, mut is_bad, width) = (Vec::new(), false, kv_heads * size);
        let mut keys: Vec<_> = values
            .input("k-cache")?
            .iter()
            .map(|&key| (key, 0.0))
            .collect();
        let mut cached = values.input("v-cache")?.to_vec();
        let indices = values
            .input("positions")?
            .iter()
            .zip(values.input("slots")?);
        for (token, (&position, &slot)) in indices.enumerate() {
            let [has_position, has_slot] =
                [(position, table_rows), (slot, pages * page)].map(|(index, end)| {
                    is_bad |= !(-1.0..end as f64).contains(&index);
                    (0.0..end as f64).contains(&index)
                });
            if has_position {
                q_out.extend(turned("q", "q-weight", token, q_heads, position)?);
            }
            q_out.resize((token + 1) * q_heads * size, UNTOUCHED);
            if has_position && has_slot {
                let row = slot as usize * width..(slot as usize + 1) * width;
                keys[row.clone()]
                    .copy_from_slice(&turned("k", "k-weight", token, kv_heads, position)?);
                cached[row].copy_from_slice(&values.input("v")?[token * width..][..width]);
            }
        }
        Ok(vec![
            ("q-out", Expected::from_iter(q_out)),
            ("k-cache", Expected::from_iter(keys)),
            ("v-cache", Expected::exact(cached)),
            flag(is_bad),
        ])
    }

    fn samples(rng: &mut Rng, cores: Cores) -> Vec<Case> {
        let many = cores.vector as usize + 1;
        let mut cases = Vec::new();
        for shape in [
            [1, 32, 4, 128, 128],
            [many, 3, 1, 64, 64],
            [2, 17, 17, 128, 96],
            [many, 33, 5, 80, 80],
            [2, 9, 3, 192, 192],
            [2, 2, 1, 256, 2],
            [3, 2, 2, 10, 6],
        ] {
            let (halves, size) = (case(rng, shape), shape[3]);
            let pairs = halves.clone().switch("interleaved", true).i64_indices();
            cases.extend([
                halves,
                pairs
                    .random("q-weight", &[size])
                    .random("k-weight", &[size]),
            ]);
        }
        let small = case(rng, [4, 2, 1, 16, 16]);
        cases.push(small.clone().values("slots", &[4], [5, -1, -1, 0]).values(
            "positions",
            &[4],
            [1, 2, -1, 0],
        ));
        cases.push(small.clone().values("slots", &[4], [16, -2, 3, 4]));
        cases.push(small.clone().values("positions", &[4], [0, 50, -7, 49]));
        // The low words of these are in range.
        cases.push(
            small
                .values("slots", &[4], [4_294_967_296.0, 1.0, -4_294_967_294.0, 3.0])
                .i64_indices(),
        );
        cases.push(case(rng, [0, 2, 1, 16, 16]));
        cases
    }

    fn benchmarks(rng: &mut Rng) -> Vec<Case> {
        let shapes = [
            [1, 32, 4, 128, 128],
            [16, 32, 4, 128, 128],
            [4096, 32, 4, 128, 128],
            [4096, 16, 8, 64, 64],
        ];
        shapes.map(|shape| case(rng, shape).only(BF16)).into()
    }
}

fn launch<T: Float, I: Index>(queue: &impl Queue, operands: &Operands) -> Result<()> {
    let mut flag = operands.output("flag")?;
    let (positions, slots) = (
        operands.input::<I>("positions")?,
        operands.input::<I>("slots")?,
    );
    let mut op = RopeCache::<T>::new(operands.input("cos-sin")?, positions, slots)
        .interleaved(operands.has("interleaved"))
        .flag(&mut flag);
    if operands.has("q-weight") || operands.has("k-weight") {
        op = op.norm(
            operands.input("q-weight")?,
            operands.input("k-weight")?,
            operands.number("eps")?,
        );
    }
    let heads = |name| {
        operands
            .input::<T>(name)?
            .heads(operands.axes::<3>(name)?[2])
    };
    let (q, mut q_out) = (heads("q")?, operands.output("q-out")?);
    let caches = [
        &mut *operands.output("k-cache")?,
        &mut *operands.output("v-cache")?,
    ];
    op.run_into(
        queue,
        [&q, &heads("k")?, &heads("v")?],
        &mut q_out.heads_mut(q.shape()[2])?,
        caches,
    )
}

fn rotate(mut head: Vec<f64>, angles: &[f64], interleaved: bool) -> Vec<f64> {
    let (cosines, sines) = angles.split_at(angles.len() / 2);
    for (pair, (cos, sin)) in cosines.iter().zip(sines).enumerate() {
        let (i, j) = if interleaved {
            (2 * pair, 2 * pair + 1)
        } else {
            (pair, pair + sines.len())
        };
        (head[i], head[j]) = (head[i] * cos - head[j] * sin, head[j] * cos + head[i] * sin);
    }
    head
}

fn case(rng: &mut Rng, [tokens, q_heads, kv_heads, size, rotated]: [usize; 5]) -> Case {
    let (cache, table_rows) = ([tokens / 16 + 1, 16, kv_heads, size], tokens.max(50));
    let mut pick = |end: usize| {
        let mut indices: Vec<i32> = (0..).take(end).collect();
        rng.shuffle(&mut indices);
        indices.into_iter().take(tokens)
    };
    Case::new()
        .random("q", &[tokens, q_heads, size])
        .random("k", &[tokens, kv_heads, size])
        .random("v", &[tokens, kv_heads, size])
        .values("positions", &[tokens], pick(table_rows))
        .values("slots", &[tokens], pick(cache[0] * 16))
        .random("cos-sin", &[table_rows, rotated])
        .random("k-cache", &cache)
        .random("v-cache", &cache)
        .moves("cos-sin", tokens * rotated)
        .moves("k-cache", tokens * kv_heads * size)
        .moves("v-cache", tokens * kv_heads * size)
        .label(format_args!("[{tokens},{q_heads}/{kv_heads},{size}]"))
}
