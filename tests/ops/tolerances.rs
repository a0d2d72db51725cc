//! The tolerances are tight enough to catch a wrong result.

use ascend_aot::testing::Expected;
use ascend_aot::{DType, Float, f16};

use crate::support::random;
use crate::support::reference;

fn rounded<T: Float>(expected: &Expected) -> Vec<T> {
    expected
        .values
        .iter()
        .map(|&value| T::from_f32(value as f32))
        .collect()
}

/// The exact result passes. With any one sizeable element off by `error` of itself, it fails.
fn assert_catches<T: Float>(expected: &Expected, error: f32) {
    let mut result = rounded::<T>(expected);
    assert!(reference::compare(expected, &result).passed());
    assert!(!reference::compare(expected, &result[1..]).passed());

    let typical = expected.values.iter().map(|v| v.abs()).sum::<f64>() / result.len() as f64;
    for at in (0..result.len()).filter(|&at| expected.values[at].abs() >= typical) {
        let right = result[at];
        for factor in [1.0 + error, 1.0 - error, f32::NAN] {
            result[at] = T::from_f32(right.to_f32() * factor);
            let comparison = reference::compare(expected, &result);
            assert!(
                !comparison.passed(),
                "{} missed {:?} for {right:?}",
                T::DTYPE,
                result[at]
            );
            assert_eq!(comparison.position, at);
        }
        result[at] = right;
    }
}

#[test]
fn one_perturbed_element_is_caught() {
    fn check<T: Float>() {
        let [layer_norm_error, matmul_error] = match T::DTYPE {
            DType::F16 => [0.002; 2],
            DType::Bf16 => [0.016; 2],
            _ => [5e-6, 2e-5],
        };
        let [x, weight, bias] = [1, 2, 3].map(|seed| random::<T>(seed, 128, 0.0));
        let layer_norm = reference::layer_norm(&x, 128, Some(&weight), Some(&bias), 1e-5);
        assert_catches::<T>(&layer_norm.y, layer_norm_error);

        let [x, y] = [4, 5].map(|seed| random::<T>(seed, 8 * 128, 0.0));
        assert_catches::<T>(
            &reference::matmul(&x, &y, None, [8, 8, 128], false),
            matmul_error,
        );
    }
    for_each_float!(check());
}

#[test]
fn the_usual_layer_norm_mistakes_are_caught() {
    let x = random::<f32>(1, 4096, 0.0);
    let expected = reference::layer_norm(&x, 4096, None, None, 1e-5).y;
    let unbiased: Vec<f32> = rounded::<f32>(&expected)
        .iter()
        .map(|y| y * (4095.0_f32 / 4096.0).sqrt())
        .collect();
    assert!(
        !reference::compare(&expected, &unbiased).passed(),
        "dividing by N - 1"
    );
    let other_eps = reference::layer_norm(&x, 4096, None, None, 1e-4).y;
    assert!(
        !reference::compare(&expected, &rounded::<f32>(&other_eps)).passed(),
        "another eps"
    );

    let x = random::<f32>(1, 100, 1e3);
    let mean = x.iter().sum::<f32>() / 100.0;
    let variance = x.iter().map(|x| x * x).sum::<f32>() / 100.0 - mean * mean;
    let one_pass: Vec<f32> = x
        .iter()
        .map(|x| (x - mean) / (variance + 1e-5).sqrt())
        .collect();
    let expected = reference::layer_norm(&x, 100, None, None, 1e-5).y;
    assert!(
        !reference::compare(&expected, &one_pass).passed(),
        "a one-pass variance"
    );
}

#[test]
fn a_matmul_that_accumulates_in_f16_is_caught() {
    let [x, y] = [4, 5].map(|seed| random::<f16>(seed, 4 * 512, 0.0));
    let dot =
        |(x, y): (&[f16], &[f16])| x.iter().zip(y).fold(f16::ZERO, |sum, (&x, &y)| sum + x * y);
    let pairs = x
        .chunks(512)
        .flat_map(|row| y.chunks(512).map(move |column| (row, column)));
    let result: Vec<f16> = pairs.map(dot).collect();
    assert!(
        !reference::compare(&reference::matmul(&x, &y, None, [4, 4, 512], true), &result).passed()
    );
}
