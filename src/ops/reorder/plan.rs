//! Picks the reorder kernel: tile assembly for narrow rows, a row at a time for wide ones.

use std::marker::PhantomData;

use super::{IndexElement, Reorder};
use crate::engine::DryRun;
use crate::extend::{MAX_LENGTH, RowSplit, length, length_within};
use crate::kernels::{
    reorder_baseline as baseline, reorder_by_row as by_row, reorder_tiled as tiled,
};
use crate::ops::baseline::{beyond_baseline, check_baseline_offsets, check_baseline_size};
use crate::ops::shape::{Sealed, Shape};
use crate::{Cores, Float, Queue, Result};

/// The sizes of a [`Reorder`](super::Reorder) of elements `T` by indices `I`. See [`Shape`].
#[derive(Clone, Copy, Debug)]
pub struct ReorderShape<T, I = i32> {
    source_rows: usize,
    rows: usize,
    columns: usize,
    baseline: bool,
    types: PhantomData<(T, I)>,
}

#[derive(Clone, Copy)]
pub(super) enum Form<T, I> {
    Tiled(tiled::Kernel<I>),
    ByRow(by_row::Kernel<I>),
    Baseline(baseline::Kernel<T>),
}

pub(super) struct Launch<T, I> {
    pub(super) form: Form<T, I>,
    pub(super) split: RowSplit,
    pub(super) source_rows: i32,
    pub(super) rows: i32,
    /// In 16-bit words.
    pub(super) width: i32,
}

impl<T: Float, I: IndexElement> ReorderShape<T, I> {
    /// From `[source_rows, columns]` to `[rows, columns]`.
    pub fn new(source_rows: usize, rows: usize, columns: usize) -> Self {
        Self {
            source_rows,
            rows,
            columns,
            baseline: false,
            types: PhantomData,
        }
    }

    pub(super) fn baseline(self, baseline: bool) -> Self {
        Self { baseline, ..self }
    }

    #[inline]
    pub(super) fn launch(&self, cores: Cores) -> Result<Launch<T, I::Signed>> {
        let words = size_of::<T>() / size_of::<i16>();
        let source_rows = length("source_rows", self.source_rows)?;
        let rows = length("rows", self.rows)?;
        let width = length_within("columns", self.columns, MAX_LENGTH / words)? * words as i32;

        let (form, split) = if self.baseline {
            self.baseline_form()?
        } else {
            let form =
                match tiled::Kernel::variants().find(|k| k.constants().cols >= width as usize) {
                    Some(kernel) => Form::Tiled(kernel),
                    None => Form::ByRow(by_row::Kernel::new()?),
                };
            // Both forms load one row at a time, so an even split beats one in whole tiles.
            let rows = if width == 0 { 0 } else { self.rows };
            (form, RowSplit::new(rows, 1, cores.vector))
        };
        Ok(Launch {
            form,
            split,
            source_rows,
            rows,
            width,
        })
    }

    fn baseline_form(&self) -> Result<(Form<T, I::Signed>, RowSplit)> {
        let Some(kernel) = baseline::Kernel::variants().find(|k| k.constants().d == self.columns)
        else {
            let widths: Vec<_> = baseline::Kernel::<T>::variants()
                .map(|k| k.constants().d.to_string())
                .collect();
            let reach = format_args!(
                "rows of {} elements, not {}",
                widths.join(" or "),
                self.columns
            );
            return Err(beyond_baseline("reorder", reach));
        };
        let tile_rows = kernel.constants().block_size;
        check_baseline_size("reorder", [self.rows, self.columns], tile_rows)?;
        check_baseline_offsets("reorder", [self.source_rows, self.columns])?;
        let program_per_tile = RowSplit {
            blocks: self.rows.div_ceil(tile_rows),
            share: tile_rows as i32,
        };
        Ok((Form::Baseline(kernel), program_per_tile))
    }
}

impl<T: Float, I: IndexElement> Sealed for ReorderShape<T, I> {
    fn rehearse(&self, dry_run: &DryRun) -> Result<()> {
        // Sizes past the limits are refused by their own names, before any is multiplied out.
        self.launch(dry_run.cores())?;
        let x = dry_run.tensor::<T>(&[self.source_rows, self.columns])?;
        let mut out = dry_run.tensor(&[self.rows, self.columns])?;
        Reorder::<I>::on_device(&*dry_run.tensor(&[self.rows])?).run_into(dry_run, &x, &mut out)
    }
}

impl<T: Float, I: IndexElement> Shape for ReorderShape<T, I> {}
