//! What the textbook kernels cannot do.

use crate::extend::MAX_LENGTH;
use crate::kernel::MAX_BLOCKS;
use crate::{Error, Result, TensorRef};

#[cold]
pub(super) fn beyond_baseline(op: &str, reach: impl std::fmt::Display) -> Error {
    Error::unsupported(
        format_args!("the {op} baseline takes only {reach}"),
        "use the general kernel, which is the default",
    )
}

/// The row-wise baselines launch a program for every `tile_rows` rows and compute offsets in `i32`.
pub(super) fn check_baseline_size(
    op: &str,
    [rows, columns]: [usize; 2],
    tile_rows: usize,
) -> Result<()> {
    let max_rows = MAX_BLOCKS * tile_rows;
    if rows > max_rows {
        return Err(beyond_baseline(
            op,
            format_args!("up to {max_rows} rows, not {rows}"),
        ));
    }
    check_baseline_offsets(op, [rows, columns])
}

pub(super) fn check_baseline_offsets(op: &str, [rows, columns]: [usize; 2]) -> Result<()> {
    if rows.saturating_mul(columns) > MAX_LENGTH {
        let reach = format_args!("up to {MAX_LENGTH} elements, not {rows} x {columns}");
        return Err(beyond_baseline(op, reach));
    }
    Ok(())
}

pub(super) fn check_baseline_layout<T>(op: &str, tensors: &[(&str, &TensorRef<T>)]) -> Result<()> {
    match tensors.iter().find(|(_, tensor)| !tensor.is_contiguous()) {
        Some((name, _)) => Err(beyond_baseline(op, format_args!("a contiguous `{name}`"))),
        None => Ok(()),
    }
}
