//! The memories of one core.

use std::ops::Range;

use super::global::require_aligned;
use crate::machine::buffer::Buffer;
use crate::machine::fault::FaultKind;
use crate::machine::memory::POISON;
use crate::machine::types::{Flag, Space};
use crate::machine::view::{Tile, View};

/// The unit in which the hardware moves data on chip, in bytes.
pub const BLOCK: usize = 32;

/// A core's buffers, each allocated when first used, and its flags.
pub struct OnChip {
    pub(super) ub: Bank,
    pub(super) l1: Bank,
    pub(super) l0c: Bank,
    pub(super) scratch: Buffer,
    /// How often each flag was set and not yet waited for.
    pub(super) flags: [u8; Flag::COUNT],
}

pub struct Bank {
    space: Space,
    buffer: Buffer,
}

impl Bank {
    #[inline]
    pub fn bytes(&mut self) -> &mut [u8] {
        self.buffer.slice(self.space.capacity())
    }
}

impl Default for OnChip {
    fn default() -> Self {
        let [ub, l1, l0c] = [Space::Ub, Space::L1, Space::L0c].map(|space| Bank {
            space,
            buffer: Buffer::default(),
        });
        Self {
            ub,
            l1,
            l0c,
            scratch: Buffer::default(),
            flags: [0; Flag::COUNT],
        }
    }
}

impl OnChip {
    /// Hides what an earlier launch left in the first `footprint[space]` bytes of each buffer.
    pub fn poison(&mut self, footprint: &[usize; 4]) {
        for bank in [&mut self.ub, &mut self.l1, &mut self.l0c] {
            let used = footprint[bank.space as usize];
            bank.buffer.slice(used).fill(POISON);
        }
    }

    pub fn clear_flags(&mut self) {
        self.flags.fill(0);
    }

    #[inline]
    pub(super) fn bytes(&mut self, space: Space) -> &mut [u8] {
        match space {
            Space::L1 => self.l1.bytes(),
            Space::L0c => self.l0c.bytes(),
            Space::Ub | Space::Gm => self.ub.bytes(),
        }
    }
}

/// Checks that an on-chip view lies inside its buffer, and returns its number of elements.
#[inline]
pub fn check_view(view: &View) -> Result<u64, FaultKind> {
    let len = view.len();
    if len == 0 {
        let smallest = view.sizes().iter().copied().min().unwrap_or(0);
        FaultKind::limit("a size", smallest, 0, i64::MAX)?;
        return Ok(0);
    }
    check_extent(view.space, view.extent().unwrap_or(i64::MIN..i64::MAX))?;
    require_aligned(view.space, view.address(), view.element.bytes())?;
    // With strides of zero, a view inside the buffer could still take forever to walk.
    let bits = 8 * view.space.capacity() as i64;
    FaultKind::limit(
        "the number of elements",
        len.try_into().unwrap_or(i64::MAX),
        0,
        bits,
    )?;
    Ok(len)
}

/// Checks that all blocks of a non-empty tile lie inside its buffer.
pub fn check_tile(tile: &Tile) -> Result<(), FaultKind> {
    let blocks = tile.columns.div_ceil(tile.block_columns);
    let rows = (blocks - 1) * tile.block_rows + tile.rows;
    let (start, bytes) = (
        tile.address as i64,
        rows * tile.block_columns * tile.element.bytes(),
    );
    check_extent(tile.space, start..start.saturating_add(bytes as i64))?;
    require_aligned(tile.space, start as u64, BLOCK)
}

#[inline]
fn check_extent(space: Space, Range { start, end }: Range<i64>) -> Result<(), FaultKind> {
    if start < 0 || end > space.capacity() as i64 {
        return Err(FaultKind::OnChipOutOfBounds { space, start, end });
    }
    Ok(())
}

/// Sets every element of a checked view to the low bytes of `bits`.
pub fn fill(buffer: &mut [u8], view: &View, bits: u64) {
    let (width, (columns, step)) = (view.element.bytes(), view.inner_axis());
    let (run, runs) = if step == 1 {
        (columns, 1)
    } else {
        (1, columns)
    };
    view.for_each_row(|row| {
        for index in 0..runs {
            let start = view.address_of(row + index * step) as usize;
            let bytes = &mut buffer[start..][..run as usize * width];
            match width {
                2 => bytemuck::cast_slice_mut(bytes).fill(bits as u16),
                4 => bytemuck::cast_slice_mut(bytes).fill(bits as u32),
                8 => bytemuck::cast_slice_mut(bytes).fill(bits),
                _ => bytes.fill(bits as u8),
            }
        }
    });
}
