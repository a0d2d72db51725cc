use crate::harness::{Case, integers, tabulate};

#[test]
fn broadcasts() {
    let x = integers(1, 32, -99, 99);
    Case::new("broadcasts", &[&x]).gives(&[
        vec![3.0; 40],
        vec![x[0]; 40],
        tabulate([4, 16], |[_, column]| x[column]),
        tabulate([16, 32], |[row, _]| x[row]),
        tabulate([2, 4, 16], |[plane, _, column]| x[plane * 16 + column]),
    ]);
}

#[test]
fn transposes() {
    let x = integers(2, 512, -99, 99);
    let block = |plane, row, column| x[plane * 64 + row * 16 + column];
    Case::new("transposes", &[&x]).gives(&[
        tabulate([32, 16], |[column, row]| x[row * 32 + column]),
        tabulate([4, 2, 16], |[row, plane, column]| block(plane, row, column)),
        tabulate([16, 4, 2], |[column, row, plane]| block(plane, row, column)),
    ]);
}

#[test]
fn shuffles() {
    let (x, indices) = (integers(3, 96, -99, 99), integers(4, 32, 0, 31));
    let (first, second) = (&x[..32], &x[32..64]);
    let sorted = |values: &[f64], sign: f64| {
        let mut values = values.to_vec();
        values.sort_by(|a, b| (sign * a).total_cmp(&(sign * b)));
        values
    };
    Case::new("shuffles", &[&x, &indices]).gives(&[
        tabulate([32, 2], |[i, channel]| [first, second][channel][i]),
        tabulate([32], |[i]| x[2 * i]),
        tabulate([32], |[i]| x[2 * i + 1]),
        tabulate([32], |[i]| x[3 * i] + first[i]),
        tabulate([32], |[i]| first[indices[i] as usize]),
        tabulate([32], |[i]| first[31 - i]),
        [
            &x[..16],
            &tabulate([32], |[i]| first[i] + second[i]),
            &x[48..64],
        ]
        .concat(),
        sorted(first, 1.0),
        sorted(second, -1.0),
    ]);
}
