use crate::harness::{Case, integers, tabulate};

const M: usize = 20;
const K: usize = 40;
const N: usize = 24;

/// Small enough that bf16 holds every product's sum.
fn factors() -> (Vec<f64>, Vec<f64>) {
    (integers(1, M * K, -2, 2), integers(2, K * N, -3, 3))
}

/// The product of an M by K and a K by N matrix over the first `depth` of K.
fn product(a: &[f64], b: &[f64], depth: usize) -> Vec<f64> {
    tabulate([M, N], |[i, j]| {
        (0..depth).map(|k| a[i * K + k] * b[k * N + j]).sum()
    })
}

fn transposed(x: &[f64], columns: usize) -> Vec<f64> {
    tabulate([columns, x.len() / columns], |[column, row]| {
        x[row * columns + column]
    })
}

#[test]
fn plain_and_transposed_factors() {
    let (a, b) = factors();
    Case::new("dots", &[&a, &b]).gives(&[
        product(&a, &b, K),
        product(&transposed(&a, M), &b, K),
        product(&a, &transposed(&b, K), K),
    ]);
}

#[test]
fn integers_accumulate_in_32_bits() {
    let (a, b) = (integers(3, M * K, -128, 127), integers(4, K * N, -128, 127));
    Case::new("integer_dot", &[&a, &b]).gives(&[product(&a, &b, K)]);
}

#[test]
fn masked_factors_are_padded_with_zeros() {
    let (a, b) = factors();
    Case::new("masked_dot", &[&a, &b, &[13.0]]).gives(&[product(&a, &b, 13)]);
}

#[test]
fn a_bias_is_added_to_every_row() {
    let ((a, b), bias) = (factors(), integers(5, N, -99, 99));
    let plain = product(&a, &b, K);
    let biased = tabulate([M, N], |[i, j]| plain[i * N + j] + bias[j]);
    Case::new("biased_dot", &[&a, &b, &bias]).gives(&[biased]);
}

#[test]
fn vector_cores_work_before_and_after_the_cube() {
    let (a, b) = factors();
    let halved_magnitudes: Vec<_> = a.iter().map(|a| a.abs() / 2.0).collect();
    Case::new("mixed_dot", &[&a, &b]).gives(&[product(&halved_magnitudes, &b, K)]);
}
