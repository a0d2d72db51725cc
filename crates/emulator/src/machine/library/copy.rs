//! Transfers that keep the layout: between global memory and UB, and from global memory to L1.

use super::atomic::{self, AtomicKind};
use super::context::Context;
use super::global::{Intent, Window, require_aligned};
use super::on_chip::{self, BLOCK, check_view};
use super::operands::Operands;
use crate::machine::fault::FaultKind;
use crate::machine::observer::{Event, Transfer, TransferKind};
use crate::machine::types::Space;
use crate::machine::view::View;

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

    let (columns, step) = target.inner_axis();
    let left = FaultKind::limit("the left padding", operands.int(4), 0, i32::MAX.into())? as i64;
    let before = with_columns(&target, left).shifted(left.wrapping_mul(step).wrapping_neg());
    let gathers =
        source.inner_axis().1 != 1 && step == 1 && (source.rank() == 1 || source.len() > 1);
    let by_scalar = gathers || !is_block_strided(&target) || (step != 1 && !is_aligned(&before));
    // The hardware fills up every block that it writes to.
    let per_block = (BLOCK / target.element.bytes()) as i64;
    let after = if by_scalar {
        with_columns(&target, 0)
    } else if step == 1 || columns == 1 {
        let end = (target.address() as i64 / target.element.bytes() as i64) + columns;
        let within_scalar_head =
            !is_aligned(&before) && (end - columns - left).div_euclid(per_block) == end / per_block;
        let count = if within_scalar_head {
            0
        } else {
            end.wrapping_neg().rem_euclid(per_block)
        };
        let mut after = target.shifted(columns);
        after.set_axis(target.rank() - 1, count, 1);
        after
    } else {
        let mut after = target.shifted(1);
        after.push_axis(per_block - 1, 1);
        after
    };
    let padding = [before, after];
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
        by_scalar,
    );
    let ub = context.chip.ub.bytes();
    padding
        .iter()
        .for_each(|view| on_chip::fill(ub, view, value));
    read_into(ub, &window, source, &target);
    Ok(())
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
    if atomic.is_some() && !(is_aligned(source) && has_hardware_strides(source)) {
        return Err(FaultKind::InvalidOperands(
            "the library silently skips an atomic store whose rows in UB are not aligned to 32 bytes",
        ));
    }

    let kind = if atomic.is_some() {
        TransferKind::UbToGmAtomic
    } else {
        TransferKind::UbToGm
    };
    let by_scalar = !(is_block_strided(source) || (is_dense(source) && is_dense(&target)));
    announce(
        context,
        symbol,
        kind,
        (source, &target),
        &[],
        by_scalar && atomic.is_none(),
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
    let (columns, step) = source.inner_axis();
    // The hardware counts the gaps between rows in blocks, on both sides.
    let strides_fit = is_block_strided(source) && is_block_strided(&target);
    if step != 1 || target.inner_axis().1 != 1 || !strides_fit {
        return Err(FaultKind::InvalidOperands(
            "a copy to L1 needs contiguous rows that lie a multiple of 32 bytes apart",
        ));
    }
    let columns = (columns as usize).next_multiple_of(BLOCK / source.element.bytes()) as i64;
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

/// How many elements of a row are contiguous in both views.
fn run_length(source: &View, target: &View) -> i64 {
    let (columns, step) = source.inner_axis();
    if step == 1 && target.inner_axis().1 == 1 {
        columns
    } else {
        1
    }
}

/// Calls `visit` with the two addresses and the length in bytes of each contiguous run.
#[inline]
fn for_each_run(source: &View, target: &View, mut visit: impl FnMut(u64, u64, usize)) {
    let width = source.element.bytes();
    if is_dense(source) && is_dense(target) {
        return visit(
            source.address(),
            target.address(),
            source.len() as usize * width,
        );
    }
    let ((columns, from_step), (_, to_step)) = (source.inner_axis(), target.inner_axis());
    let run = run_length(source, target);
    source.for_each_row_with(target, |from, to| {
        for index in 0..columns / run {
            let from = source.address_of(from + index * from_step);
            visit(
                from,
                target.address_of(to + index * to_step),
                run as usize * width,
            );
        }
    });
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

fn is_aligned(view: &View) -> bool {
    view.address().is_multiple_of(BLOCK as u64)
}

fn is_dense(view: &View) -> bool {
    let mut expected = 1;
    view.sizes()
        .iter()
        .zip(view.strides())
        .rev()
        .all(|(&size, &stride)| {
            let dense = size == 1 || stride == expected;
            expected *= size;
            dense
        })
}

/// The axes of a view that are longer than 1 and not a whole number of blocks apart.
fn unaligned_axes(view: &View) -> impl Iterator<Item = (usize, i64)> {
    let per_block = (BLOCK / view.element.bytes()) as i64;
    let axes = view.strides().iter().copied().enumerate();
    axes.filter(move |&(axis, stride)| view.sizes()[axis] != 1 && stride & (per_block - 1) != 0)
}

/// Whether every row, or else every element, starts a block if the first one does.
fn is_block_strided(view: &View) -> bool {
    unaligned_axes(view).all(|axis| axis == (view.rank() - 1, 1))
}

/// The library's own test of strides, which also lets an outer stride of 1 pass.
fn has_hardware_strides(view: &View) -> bool {
    unaligned_axes(view).all(|(_, stride)| stride == 1)
}
