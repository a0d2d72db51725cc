//! Uploads tensors from `model.safetensors`.

use anyhow::{Context, Result, bail, ensure};
use ascend_aot::{Float, Stream, Tensor, bf16, f16};
use safetensors::{Dtype, SafeTensors};

pub struct Weights<'a> {
    tensors: SafeTensors<'a>,
    stream: &'a Stream,
}

impl<'a> Weights<'a> {
    pub fn new(file: &'a [u8], stream: &'a Stream) -> Result<Self> {
        ensure!(
            !file.starts_with(b"version https://git-lfs"),
            "this is a Git LFS pointer; fetch the file with `git lfs pull`"
        );
        Ok(Self {
            tensors: SafeTensors::deserialize(file)?,
            stream,
        })
    }

    /// The tensors of these names, joined along their first axis and converted to `T`.
    pub fn upload<T: Float>(&self, names: impl IntoIterator<Item = String>) -> Result<Tensor<T>> {
        let (mut values, mut shape, mut rows) = (Vec::new(), Vec::new(), 0);
        for name in names {
            let tensor = self.tensors.tensor(&name)?;
            shape = tensor.shape().to_vec();
            rows += shape
                .first()
                .with_context(|| format!("{name} has no axes"))?;
            let bytes = tensor.data();
            match tensor.dtype() {
                Dtype::F32 => values.extend(convert::<T, _, _>(bytes, f32::from_le_bytes)),
                Dtype::F16 => values.extend(convert::<T, _, _>(bytes, f16::from_le_bytes)),
                Dtype::BF16 => values.extend(convert::<T, _, _>(bytes, bf16::from_le_bytes)),
                other => bail!("{name} holds {other}, not floating-point numbers"),
            }
        }
        shape.splice(..1, [rows]);
        Ok(self.stream.upload_slice(&values, &shape)?)
    }
}

fn convert<T: Float, Stored: Float, const SIZE: usize>(
    bytes: &[u8],
    decode: fn([u8; SIZE]) -> Stored,
) -> impl Iterator<Item = T> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(move |&element| T::from_f32(decode(element).to_f32()))
}
