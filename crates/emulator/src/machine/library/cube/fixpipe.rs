//! The transfer from L0C to global memory, which converts as it goes.

use super::shape::{self, FRACTAL};
use super::simd::Simd;
use crate::machine::fault::FaultKind;
use crate::machine::library::atomic;
use crate::machine::library::context::Context;
use crate::machine::library::global::Intent;
use crate::machine::library::operands::Operands;
use crate::machine::observer::{CLEAN, Event, Transfer, TransferKind};
use crate::machine::types::Element;
use crate::machine::view::{Tile, View};

/// The quantisation mode that turns one type into another, if the emulator has it.
fn quantisation(from: Element, to: Element) -> Option<i64> {
    match (from, to) {
        (Element::F32, Element::F32) | (Element::I32, Element::I32) => Some(0),
        (Element::F32, Element::F16) => Some(1),
        (Element::I32, Element::I8) => Some(9),
        (Element::F32, Element::Bf16) => Some(16),
        _ => None,
    }
}

pub fn converts(from: Element, to: Element) -> bool {
    quantisation(from, to).is_some()
}

/// `fixpipe_nz2nd(source, target, quantisation, relu, channel split, unit flag)`
pub fn fixpipe(
    context: &mut Context<'_, '_>,
    symbol: &str,
    operands: &Operands<'_>,
) -> Result<(), FaultKind> {
    let (source, target) = (operands.view(0), operands.view(1));
    let (rows, columns, stride) = shape::matrix(target)?;
    if target.is_empty() {
        return Ok(());
    }
    if rows > 1 {
        FaultKind::limit("the row stride of a cube store", stride, 1, u32::MAX.into())?;
    }
    if quantisation(source.element, target.element) != Some(operands.int(2)) {
        return Err(FaultKind::InvalidOperands(
            "the quantisation mode does not suit the types",
        ));
    }
    if operands.int(4) != 0 {
        return Err(FaultKind::InvalidOperands(
            "the emulator does not model `fixpipe`'s channel split; run this kernel on a card",
        ));
    }
    super::refuse_unit_flag(operands.int(5))?;
    let relu = FaultKind::limit("the activation mode", operands.int(3), 0, 1)? == 1;
    let tile = shape::tile(source, rows, columns, shape::block_rows(source)?)?;
    let window = context.global.open(target, Intent::Write)?;
    context.charge((rows * (columns * size_of::<f32>()).max(256)) as u64);
    if context.is_observed() {
        announce(context, symbol, &tile, target);
    }

    let blocks = columns.div_ceil(FRACTAL);
    let (staged, narrowed) = context
        .chip
        .scratch
        .slice::<[u32; FRACTAL]>(2 * blocks)
        .split_at_mut(blocks);
    let l0c = bytemuck::cast_slice::<u8, u32>(&context.chip.l0c.bytes()[tile.address..]);
    let (l0c, simd) = (l0c.as_chunks::<FRACTAL>().0, Simd::detect());
    for row in 0..rows {
        for (block, values) in staged.iter_mut().enumerate() {
            *values = l0c[block * tile.block_rows + row];
        }
        let values = staged.as_flattened_mut();
        if relu {
            rectify(values, source.element);
        }
        let narrowed = bytemuck::cast_slice_mut::<_, u8>(narrowed);
        let bytes = match target.element {
            Element::F16 | Element::Bf16 => {
                let (from, to) = (
                    bytemuck::cast_slice(values),
                    bytemuck::cast_slice_mut(narrowed),
                );
                simd.narrow(target.element, from, to);
                &*narrowed
            }
            Element::I8 => {
                for (byte, &value) in narrowed.iter_mut().zip(&*values) {
                    *byte = (value as i32).clamp(i8::MIN.into(), i8::MAX.into()) as u8;
                }
                &*narrowed
            }
            _ => bytemuck::cast_slice(values),
        };
        let address = target.address_of(target.offset + row as i64 * stride);
        let bytes = &bytes[..columns * target.element.bytes()];
        atomic::write(
            &window,
            address,
            bytes,
            target.element,
            context.state.atomic,
        );
    }
    Ok(())
}

fn rectify(values: &mut [u32], element: Element) {
    let is_negative = |bits: u32| match element {
        Element::F32 => f32::from_bits(bits) < 0.0,
        _ => (bits as i32) < 0,
    };
    values
        .iter_mut()
        .filter(|bits| is_negative(**bits))
        .for_each(|bits| *bits = 0);
}

fn announce(context: &mut Context<'_, '_>, symbol: &str, tile: &Tile, target: &View) {
    let (from, to) = (
        tile.views(),
        tile.split(target, FRACTAL as i64, target.strides()[0]),
    );
    context.emit(Event::Transfer(Transfer {
        symbol,
        kind: match context.state.atomic {
            Some(_) => TransferKind::L0cToGmAtomic,
            None => TransferKind::L0cToGm,
        },
        moves: &[(from[0], to[0]), (from[1], to[1])],
        padding: &[],
        padding_taint: CLEAN,
        bursts: tile.rows as u64,
        burst_bytes: (tile.columns * target.element.bytes()) as u64,
        by_scalar: false,
    }));
}
