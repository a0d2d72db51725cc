//! The loader, on files that the format's own crate wrote. `crates/cli` tests damaged files.

use std::fs;
use std::path::Path;

use ascend_aot::ndarray::{Array3, Axis, Slice};
use ascend_aot::safetensors::{Checkpoint, load_joined};
use ascend_aot::{Device, bf16, f16};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use safetensors::Dtype;
use safetensors::tensor::TensorView;

fn save(path: &Path, tensors: &[(&str, Dtype, &[usize], &[u8])]) {
    let views = tensors.iter().map(|&(name, dtype, shape, bytes)| {
        (name, TensorView::new(dtype, shape.to_vec(), bytes).unwrap())
    });
    fs::write(path, safetensors::serialize(views, None).unwrap()).unwrap();
}

fn only<T: bytemuck::Pod>(dtype: Dtype, shape: &[usize], data: &[T]) -> Checkpoint {
    let file = tempfile::NamedTempFile::new().unwrap();
    save(
        file.path(),
        &[("w", dtype, shape, bytemuck::cast_slice(data))],
    );
    Checkpoint::open(file.path()).unwrap()
}

#[track_caller]
fn refuses<T: std::fmt::Debug>(result: ascend_aot::Result<T>, causes: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(
        causes.iter().all(|cause| message.contains(cause)),
        "{message}"
    );
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn slices_of_slices_are_those_of_an_array(
        cuts in prop::collection::vec((0..3usize, 0..6usize, 0..6usize), 0..4),
    ) {
        let mut array = Array3::from_shape_fn([3, 4, 5], |(i, j, k)| (i * 20 + j * 5 + k) as i32);
        let mut stored = only(Dtype::I32, &[3, 4, 5], array.as_slice().unwrap()).tensor("w").unwrap();
        for (axis, a, b) in cuts {
            let ends = array.shape()[axis] + 1;
            let range = (a % ends).min(b % ends)..(a % ends).max(b % ends);
            array.slice_axis_inplace(Axis(axis), Slice::from(range.clone()));
            stored = stored.slice(axis, range).unwrap();
        }
        prop_assert_eq!(stored.shape(), array.shape());
        prop_assert!(stored.read::<i32>().unwrap().iter().eq(&array));
        prop_assert!(stored.read::<u8>().unwrap().into_iter().eq(array.iter().map(|&x| x as u8)));
    }
}

#[test]
fn parts_of_several_pieces_are_joined_and_converted() {
    let (rows, columns) = (1100, 1001);
    let values: Vec<_> = (0..rows * columns).map(|at| at as f32).collect();
    let whole = only(Dtype::F32, &[rows, columns], &values)
        .tensor("w")
        .unwrap();
    let most = whole.slice(1, 1..columns).unwrap();
    let parts = [most.clone().slice(0, 7..9).unwrap(), most];

    let stream = Device::auto().unwrap().stream().unwrap();
    let joined = load_joined::<f64>(&stream, &parts).unwrap();
    assert_eq!(joined.shape(), [rows + 2, columns - 1]);
    let expected = (7..9)
        .chain(0..rows)
        .flat_map(|row| (1..columns).map(move |column| (row * columns + column) as f64));
    assert!(
        stream
            .download_vec(&joined)
            .unwrap()
            .into_iter()
            .eq(expected)
    );

    let [narrow, wide] = parts;
    let uneven = [narrow.slice(1, 0..5).unwrap(), wide];
    refuses(
        load_joined::<f32>(&stream, &uneven),
        &["[5]", "[1100, 1000]"],
    );
    refuses(load_joined::<f32>(&stream, &[]), &["`parts`", "empty"]);
}

#[test]
fn every_float_type_is_read() {
    let read = |checkpoint: Checkpoint| checkpoint.tensor("w").unwrap().read::<f32>().unwrap();
    let values = [1.5_f32, -448.0, 0.001953125];
    assert_eq!(read(only(Dtype::F64, &[3], &values.map(f64::from))), values);
    assert_eq!(
        read(only(Dtype::F16, &[3], &values.map(f16::from_f32))),
        values
    );
    assert_eq!(
        read(only(Dtype::BF16, &[3], &values.map(bf16::from_f32))),
        values
    );
    assert_eq!(
        read(only(Dtype::F8_E4M3, &[3], &[0x3c_u8, 0xfe, 0x01])),
        values
    );
    assert_eq!(
        read(only(Dtype::F8_E5M2, &[3], &[0x3e_u8, 0xdf, 0x18])),
        values
    );
    assert!(read(only(Dtype::F8_E4M3, &[1], &[0x7f_u8]))[0].is_nan());
}

#[test]
fn a_wrong_name_shape_kind_or_range_is_named() {
    let checkpoint = only(Dtype::F32, &[3], &[f32::INFINITY, 1.0, 1e5]);
    let tensor = || checkpoint.tensor("w").unwrap();
    refuses(checkpoint.tensor("x"), &["\"x\"", "nearest names: \"w\""]);
    refuses(tensor().expect_shape(&[4]), &["\"w\"", "[4]", "[3]"]);
    refuses(tensor().slice(0, 2..4), &["\"w\"", "2..4 on axis 0"]);
    refuses(tensor().slice(1, 0..0), &["axis 1"]);
    refuses(tensor().read::<i32>(), &["expected integers", "f32"]);
    refuses(tensor().read::<f16>(), &["100000.0 at position 2", "f16"]);
}

#[test]
fn shards_are_found_through_their_index() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    refuses(Checkpoint::open(&folder), &["neither model.safetensors"]);

    let index = path("model.safetensors.index.json");
    let map = r#"{"metadata": {}, "weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}"#;
    fs::write(&index, format!("\u{feff}{map}\r\n")).unwrap();
    save(&path("1.safetensors"), &[("a", Dtype::U8, &[1], &[1])]);
    refuses(
        Checkpoint::open(&folder),
        &["2.safetensors", "no such file"],
    );

    let with_stale_a = [
        ("a", Dtype::U8, &[1][..], &[9][..]),
        ("b", Dtype::U8, &[1], &[2]),
    ];
    save(&path("2.safetensors"), &with_stale_a);
    let checkpoint = Checkpoint::open(&folder).unwrap();
    let read = |name| checkpoint.tensor(name).unwrap().read::<u8>().unwrap();
    assert_eq!(checkpoint.names().map(read).collect::<Vec<_>>(), [[1], [2]]);

    let bytes = fs::read(path("2.safetensors")).unwrap();
    fs::write(path("2.safetensors"), &bytes[..bytes.len() - 1]).unwrap();
    refuses(Checkpoint::open(&folder), &["2.safetensors", "cut off"]);

    fs::write(&index, map.replace("2.safe", "../2.safe")).unwrap();
    refuses(
        Checkpoint::open(&folder),
        &["not a file in the index's folder"],
    );
}
