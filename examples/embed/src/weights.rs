//! Uploads tensors from the model's files.

use ascend_aot::safetensors::{Checkpoint, load_joined};
use ascend_aot::{Float, Result, Stream, Tensor};

pub struct Weights<'a> {
    pub checkpoint: Checkpoint,
    pub stream: &'a Stream,
}

impl Weights<'_> {
    /// The tensors of these names, joined along their first axis and converted to `T`.
    pub fn upload<T: Float>(&self, names: impl IntoIterator<Item = String>) -> Result<Tensor<T>> {
        let parts = names.into_iter().map(|name| self.checkpoint.tensor(&name));
        load_joined(self.stream, &parts.collect::<Result<Vec<_>>>()?)
    }
}
