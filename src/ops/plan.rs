//! What the ops' planning steps share: from sizes and a core count to a kernel and a grid.

use crate::engine::Context;
use crate::kernel::MAX_BLOCKS;
use crate::{Cores, Error, Kernel, Result};

/// The longest axis. Kernels count in `i32`, and their loops step up to one tile past the end.
pub(super) const MAX_LENGTH: usize = (1 << 31) - (1 << 16);

/// The sizes of a call, without its tensors, for an engine to ask about ahead of time.
///
/// ```no_run
/// use ascend_aot::ops::{BiasShape, MatmulShape, Shape};
///
/// let context = ascend_aot::engine::Context::current()?;
/// let shape = MatmulShape::<ascend_aot::f16>::new(64, 4096, 1024).bias(BiasShape::Full);
/// if shape.check(&context).is_ok() {
///     println!("needs {} bytes", shape.workspace_size(&context)?);
/// }
/// # Ok::<(), ascend_aot::Error>(())
/// ```
pub trait Shape: Sealed {
    /// Whether a call of this shape can run on the context's chip. Nothing is loaded.
    ///
    /// # Errors
    ///
    /// The reason why not: a size past the op's limits, or a build without a binary for the chip.
    fn check(&self, context: &Context) -> Result<()> {
        context.check(&self.plan(context.cores())?.kernel)
    }

    /// The bytes of [`Workspace`](crate::engine::Workspace) that a call of this shape needs.
    /// Only a matmul with a [full](super::BiasShape::Full) bias needs any.
    ///
    /// # Errors
    ///
    /// As for [`check`](Self::check).
    fn workspace_size(&self, context: &Context) -> Result<usize> {
        let plan = self.plan(context.cores())?;
        context.workspace_size(&plan.kernel, plan.blocks)
    }

    #[doc(hidden)]
    fn plan(&self, cores: Cores) -> Result<Plan>;
}

pub trait Sealed {}

/// The launch that a call makes.
#[derive(Debug)]
pub struct Plan {
    /// The variant.
    pub kernel: Kernel,
    /// Its programs, which are none if the result is empty.
    pub blocks: usize,
}

/// Consecutive rows for each of at most one program a core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RowSplit {
    pub(super) blocks: usize,
    /// The rows of every program but the last.
    pub(super) share: i32,
}

impl RowSplit {
    /// Shares are whole tiles, since a partial tile takes as long as a full one.
    /// `rows` is at most [`MAX_LENGTH`].
    #[inline]
    pub(super) fn new(rows: usize, tile_rows: usize, cores: u32) -> Self {
        let tiles_each = rows.div_ceil(tile_rows).div_ceil(cores.max(1) as usize);
        let share = tiles_each.max(1) * tile_rows;
        Self {
            blocks: rows.div_ceil(share),
            share: share as i32,
        }
    }
}

/// A length as the kernels take it.
#[inline]
pub(super) fn length(name: &str, value: usize) -> Result<i32> {
    length_within(name, value, MAX_LENGTH)
}

#[inline]
pub(super) fn length_within(name: &str, value: usize, limit: usize) -> Result<i32> {
    if value > limit {
        return Err(Error::invalid(name, format_args!("at most {limit}"), value));
    }
    Ok(value as i32)
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_split_covers_every_row_once_within_the_core_count() {
        for rows in (0..300).chain([4096, 65_537, MAX_LENGTH]) {
            for (tile_rows, cores) in [(1, 1), (1, 40), (6, 40), (64, 48), (64, 1)] {
                let RowSplit { blocks, share } = RowSplit::new(rows, tile_rows, cores);
                let share = usize::try_from(share).unwrap();
                assert!(blocks <= cores as usize);
                assert!(blocks * share >= rows);
                assert!(blocks * share < rows + share, "a program has no rows");
            }
        }
    }
}
