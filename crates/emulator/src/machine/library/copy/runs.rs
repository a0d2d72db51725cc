//! The contiguous runs in which the host copies one view to another.

use crate::machine::library::layout::is_packed;
use crate::machine::view::View;

/// How many elements of a row are contiguous in both views.
pub fn run_length(source: &View, target: &View) -> i64 {
    let (columns, step) = source.inner_axis();
    if step == 1 && target.inner_axis().1 == 1 {
        columns
    } else {
        1
    }
}

/// Calls `visit` with the two addresses and the length in bytes of each contiguous run.
#[inline]
pub fn for_each_run(source: &View, target: &View, mut visit: impl FnMut(u64, u64, usize)) {
    let width = source.element.bytes();
    if is_packed(source) && is_packed(target) {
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
