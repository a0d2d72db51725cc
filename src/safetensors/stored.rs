//! A tensor in a file, or a part of one, and its way to the device.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use safetensors::Dtype;

use super::convert::{Decoder, kind, stored_as};
use super::source::Source;
use crate::{DType, Element, Error, Result, Stream, Tensor};

/// NumPy's own limit.
const MAX_AXES: usize = 64;

/// The most elements in one copy to the device.
const PIECE: usize = 1 << 18;

/// The most elements that are converted at once: few enough to stay in the processor's cache.
const CONVERTED: usize = 1 << 13;

/// A tensor in a file, or a part of one. It keeps the file open.
///
/// It loads as any type of its kind. Floats, the 8-bit ones included, are rounded to nearest;
/// booleans load as `u8`. A value outside the new type's range is an error.
#[derive(Clone, Debug)]
pub struct StoredTensor {
    source: Arc<Source>,
    /// How messages refer to it.
    label: String,
    /// Of the first element, in bytes.
    offset: u64,
    shape: Vec<usize>,
    /// In elements. They stay those of the whole tensor.
    strides: Vec<usize>,
    stored: Dtype,
    decoder: Decoder,
    big_endian: bool,
}

impl StoredTensor {
    pub(super) fn new(
        source: Arc<Source>,
        label: String,
        offset: u64,
        stored: Dtype,
        shape: &[usize],
    ) -> Result<Self> {
        let Some(decoder) = Decoder::of(stored) else {
            return Err(source.error(format_args!(
                "{label} holds {stored}, which no kernel takes; \
                 save it as floats or integers of 8 to 64 bits"
            )));
        };
        if shape.len() > MAX_AXES {
            let axes = shape.len();
            let problem = format_args!("{label} has {axes} axes, over the limit of {MAX_AXES}");
            return Err(source.error(problem));
        }
        let (mut strides, mut span) = (vec![0; shape.len()], 1_usize);
        for (stride, &axis) in strides.iter_mut().zip(shape).rev() {
            // An empty axis does not excuse the others.
            (*stride, span) = (span, span.saturating_mul(axis.max(1)));
        }
        if isize::try_from(span.saturating_mul(stored.bitsize() / 8)).is_err() {
            return Err(source.error(format_args!(
                "the shape {shape:?} is too large for any machine; the header is damaged"
            )));
        }
        let tensor = Self {
            source,
            label,
            offset,
            shape: shape.to_vec(),
            strides,
            stored,
            decoder,
            big_endian: false,
        };
        let bytes = tensor.len() * tensor.element_size();
        (tensor.source).check_reaches(offset.saturating_add(bytes as u64))?;
        Ok(tensor)
    }

