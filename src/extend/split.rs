//! Sharing rows among cores.

/// Consecutive rows for each of at most one program a core.
///
/// ```
/// let split = ascend_aot::extend::RowSplit::new(100, 8, 4);
/// assert_eq!((split.blocks, split.share), (4, 32));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RowSplit {
    /// The programs to launch, which are none if there are no rows.
    pub blocks: usize,
    /// The rows of every program but the last.
    pub share: i32,
}

impl RowSplit {
    /// Shares are whole tiles, since a partial tile takes as long as a full one. `rows` must have
    /// passed [`length`](super::length).
    #[inline]
    pub fn new(rows: usize, tile_rows: usize, cores: u32) -> Self {
        let tile_rows = tile_rows.max(1);
        let tiles_each = rows.div_ceil(tile_rows).div_ceil(cores.max(1) as usize);
        let share = tiles_each.max(1).saturating_mul(tile_rows);
        Self {
            blocks: rows.div_ceil(share),
            share: share as i32,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::extend::MAX_LENGTH;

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
