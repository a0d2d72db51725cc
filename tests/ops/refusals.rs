//! Bad arguments are refused by name, and empty calls succeed. Neither launches anything.

use ascend_aot::engine::Context;
use ascend_aot::ops::{
    Indices, LayerNorm, LayerNormShape, Matmul, MatmulShape, Reorder, ReorderShape, Shape,
};
use ascend_aot::{Device, Error, Result, Stream, Tensor, f16};

use crate::support::{assert_invalid, emulator};

/// A stream that fails the test if it is given a kernel.
struct Idle(Stream);

impl Idle {
    fn new() -> Self {
        let device = emulator().open().unwrap();
        device.emulator_control().unwrap().record_calls();
        Self(device.stream().unwrap())
    }

    fn tensor(&self, shape: &[usize]) -> Tensor<f16> {
        self.0.empty(shape).unwrap()
    }
}

impl Drop for Idle {
    fn drop(&mut self) {
        assert!(std::thread::panicking() || launches(self.0.device()) == 0);
    }
}

fn launches(device: &Device) -> usize {
    let calls = device.emulator_control().unwrap().take_calls();
    calls.iter().filter(|call| call.contains("Launch")).count()
}

#[track_caller]
fn assert_beyond_baseline<T: std::fmt::Debug>(result: Result<T>, reach: &str) {
    let error = result.unwrap_err();
    assert!(matches!(error, Error::Unsupported { .. }), "{error:?}");
    let message = error.to_string();
    assert!(
        message.contains("baseline") && message.contains(reach),
        "{message}"
    );
}

#[test]
fn the_call_log_shows_a_launch() {
    let idle = Idle::new();
    let indices = Indices::new(&idle.0, &[2], 3).unwrap();
    Reorder::new(&indices)
        .run(&idle.0, &idle.tensor(&[3, 2]))
        .unwrap();
    assert_eq!(launches(idle.0.device()), 1);
}

#[test]
fn a_bad_index_is_named_with_its_position() {
    let idle = Idle::new();
    for bad in [3, -1, -2, 1 << 32, i64::MIN] {
        match Indices::new(&idle.0, &[2, bad, 0, 7], 3) {
            Err(Error::IndexOutOfRange {
                position: 1,
                value,
                rows: 3,
                ..
            }) if value == bad => {}
            other => panic!("{bad} gave {other:?}"),
        }
    }
    let message = Indices::new(&idle.0, &[2_i32, -1, 0, 2], 3)
        .unwrap_err()
        .to_string();
    assert!(message.starts_with("`indices[1]` is -1"), "{message}");
    assert_invalid(Indices::new(&idle.0, &[0, u64::MAX], 3), "indices[1]");
    assert_invalid(
        Indices::new(&idle.0, &[1_i64 << 32], 1 << 33),
        "source_rows",
    );
}

#[test]
fn checked_indices_fit_only_their_own_number_of_rows() {
    let idle = Idle::new();
    let indices = Indices::new(&idle.0, &[2, 0], 3).unwrap();
    for (rows, baseline) in [(2, false), (4, false), (2, true)] {
        let x = idle.tensor(&[rows, 128]);
        assert_invalid(
            Reorder::new(&indices).baseline(baseline).run(&idle.0, &x),
            "x",
        );
    }
}

