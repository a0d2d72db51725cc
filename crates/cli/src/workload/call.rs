//! One call of an op with every operand on the device, so that it can be launched many times.

use ascend_aot::ops::{Indices, LayerNorm, Matmul, Reorder};
use ascend_aot::{Result, Stream, Tensor};

use super::float_type::Real;

pub trait Call {
    /// Enqueues the op. It neither allocates nor waits.
    fn launch(&mut self, stream: &Stream) -> Result<()>;
}

pub struct LayerNormCall<T: Real> {
    pub x: Tensor<T>,
    pub weight: Option<Tensor<T>>,
    pub bias: Option<Tensor<T>>,
    pub eps: f32,
    pub baseline: bool,
    pub out: Tensor<T>,
    pub mean: Option<Tensor<f32>>,
    pub rstd: Option<Tensor<f32>>,
}

impl<T: Real> Call for LayerNormCall<T> {
    fn launch(&mut self, stream: &Stream) -> Result<()> {
        let mut op = LayerNorm::new().eps(self.eps).baseline(self.baseline);
        if let Some(weight) = &self.weight {
            op = op.weight(weight);
        }
        if let Some(bias) = &self.bias {
            op = op.bias(bias);
        }
        if let Some(mean) = &mut self.mean {
            op = op.mean(mean);
        }
        if let Some(rstd) = &mut self.rstd {
            op = op.rstd(rstd);
        }
        op.run_into(stream, &self.x, &mut self.out)
    }
}

pub struct MatmulCall<T: Real> {
    pub x: Tensor<T>,
    pub y: Tensor<T>,
    pub transpose_y: bool,
    pub bias: Option<Tensor<T>>,
    pub baseline: bool,
    pub out: Tensor<T>,
}

impl<T: Real> Call for MatmulCall<T> {
    fn launch(&mut self, stream: &Stream) -> Result<()> {
        let mut op = Matmul::new()
            .transpose_y(self.transpose_y)
            .baseline(self.baseline);
        if let Some(bias) = &self.bias {
            op = op.bias(bias);
        }
        op.run_into(stream, &self.x, &self.y, &mut self.out)
    }
}

/// The rows that a reorder takes.
pub enum RowChoice {
    Checked(Indices),
    OnDeviceI32(Tensor<i32>),
    OnDeviceI64(Tensor<i64>),
}

pub struct ReorderCall<T: Real> {
    pub x: Tensor<T>,
    pub rows: RowChoice,
    pub baseline: bool,
    pub out: Tensor<T>,
}

impl<T: Real> Call for ReorderCall<T> {
    fn launch(&mut self, stream: &Stream) -> Result<()> {
        let Self {
            x,
            rows,
            baseline,
            out,
        } = self;
        match rows {
            RowChoice::Checked(indices) => Reorder::new(indices)
                .baseline(*baseline)
                .run_into(stream, x, out),
            RowChoice::OnDeviceI32(indices) => Reorder::on_device(indices).run_into(stream, x, out),
            RowChoice::OnDeviceI64(indices) => Reorder::on_device(indices).run_into(stream, x, out),
        }
    }
}
