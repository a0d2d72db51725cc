//! The caller's tensors as views.

use ascend_aot::{Element, TensorView, TensorViewMut};

use crate::failure::{Failure, Result};
use crate::tensor::{Operand, ascend_aot_tensor};

/// Stands for the promise that the tensors of a call describe memory that outlives its work.
#[derive(Clone, Copy)]
pub(super) struct Views(());

impl Views {
    /// # Safety
    ///
    /// That promise holds of every operand that this is given.
    #[inline]
    pub(super) unsafe fn new() -> Self {
        Self(())
    }

    #[inline]
    pub(super) fn input<T: Element>(self, operand: Operand) -> Result<TensorView<'static, T>> {
        // SAFETY: whoever made `self` vouched for it.
        unsafe { operand.input() }
    }

    #[inline]
    pub(super) fn output<T: Element>(self, operand: Operand) -> Result<TensorViewMut<'static, T>> {
        // SAFETY: whoever made `self` vouched for it.
        unsafe { operand.output() }
    }

    #[inline]
    pub(super) fn optional_input<T: Element>(
        self,
        operand: Operand,
    ) -> Result<Option<TensorView<'static, T>>> {
        operand
            .optional()
            .map(|given| self.input(given))
            .transpose()
    }

    #[inline]
    pub(super) fn optional_output<T: Element>(
        self,
        operand: Operand,
    ) -> Result<Option<TensorViewMut<'static, T>>> {
        operand
            .optional()
            .map(|given| self.output(given))
            .transpose()
    }
}

/// `total / part`, where the field `name` gives `part`.
#[inline]
pub(super) fn quotient(total: usize, name: &str, part: usize) -> Result<usize> {
    match total.checked_div(part) {
        Some(quotient) if quotient * part == total => Ok(quotient),
        _ => Err(Failure::invalid(
            name,
            format_args!("a divisor of {total}"),
            part,
        )),
    }
}

/// The axes of a cache that is given as one row for each slot.
#[inline]
pub(super) fn cache_shape(
    cache: ascend_aot_tensor,
    page: usize,
    size: usize,
) -> Result<[usize; 4]> {
    let pages = quotient(cache.rows, "page", page)?;
    Ok([
        pages,
        page,
        quotient(cache.columns, "head_size", size)?,
        size,
    ])
}

/// A multiplier, for which 0 stands for 1.
#[inline]
pub(super) fn or_one(scale: f32) -> f32 {
    if scale == 0.0 { 1.0 } else { scale }
}
