//! Token reorder, described for the tools and tests.

use super::{IndexElement, Indices, Reorder};
use crate::testing::Kind::{Input, Output};
use crate::testing::{Case, Describe, Expected, Operands, Parameter, Request, Rng, Type, Values};
use crate::{Cores, DType, Float, Queue, Result, Stream};

pub(in crate::ops) struct Description;

impl Describe for Description {
    const NAME: &str = "token-reorder";
    const ABOUT: &str = "out[j] = x[indices[j]], bit for bit\n\nAn index outside x fails before anything is launched.";
    const EXAMPLES: &[&str] = &["--x tokens.npy --indices order.npy --out sorted.npy"];
    const PARAMETERS: &[Parameter] = &[
        Parameter::new("x", Input(Type::Float), "The input, [S, D]").strided(),
        Parameter::new(
            "indices",
            Input(Type::Index),
            "The rows to take: a vector of any integer type",
        ),
        Parameter::new(
            "out",
            Output(Type::Float),
            "The result, with a row for each index",
        )
        .strided(),
    ];
    const HAS_BASELINE: bool = true;

    fn output_shape(request: &Request, _: &str) -> Result<Vec<usize>> {
        let ([_, columns], [rows]) = (request.axes("x")?, request.axes("indices")?);
        Ok(vec![rows, columns])
    }

    /// Validates the indices, as the baseline needs, which also takes only `i32`.
    fn complete(stream: &Stream, operands: &mut Operands) -> Result<()> {
        let [rows, _] = operands.axes("x")?;
        if operands.dtype("indices")? == DType::I32 {
            let values = stream.download_vec::<i32>(operands.input("indices")?)?;
            return Indices::new(stream, &values, rows).map(drop);
        }
        let values = stream.download_vec::<i64>(operands.input("indices")?)?;
        let checked = Indices::new(stream, &values, rows)?;
        if operands.is_baseline() {
            operands.insert("indices", checked.values)?;
        }
        Ok(())
    }

    fn launch<T: Float>(queue: &impl Queue, operands: &Operands) -> Result<()> {
        match operands.dtype("indices")? {
            DType::I32 => launch::<T, i32>(queue, operands),
            _ => launch::<T, i64>(queue, operands),
        }
    }

    fn reference(values: &Values) -> Result<Vec<(&'static str, Expected)>> {
        let (x, [_, columns]) = (values.input("x")?, values.axes("x")?);
        let rows = values.input("indices")?.iter();
        let out = rows.flat_map(|&row| &x[row as usize * columns..][..columns]);
        Ok(vec![("out", Expected::exact(out.copied()))])
    }

    fn samples(rng: &mut Rng, _: Cores) -> Vec<Case> {
        let mut cases = Vec::new();
        for columns in [17, 128, 1000, 1024, 5000] {
            let case = case(rng, 3 + 10_000 / columns, columns);
            cases.extend([case.clone().i64_indices(), case]);
        }
        cases.extend([1, 2, 3, 4, 8].map(|columns| case(rng, 67, columns).narrow()));
        cases
    }

    /// A reorder only moves bits, so bf16 would repeat f16.
    fn benchmarks(rng: &mut Rng) -> Vec<Case> {
        let shapes = [
            (16384, 128),
            (16384, 1000),
            (16384, 1024),
            (16384, 7168),
            (32, 4096),
        ];
        let case = |(rows, columns)| case(rng, rows, columns).only(&[DType::F16, DType::F32]);
        shapes.map(case).into()
    }

    fn demo(rng: &mut Rng) -> Option<Case> {
        Some(case(rng, 200, 1000))
    }
}

fn launch<T: Float, I: IndexElement>(queue: &impl Queue, operands: &Operands) -> Result<()> {
    let op = Reorder::<I> {
        checked_rows: Some(operands.axes::<2>("x")?[0]).filter(|_| I::DTYPE == DType::I32),
        ..Reorder::on_device(operands.input("indices")?).baseline(operands.is_baseline())
    };
    op.run_into::<T>(queue, operands.input("x")?, &mut *operands.output("out")?)
}

/// A permutation of all the rows.
fn case(rng: &mut Rng, rows: usize, columns: usize) -> Case {
    let mut order: Vec<i32> = (0..).take(rows).collect();
    rng.shuffle(&mut order);
    Case::new()
        .random("x", &[rows, columns])
        .values("indices", &[rows], order)
        .label(format_args!("[{rows},{columns}]"))
}
