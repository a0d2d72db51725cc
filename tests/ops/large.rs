//! Offsets past 2^31 elements. The emulator's memory costs only the pages that are touched.

use ascend_aot::ops::{Indices, LayerNorm, Matmul, Reorder};
use ascend_aot::{Stream, Tensor, TensorRef, f16};

use crate::support::{emulator, floats, upload};

/// With three rows, the last starts at element 2^31.
const STRIDE: usize = 1 << 30;

fn stream() -> Stream {
    emulator().open().unwrap().stream().unwrap()
}

/// Three rows, `STRIDE` apart, each starting with `pattern` repeated and times its number from 1.
fn spread(stream: &Stream, pattern: &[f32], columns: usize) -> Tensor<f16> {
    let mut storage = stream.empty(&[3, STRIDE]).unwrap();
    let row = |factor| {
        pattern
            .iter()
            .cycle()
            .take(columns)
            .map(move |value| value * factor)
    };
    let values: Vec<f32> = [1., 2., 3.].into_iter().flat_map(row).collect();
    stream
        .write(
            &floats(&values),
            &mut storage.slice_columns_mut(..columns).unwrap(),
        )
        .unwrap();
    storage
}

#[track_caller]
fn assert_holds(stream: &Stream, tensor: &TensorRef<f16>, expected: &[f32]) {
    assert_eq!(stream.download_vec(tensor).unwrap(), floats(expected));
}

#[test]
fn reorder_reads_and_writes_rows_2_to_the_30_apart() {
    let stream = stream();
    for columns in [8, 1000] {
        let (x, mut out) = (
            spread(&stream, &[1.], columns),
            spread(&stream, &[f32::NAN], columns),
        );
        let (x, mut out) = (
            x.slice_columns(..columns).unwrap(),
            out.slice_columns_mut(..columns).unwrap(),
        );
        let indices = Indices::new(&stream, &[2, 0, 1], 3).unwrap();
        Reorder::new(&indices)
            .run_into(&stream, &x, &mut out)
            .unwrap();
        assert_holds(
            &stream,
            &out,
            &[3., 1., 2.].map(|value| vec![value; columns]).concat(),
        );
    }
}

#[test]
fn reorder_reads_a_dense_row_at_element_2_to_the_31() {
    let stream = stream();
    let mut x = stream.empty::<f16>(&[524_289, 4096]).unwrap();
    stream
        .write(
            &floats(&[3.; 4096]),
            &mut x.slice_rows_mut(524_288..).unwrap(),
        )
        .unwrap();
    let indices = Indices::new(&stream, &[524_288], 524_289).unwrap();
    assert_holds(
        &stream,
        &Reorder::new(&indices).run(&stream, &x).unwrap(),
        &[3.; 4096],
    );
}

#[test]
fn layer_norm_reads_and_writes_rows_2_to_the_30_apart() {
    let stream = stream();
    for columns in [8, 400, 1000, 2000, 4000, 8000, 9000] {
        let (x, mut out) = (
            spread(&stream, &[0., 2.], columns),
            spread(&stream, &[f32::NAN], columns),
        );
        let (x, mut out) = (
            x.slice_columns(..columns).unwrap(),
            out.slice_columns_mut(..columns).unwrap(),
        );
        let mut mean = stream.empty(&[3]).unwrap();
        LayerNorm::new()
            .mean(&mut mean)
            .run_into(&stream, &x, &mut out)
            .unwrap();
        assert_holds(&stream, &out, &[-1., 1.].repeat(3 * columns / 2));
        assert_eq!(stream.download_vec(&mean).unwrap(), [1., 2., 3.]);
    }
}

#[test]
fn matmul_reads_and_writes_rows_2_to_the_30_apart() {
    let stream = stream();
    let (storage, mut out) = (
        spread(&stream, &[1., 0., 2.], 3),
        spread(&stream, &[f32::NAN], 3),
    );
    let (x, mut out) = (
        storage.slice_columns(..3).unwrap(),
        out.slice_columns_mut(..3).unwrap(),
    );
    let row = upload(&stream, &[1., 1., 1.], &[3]);
    let (plain, transposed) = (Matmul::new(), Matmul::new().transpose_y(true));
    for (op, expected) in [
        (plain, [7., 0., 14., 14., 0., 28., 21., 0., 42.]),
        (plain.bias(&x), [8., 0., 16., 16., 0., 32., 24., 0., 48.]),
        (
            transposed.bias(&row),
            [6., 11., 16., 11., 21., 31., 16., 31., 46.],
        ),
        (
            transposed.bias(&x),
            [6., 10., 17., 12., 20., 34., 18., 30., 51.],
        ),
    ] {
        op.run_into(&stream, &x, &x, &mut out).unwrap();
        assert_holds(&stream, &out, &expected);
    }
}

/// Here it is a later tile, not a row within the first, that starts at element 2^31.
#[test]
fn tiles_start_past_2_to_the_31() {
    let (stream, rows) = (stream(), 513);
    let [mut x, mut out] = [(); 2].map(|()| stream.empty::<f16>(&[rows, 1 << 22]).unwrap());
    let (mut x, mut out) = (
        x.slice_columns_mut(..2).unwrap(),
        out.slice_columns_mut(..2).unwrap(),
    );
    let values: Vec<f32> = (0..rows)
        .flat_map(|row| [row as f32, row as f32 + 2.])
        .collect();
    stream.write(&floats(&values), &mut x).unwrap();

    let identity = upload(&stream, &[1., 0., 0., 1.], &[2, 2]);
    Matmul::new()
        .run_into(&stream, &x, &identity, &mut out)
        .unwrap();
    assert_holds(&stream, &out, &values);
    Matmul::new()
        .bias(&x)
        .run_into(&stream, &x, &identity, &mut out)
        .unwrap();
    assert_holds(
        &stream,
        &out,
        &values.iter().map(|value| 2. * value).collect::<Vec<_>>(),
    );
    LayerNorm::new().run_into(&stream, &x, &mut out).unwrap();
    assert_holds(&stream, &out, &[-1., 1.].repeat(rows));
    let in_order = Indices::new(&stream, &Vec::from_iter(0..rows), rows).unwrap();
    Reorder::new(&in_order)
        .run_into(&stream, &x, &mut out)
        .unwrap();
    assert_holds(&stream, &out, &values);
}

#[test]
#[ignore = "writes 4 GiB: run scripts/check large"]
fn a_dense_tensor_of_more_than_2_to_the_31_elements_is_written_and_normalised() {
    let (stream, rows) = (stream(), 524_289);
    let source = upload::<f16>(
        &stream,
        &[[0., 2.].repeat(2048), [8., 4.].repeat(2048)].concat(),
        &[2, 4096],
    );
    let last_differs = Vec::from_iter((0..rows).map(|row| u8::from(row == rows - 1)));
    let indices = Indices::new(&stream, &last_differs, 2).unwrap();
    let mut x = Reorder::new(&indices).run(&stream, &source).unwrap();
    let mut mean = stream.empty(&[rows]).unwrap();
    LayerNorm::new()
        .mean(&mut mean)
        .run_in_place(&stream, &mut x)
        .unwrap();

    assert!(stream.download_vec(&mean).unwrap() == [vec![1.; rows - 1], vec![6.]].concat());
    assert_holds(
        &stream,
        &x.slice_rows(..1).unwrap(),
        &[-1., 1.].repeat(2048),
    );
    let last_two = [[-1., 1.].repeat(2048), [1., -1.].repeat(2048)].concat();
    assert_holds(&stream, &x.slice_rows(rows - 2..).unwrap(), &last_two);
}
