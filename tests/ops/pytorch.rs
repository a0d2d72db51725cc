//! The ops and their baselines against PyTorch's results, from `fixtures/generate.py`.

use ascend_aot::ops::{Indices, LayerNorm, Matmul, Reorder};
use ascend_aot::{DType, Element, Float, Stream, bf16};
use safetensors::SafeTensors;

use crate::support::reference;
use crate::support::{same_bits, stream};

struct Fixture(SafeTensors<'static>);

impl Fixture {
    fn new(bytes: &'static [u8]) -> Self {
        Self(SafeTensors::deserialize(bytes).unwrap())
    }

    fn values<T: Element>(&self, name: &str) -> Vec<T> {
        let tensor = self.0.tensor(name).unwrap();
        tensor
            .data()
            .chunks(size_of::<T>())
            .map(bytemuck::pod_read_unaligned)
            .collect()
    }

    /// The leading rows and columns of an input.
    fn corner<T: Float>(&self, name: &str, rows: usize, columns: usize) -> Vec<T> {
        let width = *self.0.tensor(name).unwrap().shape().last().unwrap();
        let values = self.values::<bf16>(name);
        let corner = values
            .chunks(width)
            .take(rows)
            .flat_map(|row| &row[..columns]);
        corner.map(|value| T::from_f32(value.to_f32())).collect()
    }

    /// The sizes and values of the `count` results in `group`.
    fn results<T: Float, const N: usize>(
        &self,
        group: &str,
        count: usize,
    ) -> Vec<([usize; N], Vec<T>)> {
        let prefix = format!("{}/{group}", T::DTYPE);
        let result = |name: &str| {
            let sizes: Vec<_> = name
                .strip_prefix(&prefix)?
                .split('x')
                .map(|n| n.parse().unwrap())
                .collect();
            Some((sizes.try_into().unwrap(), self.values(name)))
        };
        let results: Vec<_> = self.0.names().into_iter().filter_map(result).collect();
        assert_eq!(results.len(), count, "results under {prefix}");
        results
    }
}

#[track_caller]
fn assert_close<T: Float>(
    found: &[T],
    pytorch: &[T],
    tolerance: impl Fn(usize) -> f64,
    context: &str,
) {
    assert_eq!(found.len(), pytorch.len());
    for (at, (found, pytorch)) in found.iter().zip(pytorch).enumerate() {
        let error = (f64::from(found.to_f32()) - f64::from(pytorch.to_f32())).abs();
        assert!(
            error <= tolerance(at),
            "{} {context}: element {at} is {found:?}, not {pytorch:?}",
            T::DTYPE
        );
    }
}

#[test]
fn layer_norm_matches() {
    fn check<T: Float>(stream: &Stream, fixture: &Fixture) {
        for ([m, n], pytorch) in fixture.results::<T, 2>("", 8) {
            let x = fixture.corner::<T>("x", m, n);
            let [weight, bias] = ["weight", "bias"].map(|name| fixture.corner::<T>(name, 1, n));
            let exact = reference::layer_norm(&x, n, Some(&weight), Some(&bias), 1e-5).y;

            let x = stream.upload_slice(&x, &[m, n]).unwrap();
            let [weight, bias] = [weight, bias].map(|v| stream.upload_slice(&v, &[n]).unwrap());
            for baseline in [false, true] {
                let op = LayerNorm::new()
                    .weight(&weight)
                    .bias(&bias)
                    .eps(1e-5)
                    .baseline(baseline);
                let y = stream.download_vec(&op.run(stream, &x).unwrap()).unwrap();
                let context = format!("{m}x{n}, baseline {baseline}");
                assert_close(&y, &pytorch, |at| exact.tolerances[at], &context);
            }
        }
    }
    let (stream, fixture) = (
        stream(),
        Fixture::new(include_bytes!("fixtures/layer_norm.safetensors")),
    );
    for_each_float!(check(&stream, &fixture));
}

#[test]
fn matmul_matches() {
    fn check<T: Float>(stream: &Stream, fixture: &Fixture, group: &str) {
        for ([m, n, k], pytorch) in fixture.results::<T, 3>(group, 4) {
            let (x, y) = (
                fixture.corner::<T>("x", m, k),
                fixture.corner::<T>("y", k, n),
            );
            let (bias, bias_shape) = match group {
                "row/" => (Some(fixture.corner::<T>("bias", 1, n)), vec![n]),
                "full/" => (Some(fixture.corner::<T>("bias", m, n)), vec![m, n]),
                _ => (None, vec![]),
            };
            // PyTorch rounds the product to `T` before it adds the bias.
            let product = reference::matmul(&x, &y, None, [m, n, k], false);
            let exact = reference::matmul(&x, &y, bias.as_deref(), [m, n, k], false);
            let tolerance = |at| exact.tolerances[at] + product.tolerances[at] / 2.0;

            let x = stream.upload_slice(&x, &[m, k]).unwrap();
            let y = ndarray::Array::from_shape_vec((k, n), y).unwrap();
            let (y, transposed) = (stream.upload(&y).unwrap(), stream.upload(&y.t()).unwrap());
            let bias = bias.map(|bias| stream.upload_slice(&bias, &bias_shape).unwrap());
            let op = bias
                .as_ref()
                .map_or(Matmul::new(), |bias| Matmul::new().bias(bias));
            let mut calls = vec![(op, &y), (op.transpose_y(true), &transposed)];
            if (T::DTYPE, group, [m, n, k]) == (DType::F16, "full/", [16; 3]) {
                calls.push((op.baseline(true), &y));
            }
            for (op, y) in calls {
                let out = stream
                    .download_vec(&op.run(stream, &x, y).unwrap())
                    .unwrap();
                assert_close(&out, &pytorch, tolerance, &format!("{m}x{n}x{k}, {op:?}"));
            }
        }
    }
    let (stream, fixture) = (
        stream(),
        Fixture::new(include_bytes!("fixtures/matmul.safetensors")),
    );
    for group in ["none/", "row/", "full/"] {
        for_each_float!(check(&stream, &fixture, group));
    }
}

#[test]
fn reorder_matches() {
    fn check<T: Float>(stream: &Stream, fixture: &Fixture) {
        let indices = Indices::new(stream, &fixture.values::<i64>("indices"), 5).unwrap();
        for ([width], pytorch) in fixture.results::<T, 1>("", 3) {
            let x = stream
                .upload_slice(&fixture.corner::<T>("x", 5, width), &[5, width])
                .unwrap();
            for baseline in [false, width >= 128] {
                let out = Reorder::new(&indices)
                    .baseline(baseline)
                    .run(stream, &x)
                    .unwrap();
                assert!(
                    same_bits(&stream.download_vec(&out).unwrap(), &pytorch),
                    "{} {width}",
                    T::DTYPE
                );
            }
        }
    }
    let (stream, fixture) = (
        stream(),
        Fixture::new(include_bytes!("fixtures/reorder.safetensors")),
    );
    for_each_float!(check(&stream, &fixture));
}
