//! Looking for a launch's new NaN or infinity on a card, which does not report one itself.
//!
//! A pointer's tensor is taken to run to the end of its allocation. So stale NaN beside an input
//! can hide a report. An argument that is written is not counted as an input.

use super::Stream;
use crate::error::{Error, Result};
use crate::kernel::{Arg, Kernel, Memory};
use crate::tensor::Region;
use crate::{DType, TensorViewMut, bf16, f16};

/// The float arguments before a launch, as the bytes of each.
pub(super) struct Before(Vec<Vec<u8>>);

impl Stream {
    /// `None` if an input is not finite already, or the stream is being captured.
    pub(super) fn before_launch(
        &self,
        kernel: &Kernel,
        args: &[Arg<'_>],
    ) -> Result<Option<Before>> {
        if !self.lane.state.lock().may_wait() {
            return Ok(None);
        }
        let mut contents = Vec::new();
        for (parameter, arg) in kernel.parameters().iter().zip(args) {
            let bytes = self.floats_of(parameter.dtype(), arg)?;
            if !parameter.is_written() && first_new(parameter.dtype(), &[], &bytes).is_some() {
                return Ok(None);
            }
            contents.push(bytes);
        }
        Ok(Some(Before(contents)))
    }

    pub(super) fn after_watched_launch(
        &self,
        kernel: &Kernel,
        args: &[Arg<'_>],
        before: &Before,
    ) -> Result<()> {
        let written = kernel
            .parameters()
            .iter()
            .zip(args)
            .zip(&before.0)
            .filter(|((each, _), _)| each.is_written());
        for ((parameter, arg), before) in written {
            let dtype = parameter.dtype();
            if let Some((element, value)) = first_new(dtype, before, &self.floats_of(dtype, arg)?) {
                let (kernel, argument) = (kernel.to_string(), parameter.name().to_owned());
                return Err(Error::NotFinite {
                    kernel,
                    argument,
                    element,
                    value,
                });
            }
        }
        Ok(())
    }

    fn floats_of(&self, dtype: DType, arg: &Arg<'_>) -> Result<Vec<u8>> {
        let (Memory::Ours(block), DType::F16 | DType::Bf16 | DType::F32) = (arg.memory(), dtype)
        else {
            return Ok(Vec::new());
        };
        let skipped = (arg.field().0 - block.address()) as usize;
        // An empty view may start past its block.
        let mut region =
            Region::bytes_at(0, block.bytes().saturating_sub(skipped)).within(block.clone());
        region.address = arg.field().0;
        self.download_vec(&TensorViewMut::<u8>::new(region))
    }
}

/// The first element that is not finite, and is not as it was.
fn first_new(dtype: DType, before: &[u8], after: &[u8]) -> Option<(usize, f32)> {
    let size = dtype.size();
    after
        .chunks_exact(size)
        .enumerate()
        .find_map(|(at, bytes)| {
            let value = match dtype {
                DType::F16 => bytemuck::pod_read_unaligned::<f16>(bytes).to_f32(),
                DType::Bf16 => bytemuck::pod_read_unaligned::<bf16>(bytes).to_f32(),
                _ => bytemuck::pod_read_unaligned(bytes),
            };
            (!value.is_finite() && before.get(at * size..(at + 1) * size) != Some(bytes))
                .then_some((at, value))
        })
}
