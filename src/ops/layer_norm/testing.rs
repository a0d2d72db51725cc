//! LayerNorm, described for the tools and tests.

use super::LayerNorm;
use crate::testing::Kind::{Input, Number, Output};
use crate::testing::{Case, Describe, Expected, Operands, Parameter, Request, Rng, Type, Values};
use crate::{Cores, DType, Error, Float, Queue, Result, Stream, bf16, f16};

/// The f32 roundings allowed for on the way to a result, in units of the last place.
const ULPS: f64 = 8.0;
const F32: Type = Type::Fixed(DType::F32);

pub(in crate::ops) struct Description;

impl Describe for Description {
    const NAME: &str = "layer-norm";
    const ABOUT: &str =
        "out = (x - mean) / sqrt(variance + eps) * weight + bias, over the last axis";
    const EXAMPLES: &[&str] = &[
        "--x x.npy --out y.npy",
        "--x x.npy --weight model.safetensors:norm.weight --eps 1e-12 --out y.npy --mean mean.npy",
    ];
    const PARAMETERS: &[Parameter] = &[
        Parameter::new("x", Input(Type::Float), "The input, [..., N]").strided(),
        Parameter::new("weight", Input(Type::Float), "[N]").optional(),
        Parameter::new("bias", Input(Type::Float), "[N]").optional(),
        Parameter::new("eps", Number(0.0), "Added to the variance").default("1e-5"),
        Parameter::new("out", Output(Type::Float), "The result").strided(),
        Parameter::new("mean", Output(F32), "Each row's mean, as an f32 vector").optional(),
        Parameter::new(
            "rstd",
            Output(F32),
            "Each row's 1 / sqrt(variance + eps), likewise",
        )
        .optional(),
    ];
    const HAS_BASELINE: bool = true;

    fn output_shape(request: &Request, name: &str) -> Result<Vec<usize>> {
        Ok(match name {
            "out" => request.shape("x")?.to_vec(),
            _ => vec![request.matrix("x")?[0]],
        })
    }

    fn complete(stream: &Stream, operands: &mut Operands) -> Result<()> {
        match (operands.is_baseline(), operands.float()) {
            (false, _) => Ok(()),
            (true, DType::F16) => add_neutral_operands::<f16>(stream, operands),
            (true, DType::Bf16) => add_neutral_operands::<bf16>(stream, operands),
            (true, _) => add_neutral_operands::<f32>(stream, operands),
        }
    }

    fn launch<T: Float>(queue: &impl Queue, operands: &Operands) -> Result<()> {
        let mut mean = operands.optional_output("mean")?;
        let mut rstd = operands.optional_output("rstd")?;
        let mut op = LayerNorm::<T>::new()
            .eps(operands.number("eps")?)
            .baseline(operands.is_baseline());
        if let Some(weight) = operands.optional_input("weight")? {
            op = op.weight(weight);
        }
        if let Some(bias) = operands.optional_input("bias")? {
            op = op.bias(bias);
        }
        if let Some(mean) = &mut mean {
            op = op.mean(mean);
        }
        if let Some(rstd) = &mut rstd {
            op = op.rstd(rstd);
        }
        op.run_into(queue, operands.input("x")?, &mut *operands.output("out")?)
    }

    fn reference(values: &Values) -> Result<Vec<(&'static str, Expected)>> {
        let ([_, columns], eps) = (values.matrix("x")?, f64::from(values.number("eps")?));
        let (weight, bias) = (
            values.optional_input("weight"),
            values.optional_input("bias"),
        );
        let [mut out, mut means, mut rstds] = <[Expected; 3]>::default();
        for row in values.input("x")?.chunks(columns.max(1)) {
            let average = |term: &dyn Fn(f64) -> f64| {
                row.iter().map(|&x| term(x)).sum::<f64>() / columns as f64
            };
            let (mean, magnitude) = (average(&|x| x), average(&f64::abs));
            let rstd = (average(&|x| (x - mean).powi(2)) + eps).sqrt().recip();
            // Centring costs this factor: the mean's error is relative to the values, not their spread.
            let conditioning = magnitude * rstd;
            means.push_rounded(DType::F32, mean, ULPS, magnitude);
            rstds.push_rounded(DType::F32, rstd, ULPS, rstd * (1.0 + conditioning));
            for (column, x) in row.iter().enumerate() {
                let weight = weight.map_or(1.0, |weight| weight[column]);
                let bias = bias.map_or(0.0, |bias| bias[column]);
                let normalised = (x - mean) * rstd;
                let terms = weight.abs() * (normalised.abs() + conditioning) + bias.abs();
                out.push_rounded(values.float(), normalised * weight + bias, ULPS, terms);
            }
        }
        Ok(vec![("out", out), ("mean", means), ("rstd", rstds)])
    }

    fn samples(_: &mut Rng, cores: Cores) -> Vec<Case> {
        let widths = [
            100, 1024, 2000, 3000, 4000, 5000, 6000, 7000, 8000, 9000, 17000,
        ];
        let mut cases = widths.map(|columns| case(7, columns)).to_vec();
        // Tiles are for calls with several rows a core.
        let tiled = [100, 400, 700, 1000, 1500, 2000, 2500, 4000];
        let rows = |columns| if columns < 2000 { 4 } else { 3 } * cores.vector as usize + 1;
        cases.extend(tiled.map(|columns| case(rows(columns), columns)));
        cases.extend([1, 2, 3, 4, 8].map(|columns| case(67, columns).narrow()));
        cases.extend([1, 3].map(|columns| case(rows(columns), columns).narrow()));
        // Long rows get another kernel once every core has several.
        cases.push(case(4 * cores.vector as usize + 1, 12_300));
        cases
    }

    fn benchmarks(_: &mut Rng) -> Vec<Case> {
        let widths = [
            128, 768, 1000, 2048, 2560, 3072, 4096, 5120, 7168, 8192, 32769,
        ];
        let decode = [(1, 768), (1, 4096), (32, 4096), (32, 7168)];
        let shapes = widths
            .map(|columns| (4096, columns))
            .into_iter()
            .chain(decode);
        shapes.map(|(rows, columns)| case(rows, columns)).collect()
    }

    fn demo(_: &mut Rng) -> Option<Case> {
        Some(case(100, 768))
    }
}

/// The values' mean is not 0.
fn case(rows: usize, columns: usize) -> Case {
    Case::new()
        .uniform("x", &[rows, columns], -1.0..2.0)
        .uniform("weight", &[columns], -1.0..2.0)
        .uniform("bias", &[columns], -1.0..2.0)
        .output("mean")
        .output("rstd")
        .label(format_args!("[{rows},{columns}]"))
}

/// The baseline kernel has no optional operands.
fn add_neutral_operands<T: Float>(stream: &Stream, operands: &mut Operands) -> Result<()> {
    let [rows, columns] = operands.matrix("x")?;
    for (name, neutral) in [("weight", 1.0), ("bias", 0.0)] {
        if !operands.has(name) {
            // An `x` without rows can state any width, however small its file is.
            let mut values = Vec::new();
            values.try_reserve_exact(columns).map_err(|_| {
                Error::invalid(
                    "x",
                    "of rows that fit in memory",
                    format_args!("of {columns} columns"),
                )
            })?;
            values.resize(columns, T::from_f32(neutral));
            operands.insert(name, stream.upload_slice(&values, &[columns])?)?;
        }
    }
    for name in ["mean", "rstd"] {
        if !operands.has(name) {
            operands.insert(name, stream.empty::<f32>(&[rows])?)?;
        }
    }
    Ok(())
}
