//! From a file to the device.

use anyhow::Result;
use ascend_aot::{Stream, Tensor};

use crate::tensor_file::{Stored, TensorFile};

pub fn upload<T: Stored>(stream: &Stream, file: &TensorFile) -> Result<Tensor<T>> {
    file.upload(stream)
}
