//! An output's data, which is fetched piece by piece while its file is written.

use std::io;
use std::ops::Range;

use ascend_aot_bundle::Scalar;

use super::scalar::Stored;

/// The most elements that are fetched at once.
const PIECE: usize = 1 << 18;

/// One output's place among the [`Outputs`](super::Outputs).
#[derive(Clone, Copy)]
pub struct Slot(pub(super) usize);

type Sink<'a> = dyn FnMut(&[u8]) -> io::Result<()> + 'a;
type Source<'a> = dyn Fn(&mut Sink<'_>) -> io::Result<()> + 'a;

/// What goes into a slot.
pub struct Saved<'a> {
    pub(super) slot: Slot,
    pub(super) scalar: Scalar,
    pub(super) shape: Vec<usize>,
    source: Box<Source<'a>>,
}

impl<'a> Saved<'a> {
    /// `fetch` gives a range of the elements, counted in C order.
    pub fn tensor<T: Stored>(
        slot: Slot,
        shape: &[usize],
        fetch: impl Fn(Range<usize>) -> io::Result<Vec<T>> + 'a,
    ) -> Self {
        let len: usize = shape.iter().product();
        let source = move |sink: &mut Sink<'_>| {
            (0..len).step_by(PIECE).try_for_each(|first| {
                sink(bytemuck::cast_slice(&fetch(first..len.min(first + PIECE))?))
            })
        };
        Self {
            slot,
            scalar: T::SCALAR,
            shape: shape.to_vec(),
            source: Box::new(source),
        }
    }

    /// The text that `write` produces.
    pub fn text(
        slot: Slot,
        write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
    ) -> io::Result<Self> {
        let mut text = Vec::new();
        write(&mut text)?;
        Ok(Self::tensor(slot, &[text.len()], move |range| {
            Ok(text[range].to_vec())
        }))
    }

    pub(super) fn for_each_piece(
        &self,
        mut sink: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        (self.source)(&mut sink)
    }
}
