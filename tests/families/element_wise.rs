use half::{bf16, f16};

use crate::harness::{Case, integers, on_bits, tabulate};

const LEN: usize = 72;

fn zip(a: &[f64], b: &[f64], op: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    a.iter().zip(b).map(|(&a, &b)| op(a, b)).collect()
}

fn map(values: &[f64], op: impl Fn(f64) -> f64) -> Vec<f64> {
    values.iter().copied().map(op).collect()
}

#[test]
fn arithmetic() {
    let (a, b) = (integers(1, LEN, -20, 20), integers(2, LEN, -20, 20));
    Case::new("arithmetic", &[&a, &b]).gives(&[
        zip(&a, &b, |a, b| a + b),
        zip(&a, &b, |a, b| a - b),
        zip(&a, &b, |a, b| a * b),
        zip(&a, &b, f64::max),
        zip(&a, &b, f64::min),
        map(&a, |a| a + b[0]),
        map(&a, |a| a * b[0]),
        map(&a, |a| b[0] - a),
        map(&a, |a| a.max(b[0])),
        map(&a, |a| a.min(b[0])),
    ]);
}

#[test]
fn functions() {
    let (a, b) = (integers(3, LEN, -8, 8), integers(4, LEN, 2, 99));
    // A few last places of f32.
    Case::new("functions", &[&a, &b]).within(1e-6).gives(&[
        zip(&a, &b, |a, b| a / b),
        map(&a, |a| a / b[0]),
        map(&b, |value| b[0] / value),
        map(&a, f64::abs),
        map(&a, |a| a.max(0.0)),
        map(&a, f64::exp),
        map(&b, f64::ln),
        map(&b, f64::sqrt),
        map(&b, |b| b.sqrt().recip()),
    ]);
}

#[test]
fn bitwise() {
    let (a, b) = (integers(5, LEN, -9000, 9000), integers(6, LEN, -9000, 9000));
    let ops: [fn(i32, i32) -> i32; 7] = [
        |a, b| a & b,
        |a, b| a | b,
        |a, b| a ^ b,
        |a, _| !a,
        |a, _| a << 3,
        |a, _| a >> 2,
        |_, b| (b & 7).pow(b as u32 & 3),
    ];
    Case::new("bitwise", &[&a, &b]).gives(&ops.map(|op| zip(&a, &b, on_bits(op))));
}

#[test]
fn comparisons() {
    let (a, b) = (integers(7, LEN, -1, 3), integers(8, LEN, -1, 3));
    let ops: [fn(f64, f64) -> f64; 7] = [
        |a, b| (a == b).into(),
        |a, b| (a != b).into(),
        |a, b| if a < b { a } else { b },
        |a, b| if a <= b { a } else { 9.0 },
        |a, b| if a > b { 9.0 } else { b },
        |a, b| if a >= b { 7.0 } else { 9.0 },
        |a, b| (a < 2.0 && b != 1.0).into(),
    ];
    Case::new("comparisons", &[&a, &b]).gives(&ops.map(|op| zip(&a, &b, op)));
}

#[test]
fn float_casts() {
    let a = map(&integers(9, LEN, -30_000, 30_000), |quarters| {
        quarters / 4.0
    });
    Case::new("float_casts", &[&a]).gives(&[
        map(&a, |a| f16::from_f64(a).into()),
        map(&a, |a| bf16::from_f64(a).into()),
        map(&a, f64::trunc),
        map(&a, f64::trunc),
        map(&a, f64::floor),
        map(&a, f64::ceil),
    ]);
}

#[test]
fn integer_casts() {
    let a = map(&integers(10, LEN, -30_000, 30_000), |a| a * 3.0);
    Case::new("integer_casts", &[&a]).gives(&[
        map(&a, |a| (a as i32 as i16).into()),
        map(&a, |a| (a as i32 as i8).into()),
        map(&a, |a| (a + 1.0).clamp(i16::MIN.into(), i16::MAX.into())),
        tabulate([LEN], |[i]| (5 + i) as f64 * 3.0),
    ]);
}
