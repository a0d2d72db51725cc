//! How undefined elements pass through a matrix product: a row of the left factor spoils that row
//! of the result, and a column of the right factor that column.

use super::lanes::Lanes;
use super::shadow::Shadow;
use super::source;
use crate::machine::{Factor, Multiply, Stage, Taint, Tile};

/// The factors that were staged last.
#[derive(Default)]
pub struct Factors {
    rows: Option<Spoilt>,
    columns: Option<Spoilt>,
}

/// A mark for each row, or each column, of the result.
struct Spoilt {
    marks: Vec<u8>,
    source: Taint,
}

impl Factors {
    pub fn stage(&mut self, l1: &Shadow, stage: &Stage) {
        let tile = &stage.tile;
        let spoilt = tile
            .views()
            .iter()
            .find_map(|view| l1.source_in(view))
            .map(|source| {
                let mut marks = vec![
                    0;
                    if stage.k_along_columns {
                        tile.rows
                    } else {
                        tile.columns
                    }
                ];
                for (view, first_column) in tile.views().iter().zip(first_columns(tile)) {
                    let (lanes, sizes) = (l1.lanes(view), view.sizes());
                    if stage.k_along_columns {
                        merge(&mut marks, &lanes.resized(&[1, sizes[1], 1]).marks);
                    } else {
                        merge(
                            &mut marks[first_column..],
                            &lanes.resized(&[sizes[0], 1, sizes[2]]).marks,
                        );
                    }
                }
                Spoilt { marks, source }
            });
        match stage.factor {
            Factor::Left => self.rows = spoilt,
            Factor::Right => self.columns = spoilt,
        }
    }

    pub fn multiply(&self, l1: &Shadow, l0c: &mut Shadow, multiply: &Multiply<'_>) {
        let tile = &multiply.product;
        let bias = multiply.bias.and_then(|view| {
            l1.source_in(view).map(|source| Spoilt {
                marks: l1.lanes(view).marks,
                source,
            })
        });
        if !multiply.accumulate {
            tile.views().iter().for_each(|view| l0c.set_all(view, None));
        }
        let Some(&Spoilt { source, .. }) = [&self.rows, &self.columns, &bias]
            .into_iter()
            .flatten()
            .next()
        else {
            return;
        };
        for (view, first_column) in tile.views().iter().zip(first_columns(tile)) {
            let (mut lanes, sizes) = (l0c.lanes(view), view.sizes());
            let mut spoil = |shape: [i64; 3], marks: &[u8]| {
                let mut line = Lanes::filled(&shape, false);
                merge(&mut line.marks, marks);
                lanes.absorb(&line);
            };
            if let Some(rows) = &self.rows {
                spoil([1, sizes[1], 1], &rows.marks);
            }
            for columns in [&self.columns, &bias].into_iter().flatten() {
                spoil(
                    [sizes[0], 1, sizes[2]],
                    columns.marks.get(first_column..).unwrap_or(&[]),
                );
            }
            l0c.set_lanes(view, &lanes, source::computed(source));
        }
    }
}

/// The column at which each of a tile's two views starts.
fn first_columns(tile: &Tile) -> [usize; 2] {
    [0, tile.columns - tile.columns % tile.block_columns]
}

fn merge(marks: &mut [u8], more: &[u8]) {
    marks
        .iter_mut()
        .zip(more)
        .for_each(|(mark, more)| *mark |= more);
}
