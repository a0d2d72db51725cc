//! RMSNorm, described for the tools and tests.

use ascend_aot::testing::Kind::*;
use ascend_aot::testing::{
    Case, Describe, Expected, Op, Operands, Parameter, Request, Rng, Type, Values,
};
use ascend_aot::{Cores, DType, Float, Queue, Result};

use super::RmsNorm;
use crate::testing::{BF16, F32, FLOATS, closely, loosely, normalised, rounded};

pub(crate) const OP: Op = Op::of::<Description>();

struct Description;

impl Describe for Description {
    const NAME: &str = "rms-norm";
    const ABOUT: &str = "out = h / sqrt(mean(h^2) + eps) * weight, where h = x + residual";
    const EXAMPLES: &[&str] =
        &["--x x.npy --weight w.npy --residual h.npy --out y.npy --residual-out h.npy"];
    const PARAMETERS: &[Parameter] = &[
        Parameter::new("x", Input(Type::Float), "The input, [..., N]").strided(),
        Parameter::new("weight", Input(Type::Float), "[N]"),
        Parameter::new("residual", Input(Type::Float), "Added to x")
            .optional()
            .strided(),
        Parameter::new(
            "residual-f32",
            Updated(F32),
            "In place of both: a residual kept in f32",
        )
        .optional()
        .strided(),
        Parameter::new("eps", Number(0.0), "Added to the mean of the squares").default("1e-6"),
        Parameter::new("x-scale", Number(f32::NEG_INFINITY), "Multiplies x").default("1"),
        Parameter::new(
            "out-scale",
            Number(f32::NEG_INFINITY),
            "Multiplies the result",
        )
        .default("1"),
        Parameter::new("out", Output(Type::Float), "The result").strided(),
        Parameter::new(
            "residual-out",
            Output(Type::Float),
            "h, rounded to the type",
        )
        .optional()
        .strided(),
    ];
    const FLOATS: &[DType] = FLOATS;

    fn output_shape(request: &Request, _: &str) -> Result<Vec<usize>> {
        Ok(request.shape("x")?.to_vec())
    }

    fn launch<T: Float>(queue: &impl Queue, operands: &Operands) -> Result<()> {
        let mut sum = operands.optional_output("residual-out")?;
        let mut wide = operands.optional_output("residual-f32")?;
        let mut op = RmsNorm::<T>::new(operands.input("weight")?)
            .eps(operands.number("eps")?)
            .x_scale(operands.number("x-scale")?)
            .out_scale(operands.number("out-scale")?);
        if let Some(residual) = operands.optional_input("residual")? {
            op = op.residual(residual);
        }
        if let Some(sum) = &mut sum {
            op = op.residual_out(sum);
        }
        if let Some(wide) = &mut wide {
            op = op.residual_f32(wide, false);
        }
        op.run_into(queue, operands.input("x")?, &mut *operands.output("out")?)
    }

    fn reference(values: &Values) -> Result<Vec<(&'static str, Expected)>> {
        let (dtype, weight, residual) = (
            values.float(),
            values.input("weight")?,
            values.optional_input("residual"),
        );
        let (x_scale, out_scale) = (
            values.number("x-scale")?,
            f64::from(values.number("out-scale")?),
        );
        let wide = values.optional_input("residual-f32");
        let (residual, kept) = (
            residual.or(wide),
            if wide.is_some() { DType::F32 } else { dtype },
        );
        let sum = |(at, &x): (usize, &f64)| {
            let scaled = f64::from(x as f32 * x_scale);
            rounded(kept, scaled + residual.map_or(0.0, |residual| residual[at]))
        };
        let sums: Vec<_> = values.input("x")?.iter().enumerate().map(sum).collect();
        let eps = values.number("eps")?;
        let out = sums
            .chunks(weight.len().max(1))
            .flat_map(|row| normalised(row, weight, eps));
        // What is normalised is still rounded to the type.
        let bound = if wide.is_some() { loosely } else { closely };
        let out = out.map(|y| bound(dtype, y * out_scale)).collect();
        Ok(vec![
            ("out", out),
            ("residual-f32", Expected::exact(sums.clone())),
            ("residual-out", Expected::exact(sums)),
        ])
    }

    fn samples(_: &mut Rng, cores: Cores) -> Vec<Case> {
        let many = cores.vector as usize + 3;
        let shapes = [
            [67, 128],
            [3, 129],
            [many, 1024],
            [2, 1025],
            [many, 2047],
            [3, 2049],
            [2, 4096],
            [3, 4097],
            [2, 8192],
            [2, 8193],
        ];
        let mut cases = shapes.map(with_residual).to_vec();
        cases.extend([[67, 3], [2, 576], [2, 6144], [2, 9000]].map(|shape| {
            plain(shape)
                .option("x-scale", 0.22)
                .option("out-scale", 0.5)
        }));
        cases.extend([[many, 1000], [2, 6000], [2, 9000]].map(|shape| {
            plain(shape)
                .random("residual-f32", &shape)
                .option("x-scale", 0.22)
        }));
        cases.extend([[0, 64], [5, 1]].map(plain));
        cases.push(with_residual([67, 4]).option("eps", 0.1).narrow());
        cases
    }

    fn benchmarks(_: &mut Rng) -> Vec<Case> {
        let shapes = [
            [1, 2048],
            [16, 2048],
            [4096, 2048],
            [4096, 576],
            [4096, 4096],
            [4096, 7168],
        ];
        shapes.map(|shape| with_residual(shape).only(BF16)).into()
    }
}

fn plain([rows, columns]: [usize; 2]) -> Case {
    Case::new()
        .random("x", &[rows, columns])
        .random("weight", &[columns])
        .label(format_args!("[{rows},{columns}]"))
}

fn with_residual(shape: [usize; 2]) -> Case {
    plain(shape)
        .random("residual", &shape)
        .output("residual-out")
}
