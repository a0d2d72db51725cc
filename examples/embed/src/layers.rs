//! The layers that the library's three ops provide, each with its weights on the device.

use anyhow::Result;
use ascend_aot::ops::{Indices, LayerNorm, Matmul, Reorder};
use ascend_aot::{Float, Stream, Tensor, TensorRef};

use crate::weights::Weights;

/// A table with a row for each number.
pub struct Embedding<T: Float>(Tensor<T>);

impl<T: Float> Embedding<T> {
    pub fn load(weights: &Weights, name: &str) -> Result<Self> {
        Ok(Self(weights.upload([format!("{name}.weight")])?))
    }

    pub fn look_up(&self, stream: &Stream, numbers: &[u32]) -> Result<Tensor<T>> {
        let indices = Indices::new(stream, numbers, self.0.rows())?;
        Ok(Reorder::new(&indices).run(stream, &self.0)?)
    }
}

pub struct Linear<T: Float> {
    weight: Tensor<T>,
    bias: Tensor<T>,
}

impl<T: Float> Linear<T> {
    /// Several layers with one input become one matmul, with their results side by side.
    pub fn load(weights: &Weights, names: &[String]) -> Result<Self> {
        let joined = |part| weights.upload(names.iter().map(|name| format!("{name}.{part}")));
        Ok(Self {
            weight: joined("weight")?,
            bias: joined("bias")?,
        })
    }

    pub fn forward(&self, stream: &Stream, x: &TensorRef<T>) -> Result<Tensor<T>> {
        Ok(Matmul::new()
            .transpose_y(true)
            .bias(&self.bias)
            .run(stream, x, &self.weight)?)
    }
}

pub struct Norm<T: Float> {
    weight: Tensor<T>,
    bias: Tensor<T>,
    eps: f32,
}

impl<T: Float> Norm<T> {
    pub fn load(weights: &Weights, name: &str, eps: f32) -> Result<Self> {
        let part = |part| weights.upload([format!("{name}.{part}")]);
        Ok(Self {
            weight: part("weight")?,
            bias: part("bias")?,
            eps,
        })
    }

    pub fn apply(&self, stream: &Stream, x: &mut TensorRef<T>) -> Result<()> {
        let norm = LayerNorm::new()
            .weight(&self.weight)
            .bias(&self.bias)
            .eps(self.eps);
        Ok(norm.run_in_place(stream, x)?)
    }
}
