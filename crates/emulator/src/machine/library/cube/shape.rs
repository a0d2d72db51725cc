//! The sizes that cube calls take from their operands, within the hardware's 16-bit fields.

use crate::machine::fault::FaultKind;
use crate::machine::library::on_chip::{BLOCK, check_tile};
use crate::machine::types::Space;
use crate::machine::view::{Tile, View};

/// The rows of a fractal, and its columns in L0C.
pub(super) const FRACTAL: usize = 16;

/// A factor in L1, made of whole fractals.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub tile: Tile,
    pub k_along_columns: bool,
}

impl Operand {
    /// The extent along K.
    pub fn depth(&self) -> usize {
        if self.k_along_columns {
            self.tile.columns
        } else {
            self.tile.rows
        }
    }

    /// The extent along M or N.
    pub fn breadth(&self) -> usize {
        if self.k_along_columns {
            self.tile.rows
        } else {
            self.tile.columns
        }
    }
}

fn field(what: &'static str, value: i64, min: i64) -> Result<usize, FaultKind> {
    FaultKind::limit(what, value, min, u16::MAX.into())
}

/// The distance in rows between the column blocks of a `[blocks, rows / 16, 16, columns]` view.
pub(super) fn block_rows(fractal: &View) -> Result<usize, FaultKind> {
    let rows = fractal.strides()[0].checked_div(fractal.strides()[2]);
    field(
        "the number of rows in a fractal buffer",
        rows.unwrap_or(0),
        1,
    )
}

/// The checked tile that starts where `fractal` does.
pub(super) fn tile(
    fractal: &View,
    rows: usize,
    columns: usize,
    block_rows: usize,
) -> Result<Tile, FaultKind> {
    let (space, element, address) = (fractal.space, fractal.element, fractal.address() as usize);
    let block_columns = if space == Space::L0c {
        FRACTAL
    } else {
        BLOCK / element.bytes()
    };
    let tile = Tile {
        space,
        element,
        address,
        rows,
        columns,
        block_columns,
        block_rows,
    };
    check_tile(&tile)?;
    // Blocks that overlap would let a tile inside its buffer take very long to walk.
    FaultKind::limit(
        "a tile's size",
        (rows * columns) as i64,
        1,
        space.capacity() as i64,
    )?;
    Ok(tile)
}

/// All of a fractal view, which the library takes to be dense.
pub(super) fn whole_tile(fractal: &View) -> Result<Tile, FaultKind> {
    let sizes = fractal.sizes();
    let rows = field(
        "the number of rows in a tile",
        sizes[1].saturating_mul(sizes[2]),
        1,
    )?;
    let columns = field(
        "the number of columns in a tile",
        sizes[0].saturating_mul(sizes[3]),
        1,
    )?;
    let whole = tile(fractal, rows, columns, rows)?;
    if !rows.is_multiple_of(8) || !columns.is_multiple_of(whole.block_columns) {
        return Err(FaultKind::InvalidOperands(
            "a tile must consist of whole fractals",
        ));
    }
    Ok(whole)
}

/// The rows, columns and row stride of the matrix in global memory that a cube transfer moves.
pub(super) fn matrix(view: &View) -> Result<(usize, usize, i64), FaultKind> {
    let rows = field("the number of rows in a cube transfer", view.sizes()[0], 0)?;
    let columns = field(
        "the number of columns in a cube transfer",
        view.sizes()[1],
        0,
    )?;
    if columns > 1 && view.strides()[1] != 1 {
        return Err(FaultKind::InvalidOperands(
            "a cube transfer needs contiguous rows",
        ));
    }
    Ok((rows, columns, view.strides()[0]))
}
