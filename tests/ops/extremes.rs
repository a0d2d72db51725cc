//! The limits that the docs state for data outside the usual tolerances.

use ascend_aot::Device;
use ascend_aot::ops::{LayerNorm, Matmul};

#[test]
fn a_matmul_of_constants_stays_within_the_worst_case_of_a_sum() {
    let stream = Device::auto().unwrap().stream().unwrap();
    for k in [4096, 65_536] {
        let x = stream.upload_slice(&vec![0.1_f32; k], &[1, k]).unwrap();
        let product = Matmul::new()
            .transpose_y(true)
            .run(&stream, &x, &x)
            .unwrap();
        let exact = k as f64 * f64::from(0.1_f32).powi(2);
        let error = (f64::from(stream.download_vec(&product).unwrap()[0]) - exact).abs();
        assert!(error <= (3.0 + k as f64 / 2.0) * f64::from(f32::EPSILON) * exact);
    }
}

#[test]
fn layer_norm_is_right_up_to_its_stated_magnitude() {
    let stream = Device::auto().unwrap().stream().unwrap();
    for n in [2, 1000, 8192, 100_000] {
        let signs: Vec<f32> = (0..n)
            .map(|at| if at < n / 2 { 1.0 } else { -1.0 })
            .collect();
        let limit = 4e18 / (n as f32).sqrt();
        let row: Vec<_> = signs.iter().map(|sign| sign * limit).collect();
        let mut x = stream.upload_slice(&row, &[1, n]).unwrap();
        LayerNorm::new().run_in_place(&stream, &mut x).unwrap();
        for (found, sign) in stream.download_vec(&x).unwrap().iter().zip(&signs) {
            assert!((found - sign).abs() < 1e-5, "{found} for N = {n}");
        }
    }
}