#[test]
fn layer_norm_checks_its_operands() {
    let idle = Idle::new();
    let (stream, x) = (&idle.0, idle.tensor(&[4, 8]));
    for baseline in [false, true] {
        let op = || LayerNorm::new().baseline(baseline);
        let wide = idle.tensor(&[8, 2]);
        let wrong = [&[7][..], &[9], &[1, 8], &[4, 8], &[]].map(|shape| idle.tensor(shape));
        let strided = wide.slice_columns(..1).unwrap();
        for parameter in wrong.iter().map(|tensor| &**tensor).chain([&*strided]) {
            assert_invalid(op().weight(parameter).run(stream, &x), "weight");
            assert_invalid(op().bias(parameter).run(stream, &x), "bias");
        }

        let mut eight_bytes = stream.empty(&[2]).unwrap();
        assert_invalid(op().rstd(&mut eight_bytes).run(stream, &x), "rstd");
        assert_invalid(
            op().mean(&mut stream.empty(&[5]).unwrap()).run(stream, &x),
            "mean",
        );
        let mut pairs = stream.empty(&[4, 2]).unwrap();
        assert_invalid(
            op().mean(&mut pairs.slice_columns_mut(..1).unwrap())
                .run(stream, &x),
            "mean",
        );

        for eps in [-1e-5, f32::NAN, f32::INFINITY] {
            assert_invalid(op().eps(eps).run(stream, &x), "eps");
        }
        assert_invalid(op().run_into(stream, &x, &mut idle.tensor(&[8, 4])), "out");
        assert_invalid(op().run(stream, &idle.tensor(&[])), "x");
        assert_invalid(
            op().mean(&mut eight_bytes)
                .run(stream, &idle.tensor(&[2, 0])),
            "x",
        );
    }
}

#[test]
fn matmul_checks_its_operands() {
    let idle = Idle::new();
    let (stream, x, y) = (&idle.0, idle.tensor(&[2, 3]), idle.tensor(&[3, 4]));
    for op in [Matmul::new(), Matmul::new().baseline(true)] {
        assert_invalid(op.run(stream, &idle.tensor(&[1, 2, 3]), &y), "x");
        assert_invalid(op.run(stream, &x, &idle.tensor(&[3])), "y");
        assert_invalid(op.run(stream, &x, &idle.tensor(&[4, 3])), "y");
        assert_invalid(op.transpose_y(true).run(stream, &x, &y), "y");
        for shape in [&[2][..], &[8], &[1, 4], &[4, 2], &[1, 2, 4], &[]] {
            assert_invalid(op.bias(&idle.tensor(shape)).run(stream, &x, &y), "bias");
        }
        assert_invalid(
            op.run_into(stream, &x, &y, &mut idle.tensor(&[4, 2])),
            "out",
        );
    }
    let mut far_apart = idle.tensor(&[2, 1 << 32]);
    let mut out = far_apart.slice_columns_mut(..4).unwrap();
    assert_invalid(Matmul::new().run_into(stream, &x, &y, &mut out), "out");
}

#[test]
fn reorder_checks_its_operands() {
    let idle = Idle::new();
    let (stream, x) = (&idle.0, idle.tensor(&[3, 2]));
    let indices = stream.zeros::<i32>(&[4]).unwrap();
    let op = || Reorder::on_device(&indices);
    assert_invalid(op().run(stream, &idle.tensor(&[3, 2, 2])), "x");
    assert_invalid(op().run_into(stream, &x, &mut idle.tensor(&[3, 2])), "out");
    assert_invalid(
        op().flag(&mut stream.zeros(&[0]).unwrap()).run(stream, &x),
        "flag",
    );
    assert_invalid(
        Reorder::on_device(&indices.reshaped(&[2, 2]).unwrap()).run(stream, &x),
        "indices",
    );
}

#[test]
fn sizes_that_the_kernels_cannot_count_are_refused() {
    let (context, most) = (&Context::of(Idle::new().0.device()), (1 << 31) - (1 << 16));
    LayerNormShape::<f32>::new(most, 1 << 20)
        .check(context)
        .unwrap();
    LayerNormShape::<f32>::new(1 << 20, most)
        .check(context)
        .unwrap();
    assert_invalid(
        LayerNormShape::<f32>::new(most + 1, 1).check(context),
        "rows",
    );
    assert_invalid(
        LayerNormShape::<f32>::new(1, usize::MAX).check(context),
        "columns",
    );
    let idle = Idle::new();
    for shape in [[0, 1 << 40], [1, 1 << 31]] {
        let result = LayerNorm::new()
            .baseline(true)
            .run(&idle.0, &idle.tensor(&shape));
        assert_invalid(result, "columns");
    }
    assert_invalid(MatmulShape::<f32>::new(1, 1, 1 << 31).check(context), "K");
    assert_invalid(
        MatmulShape::<f32>::new(most, most, 1).check(context),
        "tiles",
    );
    assert!(
        ReorderShape::<f16>::new(most, most, 1 << 20)
            .check(context)
            .is_ok()
    );
    assert_invalid(
        ReorderShape::<f32>::new(1, 1, most / 2 + 1).check(context),
        "columns",
    );
}

