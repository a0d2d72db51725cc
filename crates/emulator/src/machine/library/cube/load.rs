//! Transfers into L1.

use half::f16;

use super::shape;
use crate::machine::fault::FaultKind;
use crate::machine::library::context::Context;
use crate::machine::library::global::{Intent, require_aligned};
use crate::machine::library::on_chip::{BLOCK, check_view};
use crate::machine::library::operands::Operands;
use crate::machine::observer::{CLEAN, Event, Transfer, TransferKind};
use crate::machine::types::{Element, Space};
use crate::machine::view::{Tile, View};

/// How many rows are gathered before they are dealt out to the column blocks. Those lie a power of
/// two apart, so dealing out single rows would thrash the host's cache.
const BAND: usize = 16;

/// `set_l1_2d(value, target)`, which fills whole blocks.
pub fn fill_l1(
    context: &mut Context<'_, '_>,
    symbol: &str,
    operands: &Operands<'_>,
) -> Result<(), FaultKind> {
    let target = operands.view(1);
    let len = check_view(target)?.next_multiple_of((BLOCK / target.element.bytes()) as u64);
    if len == 0 {
        return Ok(());
    }
    let target = target.with_axes(&[(len as i64, 1)]);
    check_view(&target)?;
    require_aligned(Space::L1, target.address(), BLOCK)?;
    let bytes = len * target.element.bytes() as u64;
    context.charge(bytes);
    context.emit(Event::Transfer(Transfer {
        symbol,
        kind: TransferKind::FillL1,
        moves: &[],
        padding: &[target],
        padding_taint: context.state.taint,
        bursts: 1,
        burst_bytes: bytes,
        by_scalar: false,
    }));
    let pattern = fill_pattern(target.element, operands.bits(0));
    let l1 = &mut context.chip.l1.bytes()[target.address() as usize..][..bytes as usize];
    l1.as_chunks_mut().0.fill(pattern.to_le_bytes());
    Ok(())
}

/// The 16 bits that the library has the hardware repeat. They spell the value only if it is a
/// 16-bit one, an `i8` that is not negative, or zero.
fn fill_pattern(element: Element, bits: u64) -> u16 {
    match element {
        Element::F32 => f16::from_f32(f32::from_bits(bits as u32)).to_bits(),
        // The sign of the low byte spills into the high one.
        Element::I8 => i16::from(bits as i8).wrapping_mul(0x101) as u16,
        _ => bits as u16,
    }
}

/// `nd2nz(source, target)`
pub fn load_fractal(
    context: &mut Context<'_, '_>,
    symbol: &str,
    operands: &Operands<'_>,
) -> Result<(), FaultKind> {
    load(
        context,
        symbol,
        operands,
        shape::block_rows(operands.view(1))?,
    )
}

/// `nd2nz_forbias(source, target)`: one row, which stays contiguous.
pub fn load_bias(
    context: &mut Context<'_, '_>,
    symbol: &str,
    operands: &Operands<'_>,
) -> Result<(), FaultKind> {
    load(context, symbol, operands, 1)
}

fn load(
    context: &mut Context<'_, '_>,
    symbol: &str,
    operands: &Operands<'_>,
    block_rows: usize,
) -> Result<(), FaultKind> {
    let source = operands.view(0);
    let (rows, columns, stride) = shape::matrix(source)?;
    if source.is_empty() {
        return Ok(());
    }
    // The library does not guard against a stride below 1.
    if rows > 1 {
        FaultKind::limit("the row stride of a cube load", stride, 1, i64::MAX)?;
    }
    let tile = shape::tile(operands.view(1), rows, columns, block_rows)?;
    let window = context.global.open(source, Intent::Read)?;
    let row_bytes = columns * source.element.bytes();
    context.charge((rows * row_bytes.max(256)) as u64);
    if context.is_observed() {
        announce(context, symbol, source, &tile);
    }

    let blocks = row_bytes.div_ceil(BLOCK);
    let band = context.chip.scratch.slice::<[u8; BLOCK]>(BAND * blocks);
    let l1 = context.chip.l1.bytes()[tile.address..]
        .as_chunks_mut::<BLOCK>()
        .0;
    for first in (0..rows).step_by(BAND) {
        let height = BAND.min(rows - first);
        for (row, staged) in (first..rows).zip(band.chunks_exact_mut(blocks)) {
            // The rest of the last block is zeroed.
            staged[blocks - 1] = [0; BLOCK];
            let address = source.address_of(source.offset + row as i64 * stride);
            window.read(address, &mut staged.as_flattened_mut()[..row_bytes]);
        }
        for block in 0..blocks {
            let targets = &mut l1[block * block_rows + first..][..height];
            for (row, target) in targets.iter_mut().enumerate() {
                *target = band[row * blocks + block];
            }
        }
    }
    Ok(())
}

fn announce(context: &mut Context<'_, '_>, symbol: &str, source: &View, tile: &Tile) {
    let width = tile.block_columns as i64;
    let (from, to) = (tile.split(source, width, source.strides()[0]), tile.views());
    let rest = tile.columns as i64 % width;
    let padding = to[1]
        .shifted(rest)
        .with_axes(&[(tile.rows as i64, width), ((width - rest) % width, 1)]);
    context.emit(Event::Transfer(Transfer {
        symbol,
        kind: TransferKind::GmToL1Fractal,
        moves: &[(from[0], to[0]), (from[1], to[1])],
        padding: &[padding],
        padding_taint: CLEAN,
        bursts: tile.rows as u64,
        burst_bytes: (tile.columns * tile.element.bytes()) as u64,
        by_scalar: false,
    }));
}
