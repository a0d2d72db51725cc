//! Seeded properties of the readers and writers. `tests/cli/files.rs` has the named cases.

use std::fs;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::location::Location;
use super::{Outputs, Saved, TensorFile};

fn save(path: &Path, shape: &[usize], elements: Vec<f32>) {
    let mut outputs = Outputs::default();
    let slot = outputs.tensor("--out", "out", path).unwrap();
    let saved = Saved::tensor(slot, shape, |range| Ok(elements[range].to_vec()));
    outputs.commit(&[saved]).unwrap();
}

fn small_file(name: &str) -> (tempfile::TempDir, PathBuf, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    save(&path, &[3], vec![1.0, 2.0, 3.0]);
    let bytes = fs::read(&path).unwrap();
    (folder, path, bytes)
}

fn file_name() -> impl Strategy<Value = &'static str> {
    prop_oneof![Just("a.npy"), Just("a.safetensors")]
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_shape_and_bits_come_back(name in file_name(), shape in prop::collection::vec(0..4usize, 0..4), seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        let bits: Vec<_> = (0..shape.iter().product()).map(|_| random.u32(..)).collect();
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        save(&path, &shape, bits.iter().copied().map(f32::from_bits).collect());
        let file = TensorFile::open("--x", &path).unwrap();
        prop_assert_eq!(file.shape(), shape);
        prop_assert_eq!(bytemuck::cast_vec::<f32, u32>(file.read().unwrap()), bits);
    }

    #[test]
    fn a_damaged_header_is_refused_or_describes_data_that_is_there(
        name in file_name(),
        edits in prop::collection::vec((0..72usize, prop_oneof![any::<u8>(), b'0'..=b'9']), 1..4),
    ) {
        let (_folder, path, mut bytes) = small_file(name);
        for (position, byte) in edits {
            bytes[position] = byte;
        }
        fs::write(&path, bytes).unwrap();
        if let Ok(file) = TensorFile::open("--x", &path) {
            let len = file.read::<f64>().map(|data| data.len())
                .or_else(|_| file.read::<i64>().map(|data| data.len()))
                .unwrap();
            prop_assert_eq!(len * file.scalar().size(), 12);
        }
    }
}

#[test]
fn a_file_cut_at_any_byte_is_called_cut_off() {
    for name in ["a.npy", "a.safetensors"] {
        let (_folder, path, bytes) = small_file(name);
        for len in 1..bytes.len() {
            fs::write(&path, &bytes[..len]).unwrap();
            let message = TensorFile::open("--x", &path).unwrap_err().to_string();
            assert!(message.contains("cut off"), "{name} at {len}: {message}");
        }
    }
}

#[test]
fn an_output_is_split_only_after_an_extension() {
    for (text, path, name) in [
        ("a:b.npy", "a:b.npy", None),
        ("12:30/a.safetensors", "12:30/a.safetensors", None),
        (
            "12:30/a.SafeTensors:block:0.w",
            "12:30/a.SafeTensors",
            Some("block:0.w"),
        ),
        (
            "a.safetensors:old/b.safetensors:w",
            "a.safetensors:old/b.safetensors",
            Some("w"),
        ),
    ] {
        let expected = Location {
            path: path.into(),
            name: name.map(String::from),
        };
        assert_eq!(Location::of_output(Path::new(text)), expected);
    }
}
