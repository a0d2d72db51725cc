//! `tl.device_print`, which goes to standard error, and `tl.device_assert`.

use std::io::Write;

use super::context::Context;
use super::global::Intent;
use super::on_chip::check_view;
use super::operands::Operands;
use crate::machine::fault::FaultKind;
use crate::machine::observer::Event;
use crate::machine::scalar;
use crate::machine::types::{Element, Space, Type};

/// The position of the value, after the message and its length.
pub(super) const VALUE: usize = 2;

pub(super) fn print(
    context: &mut Context<'_, '_>,
    operands: &Operands<'_>,
    ty: Type,
) -> Result<(), FaultKind> {
    let (Type::Scalar(element) | Type::View { element, .. }) = ty;
    let text = |value: i64| match element {
        Element::F64 => scalar::to_f64(element, value).to_string(),
        _ if element.is_float() => (scalar::to_f64(element, value) as f32).to_string(),
        _ if element.is_unsigned() || element == Element::I1 => {
            scalar::unsigned(element, value).to_string()
        }
        _ => value.to_string(),
    };
    let values: Vec<_> = values(context, operands, ty)?
        .into_iter()
        .map(text)
        .collect();
    let (block, message) = (context.state.block, message(context, operands));
    // A closed standard error is no reason to fail the kernel.
    let _ = writeln!(
        std::io::stderr(),
        "block {block}:{message}[{}]",
        values.join(", ")
    );
    Ok(())
}

pub(super) fn assert(
    context: &mut Context<'_, '_>,
    operands: &Operands<'_>,
    ty: Type,
) -> Result<(), FaultKind> {
    if values(context, operands, ty)?.contains(&0) {
        return Err(FaultKind::Assertion(
            message(context, operands).trim().into(),
        ));
    }
    Ok(())
}

fn message<'a>(context: &Context<'a, '_>, operands: &Operands<'_>) -> &'a str {
    context
        .strings
        .get(operands.int(0) as usize)
        .map_or("", String::as_str)
}

/// The library reads the values with pipe S, after a barrier across all pipes.
fn values(
    context: &mut Context<'_, '_>,
    operands: &Operands<'_>,
    ty: Type,
) -> Result<Vec<i64>, FaultKind> {
    context.emit(Event::Barrier(None));
    if let Type::Scalar(_) = ty {
        return Ok(vec![operands.int(VALUE)]);
    }
    let view = operands.view(VALUE);
    if view.space != Space::Gm {
        check_view(view)?;
    } else if !view.is_empty() {
        let most = Space::Ub.capacity() as i64;
        FaultKind::limit(
            "the number of elements",
            view.len().min(1 << 62) as i64,
            0,
            most,
        )?;
        context.global.open(view, Intent::Read)?;
    }
    let (mut positions, (columns, step)) = (Vec::new(), view.inner_axis());
    view.for_each_row(|row| positions.extend((0..columns).map(|column| row + column * step)));
    context.state.steps += positions.len() as u64;
    let mut element = view.with_axes(&[]);
    let load = |position| {
        element.offset = position;
        Ok(context.load(&element)?.0)
    };
    let values = positions.into_iter().map(load).collect();
    // The call returns only when it has read them all, so later work may overwrite them.
    context.emit(Event::Barrier(None));
    values
}