    /// A tensor in a file of another format, such as `.npy`, whose header the caller has read. Its
    /// elements start `offset` bytes in, in row-major order.
    ///
    /// # Errors
    ///
    /// [`Error::File`] if the file cannot be opened or is too short.
    pub fn raw(
        path: impl AsRef<Path>,
        offset: u64,
        dtype: DType,
        shape: &[usize],
        big_endian: bool,
    ) -> Result<Self> {
        let source = Arc::new(Source::open(path.as_ref())?);
        let tensor = Self::new(source, "the tensor".into(), offset, stored_as(dtype), shape)?;
        Ok(Self {
            big_endian,
            ..tensor
        })
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The type in the file, as the format spells it: `BF16`, `I64`, `BOOL` and so on.
    pub fn stored_type(&self) -> String {
        self.stored.to_string()
    }

    /// The tensor itself, if it has this shape.
    ///
    /// # Errors
    ///
    /// [`Error::File`] with both shapes if not.
    pub fn expect_shape(self, shape: &[usize]) -> Result<Self> {
        if self.shape == shape {
            return Ok(self);
        }
        Err(self.source.error(format_args!(
            "{} must have the shape {shape:?}, but has {:?}",
            self.label, self.shape
        )))
    }

    /// A part of one axis, such as a card's share of a layer.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or the range runs backwards or past its end.
    pub fn slice(mut self, axis: usize, range: Range<usize>) -> Result<Self> {
        let (label, shape) = (&self.label, &self.shape);
        if range.start > range.end || shape.get(axis).is_none_or(|&len| range.end > len) {
            let expected = format_args!("within {label}, of shape {shape:?}");
            let found = format_args!("{range:?} on axis {axis}");
            return Err(Error::invalid("range", expected, found));
        }
        self.offset += (range.start * self.strides[axis] * self.element_size()) as u64;
        self.shape[axis] = range.len();
        Ok(self)
    }

    /// Copies it into a new tensor on the device. It waits for the stream.
    ///
    /// # Errors
    ///
    /// [`Error::File`] if it cannot be read or converted to `T`. Also if the device has no room.
    pub fn load<T: Element>(&self, stream: &Stream) -> Result<Tensor<T>> {
        load_in_order(stream, &self.shape, std::slice::from_ref(self))
    }

    /// Reads it all into the host's memory, in row-major order.
    ///
    /// # Errors
    ///
    /// [`Error::File`] if it cannot be read or converted to `T`, or the host has no room.
    pub fn read<T: Element>(&self) -> Result<Vec<T>> {
        self.check_kind(T::DTYPE)?;
        let len = self.len();
        let mut elements = bytemuck::allocation::try_zeroed_vec(len).map_err(|()| {
            (self.source).error(format_args!("not enough memory for {len} elements"))
        })?;
        self.fill(0, T::DTYPE, bytemuck::cast_slice_mut(&mut elements))?;
        Ok(elements)
    }

    fn len(&self) -> usize {
        self.shape.iter().product()
    }

    fn element_size(&self) -> usize {
        self.stored.bitsize() / 8
    }

    fn check_kind(&self, target: DType) -> Result<()> {
        let (expected, found) = (kind(stored_as(target)), kind(self.stored));
        let is_mask = (self.stored, target) == (Dtype::BOOL, DType::U8);
        // An empty tensor passes: NumPy makes `[]` float64, whatever it was meant to hold.
        if expected == found || is_mask || self.len() == 0 {
            return Ok(());
        }
        Err(self.source.error(format_args!(
            "expected {expected}, but {} holds {found} ({})",
            self.label,
            spelling(self.stored)
        )))
    }

    /// Fills `out` with the elements from `first` on, as `target`.
    fn fill(&self, first: usize, target: DType, out: &mut [u8]) -> Result<()> {
        if self.stored == stored_as(target) {
            return self.read_stored(first, out);
        }
        let mut stored = Vec::new();
        let parts = out.chunks_mut(CONVERTED * target.size());
        for (out, first) in parts.zip((first..).step_by(CONVERTED)) {
            stored.resize(out.len() / target.size() * self.element_size(), 0);
            self.read_stored(first, &mut stored)?;
            if let Err((position, value)) = self.decoder.convert(&stored, target, out) {
                return Err(self.source.error(format_args!(
                    "the value {value} at position {} of {} is outside the range of {}",
                    first + position,
                    self.label,
                    spelling(stored_as(target))
                )));
            }
        }
        Ok(())
    }

    /// Fills `bytes` with the stored elements from `first` on, in the host's byte order.
    fn read_stored(&self, first: usize, bytes: &mut [u8]) -> Result<()> {
        let size = self.element_size();
        let axes = || self.shape.iter().zip(&self.strides).rev();
        // The elements that are adjacent in the file: up to and including the last sliced axis.
        let mut run = 1;
        for (&len, &stride) in axes() {
            if stride != run {
                break;
            }
            run *= len;
        }
        let (mut next, mut rest) = (first, &mut *bytes);
        while !rest.is_empty() {
            let (_, position) = axes().fold((next, 0), |(index, position), (len, stride)| {
                (index / len, position + index % len * stride)
            });
            let count = (run - next % run).min(rest.len() / size);
            let (part, after) = rest.split_at_mut(count * size);
            (self.source).read_into(self.offset + (position * size) as u64, part)?;
            (next, rest) = (next + count, after);
        }
        if self.big_endian {
            bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
        }
        Ok(())
    }
}

/// Loads several tensors as one, joined along their first axis: the projections that share an
/// input, or a layer's experts. It waits for the stream.
///
/// # Errors
///
/// As for [`StoredTensor::load`], and if there are no parts or their other axes differ.
pub fn load_joined<T: Element>(stream: &Stream, parts: &[StoredTensor]) -> Result<Tensor<T>> {
    let mut shape = parts.first().map_or(Vec::new(), |part| part.shape.clone());
    let Some((rows, inner)) = shape.split_first_mut() else {
        let found = if parts.is_empty() {
            "empty"
        } else {
            "a scalar"
        };
        return Err(Error::invalid("parts", "tensors with an axis", found));
    };
    for part in &parts[1..] {
        if part.shape.get(1..) != Some(inner) {
            let expected = format_args!("alike in all axes but the first, which are {inner:?}");
            let found = format_args!("{:?} in {}", part.shape, part.label);
            return Err(Error::invalid("parts", expected, found));
        }
        *rows = rows.saturating_add(part.shape[0]);
    }
    load_in_order(stream, &shape, parts)
}

fn load_in_order<T: Element>(
    stream: &Stream,
    shape: &[usize],
    parts: &[StoredTensor],
) -> Result<Tensor<T>> {
    (parts.iter()).try_for_each(|part| part.check_kind(T::DTYPE))?;
    let mut tensor = stream.empty(shape)?;
    let len = tensor.len();
    let mut column = tensor.reshaped_mut(&[len, 1])?;
    let mut buffer = vec![T::zeroed(); len.min(PIECE)];
    let mut written = 0;
    for part in parts {
        for first in (0..part.len()).step_by(PIECE) {
            let piece = &mut buffer[..PIECE.min(part.len() - first)];
            part.fill(first, T::DTYPE, bytemuck::cast_slice_mut(piece))?;
            let mut place = column.slice_rows_mut(written..written + piece.len())?;
            stream.write(piece, &mut place)?;
            written += piece.len();
        }
    }
    Ok(tensor)
}

/// As Rust spells it.
fn spelling(stored: Dtype) -> String {
    stored.to_string().to_lowercase()
}