#[test]
fn a_shape_beyond_a_baseline_says_so() {
    let idle = Idle::new();
    let stream = &idle.0;
    let wide = idle.tensor(&[16, 256]);

    let layer_norm = || LayerNorm::new().baseline(true);
    assert_beyond_baseline(
        layer_norm().run(stream, &idle.tensor(&[65_536, 8])),
        "65535 rows",
    );
    assert_beyond_baseline(
        layer_norm().run(stream, &idle.tensor(&[1 << 15, 1 << 16])),
        "elements",
    );
    assert_beyond_baseline(
        layer_norm().run(stream, &wide.slice_columns(..8).unwrap()),
        "contiguous `x`",
    );
    assert_beyond_baseline(
        layer_norm().run_in_place(stream, &mut idle.tensor(&[2, 8])),
        "`weight`",
    );

    let (square, row) = (idle.tensor(&[16, 16]), idle.tensor(&[16]));
    let matmul = Matmul::new().baseline(true);
    let complete = matmul.bias(&square);
    for op in [matmul, matmul.bias(&row), complete.transpose_y(true)] {
        assert_beyond_baseline(op.run(stream, &square, &square), "[16, 16]");
    }
    assert_beyond_baseline(
        complete.run(stream, &wide, &idle.tensor(&[256, 16])),
        "[16, 16]",
    );
    assert_beyond_baseline(
        complete.run(stream, &square, &wide.slice_columns(..16).unwrap()),
        "contiguous `y`",
    );
    let single = stream.empty::<f32>(&[16, 16]).unwrap();
    assert_beyond_baseline(
        Matmul::new()
            .baseline(true)
            .bias(&single)
            .run(stream, &single, &single),
        "f16",
    );

    let reorder = |indices: &[u8], x: &ascend_aot::TensorRef<f16>| {
        let indices = Indices::new(stream, indices, x.rows()).unwrap();
        Reorder::new(&indices).baseline(true).run(stream, x)
    };
    assert_beyond_baseline(reorder(&[0], &wide), "128 or 1024");
    assert_beyond_baseline(
        reorder(&[0], &wide.slice_columns(..128).unwrap()),
        "contiguous `x`",
    );
    assert_beyond_baseline(reorder(&[0], &idle.tensor(&[1 << 21, 1024])), "elements");
    assert_beyond_baseline(
        reorder(&vec![0; 8 * 65_535 + 1], &idle.tensor(&[1, 1024])),
        "524280 rows",
    );
    let unchecked = stream.zeros::<i32>(&[1]).unwrap();
    let result = Reorder::on_device(&unchecked)
        .baseline(true)
        .run(stream, &idle.tensor(&[1, 128]));
    assert_beyond_baseline(result, "checked indices");
}

#[test]
fn an_empty_result_needs_no_launch() {
    let idle = Idle::new();
    let stream = &idle.0;
    for (shape, baseline) in [([0, 128], false), ([0, 128], true), ([3, 0], false)] {
        let op = LayerNorm::new().baseline(baseline);
        assert_eq!(op.run(stream, &idle.tensor(&shape)).unwrap().shape(), shape);
    }
    for [m, n] in [[0, 16], [16, 0]] {
        let out = Matmul::new().run(stream, &idle.tensor(&[m, 16]), &idle.tensor(&[16, n]));
        assert_eq!(out.unwrap().shape(), [m, n]);
    }
    for (indices, columns, baseline) in [(&[][..], 8, false), (&[], 128, true), (&[3_u8], 0, false)]
    {
        let checked = Indices::new(stream, indices, 4).unwrap();
        let out = Reorder::new(&checked)
            .baseline(baseline)
            .run(stream, &idle.tensor(&[4, columns]));
        assert_eq!(out.unwrap().shape(), [indices.len(), columns]);
    }
}
