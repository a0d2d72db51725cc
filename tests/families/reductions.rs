use std::ops::{Add, Mul};

use crate::harness::{Case, integers, on_bits, tabulate};

const ROWS: usize = 5;
const COLS: usize = 24;

/// Applies `reduce` along the middle axis of `x`, seen as `[outer, len, inner]`.
fn along(x: &[f64], len: usize, inner: usize, reduce: impl Fn(Vec<f64>) -> f64) -> Vec<f64> {
    tabulate([x.len() / len / inner, inner], |[outer, column]| {
        reduce(tabulate([len], |[step]| {
            x[(outer * len + step) * inner + column]
        }))
    })
}

fn fold(op: impl Fn(f64, f64) -> f64) -> impl Fn(Vec<f64>) -> f64 {
    move |values| values.into_iter().reduce(&op).unwrap()
}

#[test]
fn sums() {
    let x = integers(1, ROWS * COLS, -50, 50);
    let axes = [(120, 1), (ROWS, COLS), (COLS, 1), (3, 40), (5, 8), (8, 1)];
    Case::new("sums", &[&x]).gives(&axes.map(|(len, inner)| along(&x, len, inner, fold(f64::add))));
}

#[test]
fn extremes_take_the_first_of_equal_values() {
    let x = integers(2, ROWS * COLS, -3, 3);
    let position = |extreme: fn(f64, f64) -> f64| {
        move |values: Vec<f64>| {
            let best = fold(extreme)(values.clone());
            values.iter().position(|&value| value == best).unwrap() as f64
        }
    };
    Case::new("extremes", &[&x]).gives(&[
        along(&x, COLS, 1, fold(f64::max)),
        along(&x, ROWS, COLS, fold(f64::min)),
        along(&x, COLS, 1, position(f64::max)),
        along(&x, ROWS, COLS, position(f64::min)),
    ]);
}

#[test]
fn bitwise_reductions() {
    let x = integers(3, ROWS * COLS, -30_000, 30_000);
    Case::new("bitwise_reductions", &[&x]).gives(&[
        along(&x, ROWS, COLS, fold(on_bits(|a, b| a & b))),
        along(&x, ROWS, COLS, fold(on_bits(|a, b| a | b))),
        along(&x, COLS, 1, fold(on_bits(|a, b| a ^ b))),
    ]);
}

#[test]
fn scans_and_products() {
    let x = integers(4, ROWS * COLS, -9, 9);
    let column = |column: usize| x[column..].iter().step_by(COLS);
    Case::new("scans_and_products", &[&x]).gives(&[
        tabulate([ROWS, COLS], |[i, j]| column(j).take(i + 1).sum()),
        tabulate([ROWS, COLS], |[i, j]| column(j).take(i + 1).product()),
        tabulate([ROWS, COLS], |[i, j]| x[i * COLS..][..=j].iter().sum()),
        tabulate([ROWS, COLS], |[i, j]| column(j).skip(i).sum()),
        along(&x, ROWS, COLS, fold(f64::mul)),
    ]);
}
