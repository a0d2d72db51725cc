//! The ops' own f64 references, on values that a test has made.

use ascend_aot::Float;
use ascend_aot::testing::{BUILTIN, Case, Comparison, Expected};

pub struct LayerNormExpected {
    pub y: Expected,
    pub mean: Expected,
    pub rstd: Expected,
}

fn widen<T: Float>(values: &[T]) -> Vec<f64> {
    values.iter().map(|value| value.to_f32().into()).collect()
}

pub fn compare<T: Float>(expected: &Expected, found: &[T]) -> Comparison {
    expected.compare("the result", &widen(found))
}

fn expected<T: Float, const N: usize>(op: &str, case: &Case) -> [Expected; N] {
    let trial = BUILTIN.op(op).unwrap().trial(case, T::DTYPE).unwrap();
    let tensors = trial
        .expected()
        .unwrap()
        .into_iter()
        .map(|(_, expected)| expected);
    tensors.collect::<Vec<_>>().try_into().unwrap()
}

pub fn layer_norm<T: Float>(
    x: &[T],
    columns: usize,
    weight: Option<&[T]>,
    bias: Option<&[T]>,
    eps: f32,
) -> LayerNormExpected {
    let mut case = Case::new().values("x", &[x.len() / columns.max(1), columns], widen(x));
    for (name, values) in [("weight", weight), ("bias", bias)] {
        if let Some(values) = values {
            case = case.values(name, &[columns], widen(values));
        }
    }
    let case = case.option("eps", eps).output("mean").output("rstd");
    let [y, mean, rstd] = expected::<T, _>("layer-norm", &case);
    LayerNormExpected { y, mean, rstd }
}

/// `bias` has `n` or `m * n` elements.
pub fn matmul<T: Float>(
    x: &[T],
    y: &[T],
    bias: Option<&[T]>,
    [m, n, k]: [usize; 3],
    transpose_y: bool,
) -> Expected {
    let mut case = Case::new()
        .values("x", &[m, k], widen(x))
        .values("y", &if transpose_y { [n, k] } else { [k, n] }, widen(y))
        .switch("transpose-y", transpose_y);
    if let Some(bias) = bias {
        case = case.values("bias", &[bias.len()], widen(bias));
    }
    let [out] = expected::<T, _>("matmul-bias", &case);
    out
}
