use std::ops::Add;

use crate::harness::{Case, INITIAL, integers, on_bits, tabulate};

const LEN: usize = 32;
const PROGRAMS: usize = 6;

/// What is left after every program has combined its row of `x` with the output.
fn combined(x: &[f64], op: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    tabulate([LEN], |[i]| {
        x[i..].iter().step_by(LEN).copied().fold(INITIAL, &op)
    })
}

#[test]
fn transfers() {
    const COUNT: usize = 11;
    let (x, mut indices) = (integers(1, 64, -99, 99), integers(2, LEN, 0, 63));
    indices[0] = COUNT as f64;
    Case::new("transfers", &[&x, &indices]).gives(&[
        tabulate([LEN], |[i]| if i < COUNT { x[i] } else { 9.0 }),
        tabulate([LEN], |[i]| if i >= COUNT { x[i] } else { 9.0 }),
        tabulate([3, 5], |[row, column]| x[1 + row * 20 + column]),
        tabulate([LEN], |[i]| x[indices[i] as usize]),
        vec![4.0; 8],
    ]);
}

#[test]
fn atomic_transfers() {
    let x = integers(3, PROGRAMS * LEN, -20, 30);
    Case::new("atomic_transfers", &[&x])
        .programs(PROGRAMS)
        .gives(&[
            combined(&x, f64::add),
            combined(&x, f64::max),
            combined(&x, f64::min),
        ]);
}

#[test]
fn locked_updates() {
    let mut x = integers(4, PROGRAMS * LEN, 4, 11);
    assert!(
        x[..LEN].contains(&INITIAL),
        "some comparison of the swap should succeed"
    );
    // Keeps some of the initial bits through all the ands.
    x[LEN..]
        .iter_mut()
        .step_by(2)
        .for_each(|value| *value = 23.0);
    Case::new("locked_updates", &[&x])
        .programs(PROGRAMS)
        .gives(&[
            combined(&x, on_bits(|a, b| a & b)),
            combined(&x, on_bits(|a, b| a | b)),
            combined(&x, on_bits(|a, b| a ^ b)),
            tabulate([LEN], |[i]| {
                if x[i] == INITIAL {
                    INITIAL + 100.0
                } else {
                    INITIAL
                }
            }),
            x[..LEN].to_vec(),
        ]);
}

#[test]
fn printing_leaves_values_as_they_are() {
    let x = integers(5, 4, -9, 9);
    Case::new("printed_copy", &[&x]).gives(std::slice::from_ref(&x));
}
