//! The library writes past many of these results. The compiler leaves room for that, so they must
//! be right, with nothing for the checker to find.

use crate::harness::{Case, integers, on_bits, tabulate};

#[test]
fn broadcasts() {
    let x = integers(1, 32, -60, 60);
    Case::new("odd_broadcasts", &[&x]).gives(&[
        tabulate([5, 19], |[_, column]| x[column]),
        tabulate([5, 19], |[row, _]| x[row]),
        tabulate([2, 9], |[row, _]| x[row]),
        tabulate([5, 3, 7], |[_, i, j]| x[i * 7 + j]),
        tabulate([3, 5, 7], |[i, _, j]| x[i * 7 + j]),
        tabulate([3, 7, 5], |[i, j, _]| x[i * 7 + j]),
        tabulate([5, 19], |[row, column]| x[row] + x[column]),
        tabulate([3, 5, 8], |[i, j, k]| x[i * 5 + j] - x[i * 8 + k]),
    ]);
}

/// With rows this wide, the compiler narrows a mask in place, in a loop with no barrier.
#[test]
fn masks() {
    let x = integers(2, 95, -5, 9);
    Case::new("odd_masks", &[&x]).gives(&[
        tabulate([5, 19], |[i, j]| match x[i] > 0.0 && x[j] > 0.0 {
            true => x[i * 19 + j],
            false => 2.0,
        }),
        tabulate([95], |[i]| f64::from(x[i] > 3.0)),
    ]);
}

#[test]
fn transposes_and_sums() {
    let x = integers(3, 105, -15, 15);
    let block = |i, j, k| x[i * 35 + j * 7 + k];
    Case::new("odd_moves", &[&x]).gives(&[
        tabulate([19, 5], |[column, row]| x[row * 19 + column]),
        tabulate([3, 2], |[column, row]| x[row * 3 + column]),
        tabulate([5, 3, 7], |[j, i, k]| block(i, j, k)),
        tabulate([7, 5, 3], |[k, j, i]| block(i, j, k)),
        x.chunks(7).map(|row| row.iter().sum()).collect(),
    ]);
}

#[test]
fn sorts_and_scans() {
    let x = integers(4, 105, -99, 99);
    let mut sorted = x[..15].to_vec();
    sorted
        .chunks_mut(5)
        .for_each(|row| row.sort_by(f64::total_cmp));
    let sums = tabulate([3, 5, 7], |[i, j, k]| {
        (0..=j).map(|j| x[i * 35 + j * 7 + k]).sum()
    });
    Case::new("odd_sorts_and_scans", &[&x]).gives(&[sorted, sums]);
}

#[test]
fn wraps() {
    let x = integers(5, 205, -999, 999);
    let and = on_bits(|a, b| ((a & b) as i8).into());
    let or = on_bits(|a, b| ((a | b) as i8).into());
    Case::new("odd_wraps", &[&x]).gives(&[
        tabulate([5, 41], |[i, j]| and(x[i * 41 + j], x[j])),
        tabulate([5, 41], |[i, j]| or(x[i * 41 + j], x[i])),
    ]);
}
