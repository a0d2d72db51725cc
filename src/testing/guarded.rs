//! Device memory with a known pattern around and between a tensor's rows.
//!
//! The pattern is a NaN, so a stray read spoils the result. A stray write shows when the memory is
//! read back, and so does an element of an output that was never written.

use super::numbers::cycled;
use super::operands::Untyped;
use super::parameter::Gaps;
use super::request::Slot;
use crate::tensor::Region;
use crate::{DType, Result, Stream, Tensor};

/// More than the widest vector access.
const MARGIN_BYTES: usize = 1024;

/// One element that no computation gives.
pub(super) fn guard(dtype: DType) -> &'static [u8] {
    match dtype.size() {
        1 => &[0x80],
        size => &[0xfe, 0xff, 0xfe, 0xff, 0xfe, 0xff, 0xfe, 0xff][..size],
    }
}

pub(super) struct Guarded {
    storage: Tensor<u8>,
    margin: usize,
    pub(super) tensor: Untyped,
}

impl Guarded {
    /// With `gap` elements after each row, if the op takes that. A dense input has no margins: its
    /// allocation then ends with its data, and the emulator's checker sees any read past it.
    pub(super) fn new(stream: &Stream, slot: Slot<'_>, gap: usize) -> Result<Self> {
        let (shape, size) = (slot.parameter.view_shape(slot.shape), slot.dtype.size());
        let dense = Region::dense(&shape, size)?;
        let takes_gaps = slot.parameter.gaps != Gaps::Nowhere;
        let gap = if takes_gaps { gap } else { 0 };
        let has_margins = gap > 0 || slot.parameter.is_written();
        let margin = if has_margins { MARGIN_BYTES } else { 0 };
        let stride = dense.columns + gap;
        let storage = stream.empty::<u8>(&[dense.rows * stride * size + 2 * margin])?;

        let start = storage.region().address + margin as u64;
        let mut region = Region::raw(start, &shape, stride, size)?;
        if region.len() > 0 {
            region.block.clone_from(&storage.region().block);
        }
        let dtype = slot.dtype;
        Ok(Self {
            storage,
            margin,
            tensor: Untyped { dtype, region },
        })
    }

    /// The memory with the tensor's bytes, if any are given, in their places among the guards.
    fn image(&self, bytes: &[u8]) -> Vec<u8> {
        let mut image = cycled(guard(self.tensor.dtype), self.storage.len());
        let [length, stride] = self.run();
        for (row, bytes) in bytes.chunks(length.max(1)).enumerate() {
            image[self.margin + row * stride..][..length].copy_from_slice(bytes);
        }
        image
    }

    /// The bytes of an unbroken run of elements, and the distance between two.
    fn run(&self) -> [usize; 2] {
        let region = &self.tensor.region;
        match region.is_contiguous() {
            true => [region.bytes(); 2],
            false => [region.columns, region.row_stride].map(|len| len * region.element_size),
        }
    }

    pub(super) fn write(&mut self, stream: &Stream, bytes: &[u8]) -> Result<()> {
        stream.write(&self.image(bytes), &mut self.storage)
    }

    /// The tensor's bytes, or `None` if anything around them has changed.
    pub(super) fn read(&self, stream: &Stream) -> Result<Option<Vec<u8>>> {
        let image = stream.download_vec(&self.storage)?;
        let [length, stride] = self.run();
        let rows = image[self.margin..].chunks(stride.max(1));
        let rows = rows.take(self.tensor.region.bytes() / length.max(1));
        let bytes = rows.map(|row| &row[..length]).collect::<Vec<_>>().concat();
        Ok((image == self.image(&bytes)).then_some(bytes))
    }
}
