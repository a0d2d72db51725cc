//! Stores that combine with what global memory holds.

use super::global::Window;
use crate::machine::fault::FaultKind;
use crate::machine::scalar;
use crate::machine::types::Element;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicKind {
    Add,
    Max,
    Min,
}

impl AtomicKind {
    /// Reads the operand of a store.
    pub(super) fn from_code(code: i64) -> Result<Option<Self>, FaultKind> {
        let kinds = [None, Some(Self::Add), Some(Self::Max), Some(Self::Min)];
        Ok(kinds[FaultKind::limit("the atomic kind", code, 0, 3)?])
    }

    fn combine(self, element: Element, old: i64, new: i64) -> i64 {
        if element.is_float() {
            let (old, new) = (scalar::to_f64(element, old), scalar::to_f64(element, new));
            return scalar::from_f64(
                element,
                match self {
                    Self::Add => old + new,
                    Self::Max => scalar::maximum(old, new),
                    Self::Min => scalar::minimum(old, new),
                },
            );
        }
        match self {
            Self::Add => old.wrapping_add(new),
            Self::Max => old.max(new),
            Self::Min => old.min(new),
        }
    }
}

/// Writes contiguous elements to global memory, or combines them with it.
#[inline]
pub(super) fn write(
    window: &Window<'_>,
    address: u64,
    source: &[u8],
    element: Element,
    atomic: Option<AtomicKind>,
) {
    match atomic {
        None => window.write(address, source),
        Some(kind) => update(window, address, source, element, kind),
    }
}

fn update(window: &Window<'_>, address: u64, source: &[u8], element: Element, kind: AtomicKind) {
    const CHUNK: usize = 512;
    let width = element.bytes();
    let mut values = [0; CHUNK];
    for (address, source) in (address..).step_by(CHUNK).zip(source.chunks(CHUNK)) {
        let values = &mut values[..source.len()];
        window.atomically(|| {
            window.read(address, values);
            for (old, new) in values
                .chunks_exact_mut(width)
                .zip(source.chunks_exact(width))
            {
                let operands = [&*old, new].map(|bytes| scalar::from_bytes(element, bytes));
                let result = kind.combine(element, operands[0], operands[1]);
                old.copy_from_slice(&result.to_le_bytes()[..width]);
            }
            window.write(address, values);
        });
    }
}
