//! From a file to the device.

use anyhow::Result;
use ascend_aot::{Element, Stream, Tensor};

use crate::tensor_file::{Stored, TensorFile};

pub fn upload<T: Element + Stored>(stream: &Stream, file: &TensorFile) -> Result<Tensor<T>> {
    let mut tensor = stream.empty(file.shape())?;
    let one_column = [tensor.len(), 1];
    file.for_each_piece(|range, elements: &[T]| {
        let mut column = tensor.reshaped_mut(&one_column)?;
        anyhow::Ok(stream.write(elements, &mut *column.slice_rows_mut(range)?)?)
    })?;
    Ok(tensor)
}
