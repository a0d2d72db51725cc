//! An op's floating-point inputs, which all take the type of `--x`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ascend_aot::{Stream, Tensor};

use crate::console;
use crate::tensor_file::TensorFile;
use crate::upload::upload;
use crate::workload::{FloatType, Real};

pub fn open_x(path: &Path) -> Result<(TensorFile, FloatType)> {
    let x = TensorFile::open("--x", path)?;
    let float_type = FloatType::computing(x.scalar());
    console::note(x.note(float_type.scalar()));
    Ok((x, float_type))
}

pub fn open(argument: &str, path: &Path, float_type: FloatType) -> Result<TensorFile> {
    let file = TensorFile::open(argument, path)?;
    console::note(file.note(float_type.scalar()));
    Ok(file)
}

pub fn open_optional(
    argument: &str,
    path: &Option<PathBuf>,
    float_type: FloatType,
) -> Result<Option<TensorFile>> {
    path.as_ref()
        .map(|path| open(argument, path, float_type))
        .transpose()
}

pub fn upload_optional<T: Real>(
    stream: &Stream,
    file: &Option<TensorFile>,
) -> Result<Option<Tensor<T>>> {
    file.as_ref().map(|file| upload(stream, file)).transpose()
}
