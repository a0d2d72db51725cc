//! A scratch folder to run the command in, and tensor files made without the command's own code.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Output};

use bytemuck::Pod;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_ascend-aot");

/// The shipped kernels, with their manifest and their bundle.
pub const KERNELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../kernels");

/// Two rows of four, which every new [`Folder`] has as `x.npy`.
pub const X: [f32; 8] = [1.0, 2.0, 3.0, 4.0, 10.0, 30.0, 20.0, 40.0];

/// Their LayerNorm, worked out in f64.
pub const NORMALISED: [f32; 8] = [
    -1.341635, -0.447212, 0.447212, 1.341635, -1.34164, 0.447213, -0.447213, 1.34164,
];

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("x.npy", npy("<f4", "(2, 4)", &X));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    pub fn mode(&self, name: &str) -> u32 {
        self.path(name).metadata().unwrap().permissions().mode() & 0o777
    }

    pub fn set_mode(&self, name: &str, mode: u32) {
        fs::set_permissions(self.path(name), Permissions::from_mode(mode)).unwrap();
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// The command with these space-separated arguments, and no other program within reach.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command
            .current_dir(&self.0)
            .env("PATH", "")
            .args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs on the emulator, under the shell's `ulimit` with each of these settings.
    pub fn run_capped(&self, limits: &[&str], arguments: &str) -> Ran {
        let limits: String = limits
            .iter()
            .map(|limit| format!("ulimit {limit} && "))
            .collect();
        let mut shell = Command::new("/bin/sh");
        shell
            .current_dir(&self.0)
            .env("ASCEND_AOT_DEVICE", "emulator");
        shell.args(["-c", &format!("{limits} exec \"$@\""), "sh", BINARY]);
        shell
            .args(arguments.split_whitespace())
            .output()
            .unwrap()
            .into()
    }

    /// The data of a `.npy` output, whose header must be the one that NumPy would write.
    #[track_caller]
    pub fn npy<T: Pod>(&self, name: &str, descriptor: &str, shape: &str) -> Vec<T> {
        let bytes = self.read(name);
        let header = npy::<u8>(descriptor, shape, &[]);
        assert_eq!(
            bytes[..header.len()].escape_ascii().to_string(),
            header.escape_ascii().to_string()
        );
        bytemuck::pod_collect_to_vec(&bytes[header.len()..])
    }

    #[track_caller]
    pub fn safetensor<T: Pod>(
        &self,
        file: &str,
        name: &str,
        dtype: Dtype,
        shape: &[usize],
    ) -> Vec<T> {
        let bytes = self.read(file);
        let tensor = SafeTensors::deserialize(&bytes)
            .unwrap()
            .tensor(name)
            .unwrap();
        assert_eq!((tensor.dtype(), tensor.shape()), (dtype, shape));
        bytemuck::pod_collect_to_vec(tensor.data())
    }
}

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.status, Some(0), "{self:?}");
        self
    }

    #[track_caller]
    pub fn notes(self, phrases: &[&str]) -> Self {
        assert_contains(&self.stderr, phrases);
        self
    }

    #[track_caller]
    pub fn fails(self, phrases: &[&str]) -> Self {
        assert_eq!(self.status, Some(1), "{self:?}");
        self.notes(phrases)
    }

    #[track_caller]
    pub fn exits_as_bad_usage(self, phrases: &[&str]) -> Self {
        assert_eq!(
            (self.status, self.stdout.as_str()),
            (Some(2), ""),
            "{self:?}"
        );
        self.notes(phrases)
    }
}

#[track_caller]
pub fn assert_contains(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}

#[track_caller]
pub fn assert_close(found: &[f32], expected: &[f32], tolerance: f32) {
    let close = found
        .iter()
        .zip(expected)
        .all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(
        close && found.len() == expected.len(),
        "{found:?} is not {expected:?}"
    );
}

/// A version 1 file in C order.
pub fn npy<T: Pod>(descriptor: &str, shape: &str, elements: &[T]) -> Vec<u8> {
    let header = format!("{{'descr': '{descriptor}', 'fortran_order': False, 'shape': {shape}, }}");
    npy_with_header(1, &header, elements)
}

pub fn npy_with_header<T: Pod>(version: u8, header: &str, elements: &[T]) -> Vec<u8> {
    let start = if version == 1 { 10 } else { 12 };
    let length = (start + header.len() + 1).next_multiple_of(64) - start;
    let mut bytes = [
        &b"\x93NUMPY"[..],
        &[version, 0],
        &(length as u32).to_le_bytes(),
    ]
    .concat();
    bytes.truncate(start);
    bytes.extend(header.bytes());
    bytes.resize(start + length - 1, b' ');
    bytes.push(b'\n');
    bytes.extend(bytemuck::cast_slice::<T, u8>(elements));
    bytes
}

/// A file of tensors that have one type.
pub fn safetensors<T: Pod>(dtype: Dtype, tensors: &[(&str, &[usize], &[T])]) -> Vec<u8> {
    let views = tensors.iter().map(|&(name, shape, elements)| {
        (
            name,
            TensorView::new(dtype, shape.to_vec(), bytemuck::cast_slice(elements)).unwrap(),
        )
    });
    safetensors::serialize(views, None).unwrap()
}

pub fn safetensors_header(json: &str) -> Vec<u8> {
    [&(json.len() as u64).to_le_bytes()[..], json.as_bytes()].concat()
}
