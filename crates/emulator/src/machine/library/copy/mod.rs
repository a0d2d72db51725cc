//! Transfers that keep the layout: between global memory and UB, and from global memory to L1.

mod route;
mod runs;

use super::atomic::{self, AtomicKind};
use super::context::Context;
use super::global::{Intent, Window, require_aligned};
use super::layout::{per_block, steps_by_blocks};
use super::on_chip::{self, BLOCK, check_view};
use super::operands::Operands;
use crate::machine::fault::FaultKind;
use crate::machine::observer::{Event, Transfer, TransferKind};
use crate::machine::types::Space;
use crate::machine::view::View;
use route::{Route, until_next_block};
use runs::{for_each_run, run_length};

const PAD_WITH_ZERO: i64 = 0;
const PAD_WITH_VALUE: i64 = 2;

/// `load_gm_to_ubuf(source, target, pad mode, pad value, left padding)`
pub(super) fn load_ub(
    context: &mut Context<'_, '_>,
    symbol: &str,
    operands: &Operands<'_>,
) -> Result<(), FaultKind> {
    let source = operands.view(0);
    if source.is_empty() {
        return Ok(());
    }
    let target = with_sizes_of(source, operands.view(1));
    check_view(&target)?;
    let window = context.global.open(source, Intent::Read)?;

    let value = match operands.int(2) {
        PAD_WITH_ZERO => 0,
        PAD_WITH_VALUE => operands.bits(3),
        _ => {
            return Err(FaultKind::InvalidOperands(
                "the library pads a load only with zero or a given value, not with its first element",
            ));
        }
    };

    let left = FaultKind::limit("the left padding", operands.int(4), 0, i32::MAX.into())? as i64;
    let route = Route::of_load(source, &target, left)?;
    let start = left.wrapping_mul(target.inner_axis().1).wrapping_neg();
    let before = with_columns(&target, left).shifted(start);
    let padding = [before, rest_of_blocks(&target, route)];
    for view in &padding {
        let len = check_view(view)?;
        context.charge(len * view.element.bytes() as u64);
    }

    announce(
        context,
        symbol,
        TransferKind::GmToUb,
        (source, &target),
        &padding,
        route == Route::Scalar,
    );
    let ub = context.chip.ub.bytes();
    on_chip::fill(ub, &padding[0], value);
    // The hardware's pad value has 32 bits. The library mends wider ones only after rows.
    let value = match (route, target.element.bits()) {
        (Route::Elements, 64) => u64::from(value as u32) * 0x1_0000_0001,
        _ => value,
    };
    on_chip::fill(ub, &padding[1], value);
    read_into(ub, &window, source, &target);
    Ok(())
}

/// What a load pads after `target`: the hardware fills up every block that it writes to.
fn rest_of_blocks(target: &View, route: Route) -> View {
    let (columns, step) = target.inner_axis();
    if route == Route::Scalar {
        with_columns(target, 0)
    } else if step == 1 || columns == 1 {
        let mut after = target.shifted(columns);
        after.set_axis(target.rank() - 1, until_next_block(&after), 1);
        after
    } else {
        let mut after = target.shifted(1);
        after.push_axis(per_block(target) - 1, 1);
        after
    }
}

/// `store_ubuf_to_gm(source, target, atomic kind)`
pub(super) fn store_ub(
    context: &mut Context<'_, '_>,
    symbol: &str,
    operands: &Operands<'_>,
) -> Result<(), FaultKind> {
    let source = operands.view(0);
    if source.is_empty() {
        return Ok(());
    }
    check_view(source)?;
    let target = with_sizes_of(source, operands.view(1));
    let window = context.global.open(&target, Intent::Write)?;
    let atomic = AtomicKind::from_code(operands.int(2))?;
    // Signedness comes from the symbol: declarations mostly leave it out.
    if atomic.is_some() && (source.element.bits() == 64 || symbol.contains("_uint")) {
        return Err(FaultKind::InvalidOperands(
            "the library has no atomic store of unsigned or 64-bit values",
        ));
    }
    let route = Route::of_store(source, &target, atomic.is_some())?;

    let kind = if atomic.is_some() {
        TransferKind::UbToGmAtomic
    } else {
        TransferKind::UbToGm
    };
    announce(
        context,
        symbol,
        kind,
        (source, &target),
        &[],
        route == Route::Scalar,
    );
    let ub = context.chip.ub.bytes();
    for_each_run(source, &target, |from, to, bytes| {
        atomic::write(
            &window,
            to,
            &ub[from as usize..][..bytes],
            source.element,
            atomic,
        );
    });
    Ok(())
}

/// `load_gm_to_cbuf(source, target, pad mode)`, which moves whole blocks only.
pub(super) fn load_l1(
    context: &mut Context<'_, '_>,
    symbol: &str,
    operands: &Operands<'_>,
) -> Result<(), FaultKind> {
    let source = operands.view(0);
    if source.is_empty() {
        return Ok(());
    }
    let target = with_sizes_of(source, operands.view(1));
    check_view(&target)?;
    require_aligned(Space::L1, target.address(), BLOCK)?;
    // The hardware counts the gaps between rows in blocks, on both sides.
    if !has_rows_blocks_apart(source) || !has_rows_blocks_apart(&target) {
        return Err(FaultKind::InvalidOperands(
            "a copy to L1 needs contiguous rows that lie a multiple of 32 bytes apart",
        ));
    }
    let columns = (source.inner_axis().0 as u64).next_multiple_of(per_block(source) as u64) as i64;
    let (source, target) = (
        with_columns(source, columns),
        with_columns(&target, columns),
    );
    let window = context.global.open(&source, Intent::Read)?;
    announce(
        context,
        symbol,
        TransferKind::GmToL1,
        (&source, &target),
        &[],
        false,
    );
    read_into(context.chip.l1.bytes(), &window, &source, &target);
    Ok(())
}

fn read_into(buffer: &mut [u8], window: &Window<'_>, source: &View, target: &View) {
    for_each_run(source, target, |from, to, bytes| {
        window.read(from, &mut buffer[to as usize..][..bytes]);
    });
}

/// Charges a transfer to the budget and tells the observer.
fn announce(
    context: &mut Context<'_, '_>,
    symbol: &str,
    kind: TransferKind,
    (source, target): (&View, &View),
    padding: &[View],
    by_scalar: bool,
) {
    let (len, width) = (source.len(), source.element.bytes() as u64);
    let run = if by_scalar {
        1
    } else {
        run_length(source, target) as u64
    };
    context.state.steps += len / run;
    context.charge(len * width);
    if context.is_observed() {
        context.emit(Event::Transfer(Transfer {
            symbol,
            kind,
            moves: &[(*source, *target)],
            padding,
            padding_taint: context.state.taint,
            bursts: len / run,
            burst_bytes: run * width,
            by_scalar,
        }));
    }
}

/// The library takes all sizes from one side of a transfer.
fn with_sizes_of(source: &View, target: &View) -> View {
    let mut view = *target;
    for (axis, (&size, &stride)) in source.sizes().iter().zip(target.strides()).enumerate() {
        view.set_axis(axis, size, stride);
    }
    view
}

fn with_columns(view: &View, columns: i64) -> View {
    let mut resized = *view;
    resized.set_axis(view.rank() - 1, columns, view.inner_axis().1);
    resized
}

/// Whether the rows of a view are contiguous, and lie a whole number of blocks apart.
fn has_rows_blocks_apart(view: &View) -> bool {
    view.inner_axis().1 == 1 && steps_by_blocks(view)
}
