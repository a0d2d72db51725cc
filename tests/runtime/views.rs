//! The views that model code takes of its tensors.

use crate::common::*;

#[test]
fn two_parts_of_a_tensor_are_written_at_once() {
    emulated(|_, stream| {
        let mut x = stream.zeros::<i32>(&[3, 2]).unwrap();
        let (mut top, mut rest) = x.split_at_mut(1).unwrap();
        stream.write(&[1, 2], &mut top).unwrap();
        stream
            .copy(&top.at(0).unwrap(), &mut rest.at_mut(1).unwrap())
            .unwrap();
        assert_eq!(stream.download_vec(&x).unwrap(), [1, 2, 0, 0, 1, 2]);

        let (left, mut right) = x.split_columns_mut(1).unwrap();
        stream.copy(&left, &mut right).unwrap();
        assert_eq!(stream.download_vec(&x).unwrap(), [1, 1, 0, 0, 1, 1]);
    });
}

#[test]
fn a_view_outside_its_tensor_is_refused() {
    emulated(|_, stream| {
        let mut x = stream.zeros::<i32>(&[3, 10]).unwrap();
        assert_refused(x.at(3), "`index`");
        assert_refused(x.split_at_mut(4), "3");
        assert_refused(x.split_columns_mut(11), "10");
        assert_refused(x.heads(4), "10");
        assert_refused(x.heads(0), "10");
        assert_refused(x.slice_columns(1..4).unwrap().view_as::<i64>(), "8");
        assert_eq!(
            x.slice_columns(2..).unwrap().heads(4).unwrap().shape(),
            [3, 2, 4]
        );
    });
}

#[test]
fn a_capture_gives_back_its_closures_own_error() {
    emulated(|_, stream| {
        let failed =
            stream.try_capture::<Box<dyn std::error::Error>>(|_| Err("out of layers".into()));
        assert_refused(failed, "out of layers");
        let x = stream.upload_slice(&[7], &[1]).unwrap();
        assert_eq!(stream.download_vec(&x).unwrap(), [7]);
    });
}
