//! Shapes, views and copies, on whichever device `ASCEND_AOT_DEVICE` names.

use ascend_aot::ndarray::{Array, arr0, array, s};
use ascend_aot::{Device, Stream, bf16};

use crate::common::assert_refused;

fn stream() -> Stream {
    Device::auto().unwrap().stream().unwrap()
}

#[test]
fn arrays_of_any_rank_and_layout_round_trip() {
    let stream = stream();
    let cube = Array::from_iter(0..720_i64)
        .into_shape_with_order(vec![2, 3, 4, 5, 6])
        .unwrap();
    let reversed = cube.slice(s![.., ..;-1, 1.., ..;2, ..]).into_dyn();
    let (scalar, empty) = (arr0(7).into_dyn(), Array::zeros(vec![3, 0, 2]));
    for array in [cube.view(), cube.t(), reversed, scalar.view(), empty.view()] {
        let tensor = stream.upload(&array).unwrap();
        assert_eq!(tensor.shape(), array.shape());
        assert_eq!(stream.download(&tensor).unwrap(), array);
    }
}

#[test]
fn views_pick_what_ndarray_picks() {
    let stream = stream();
    let array = Array::from_iter(0..72_i32)
        .into_shape_with_order((2, 3, 12))
        .unwrap();
    let qkv = stream.upload(&array).unwrap();

    let keys = qkv.slice_columns(4..8).unwrap();
    assert!(!keys.is_contiguous());
    assert_eq!(
        stream.download(&keys).unwrap(),
        array.slice(s![.., .., 4..8]).into_dyn()
    );

    let second = keys.slice_rows(3..).unwrap();
    assert_eq!(
        stream.download(&second).unwrap(),
        array.slice(s![1, .., 4..8]).into_dyn()
    );

    let regrouped = keys.reshaped(&[3, 2, 4]).unwrap();
    assert_eq!(
        stream.download_vec(&regrouped).unwrap(),
        stream.download_vec(&keys).unwrap()
    );
    assert!(keys.slice_rows(..=0).unwrap().is_contiguous());
    assert!(
        stream
            .download_vec(&keys.slice_rows(6..).unwrap())
            .unwrap()
            .is_empty()
    );
}

#[test]
fn writes_through_a_view_leave_its_neighbours() {
    let stream = stream();
    let mut x = stream.upload(&Array::from_elem((3, 4), 9_u8)).unwrap();
    stream
        .clear(&mut x.slice_columns_mut(..1).unwrap())
        .unwrap();
    stream
        .write(&[1, 2, 3], &mut x.slice_columns_mut(2..3).unwrap())
        .unwrap();
    let corner = stream.upload(&array![[5, 6]]).unwrap();
    let mut last = x.slice_rows_mut(2..).unwrap();
    stream
        .copy(&corner, &mut last.slice_columns_mut(2..).unwrap())
        .unwrap();
    let expected = array![[0, 9, 1, 9], [0, 9, 2, 9], [0, 9, 5, 6]];
    assert_eq!(stream.download(&x).unwrap(), expected.into_dyn());
}

#[test]
fn a_write_under_another_shape_reaches_the_same_elements() {
    let stream = stream();
    let mut x = stream.zeros::<u8>(&[6]).unwrap();
    assert!(x.reshaped_mut(&[4, 2]).is_err());
    let mut pairs = x.reshaped_mut(&[3, 2]).unwrap();
    stream
        .write(&[1, 2, 3], &mut pairs.slice_columns_mut(1..).unwrap())
        .unwrap();
    assert_eq!(stream.download_vec(&x).unwrap(), [0, 1, 0, 2, 0, 3]);
}

#[test]
fn a_part_of_an_empty_tensor_is_an_empty_tensor() {
    let stream = stream();
    let mut no_tokens = stream.empty::<f32>(&[0, 6]).unwrap();
    let mut keys = no_tokens.slice_columns_mut(2..4).unwrap();
    assert!(keys.as_ptr().is_null());
    stream.clear(&mut keys).unwrap();
    assert_eq!(stream.download(&keys).unwrap().shape(), [0, 2]);
}

#[test]
fn reinterpreting_keeps_the_bits() {
    let stream = stream();
    let x = stream
        .upload_slice(&[bf16::NEG_ZERO, bf16::ONE], &[2])
        .unwrap();
    assert_eq!(
        stream.download_vec(&x.reinterpret::<u16>()).unwrap(),
        [0x8000, 0x3f80]
    );
}

#[test]
fn a_wrong_shape_is_named() {
    let stream = stream();
    let mut x = stream.zeros::<f32>(&[2, 6]).unwrap();
    assert_refused(x.reshaped(&[5]), "`shape` must be of 12 elements");
    assert_refused(x.slice_columns(..4).unwrap().reshaped(&[8]), "of 4 columns");
    assert_refused(
        x.slice_rows(1..3),
        "`rows` must be a range within 0..2, but is 1..3",
    );
    assert_refused(
        x.slice_columns(..=usize::MAX),
        "`columns` must be a range within 0..6",
    );
    assert_refused(
        stream.upload_slice(&[1], &[2]),
        "`data` must be 2 elements long",
    );
    assert_refused(
        stream.write(&[1.0], &mut x),
        "`data` must be 12 elements long",
    );
    assert_refused(
        stream.copy(&stream.zeros(&[6, 2]).unwrap(), &mut x),
        "`to` must be of shape [6, 2]",
    );
    for shape in [[usize::MAX, 2, 1], [1 << 40, 1 << 40, 0]] {
        assert_refused(stream.empty::<f32>(&shape), "small enough to address");
    }
    assert_refused(
        stream.device().pinned::<f32>(usize::MAX),
        "small enough to address",
    );
}
