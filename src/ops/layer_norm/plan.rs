//! Picks the LayerNorm kernel: the form that pads a row least, or else the streamed one.

use std::marker::PhantomData;

use super::LayerNorm;
use crate::engine::DryRun;
use crate::extend::{RowSplit, length};
use crate::kernels::{
    layer_norm_baseline as baseline, layer_norm_by_row as by_row, layer_norm_sliced as sliced,
    layer_norm_streamed as streamed, layer_norm_tiled as tiled,
};
use crate::ops::baseline::check_baseline_size;
use crate::ops::shape::{Sealed, Shape};
use crate::{Cores, Float, Result};

/// Up to here, streaming one row at a time beats sharing the weights among several, which would
/// leave cores idle. From `scripts/bench sweep`.
const FEW_ROWS_PER_CORE: usize = 4;

/// The latencies of a loop's vector calls add up to the work on about this many elements.
const PASS_COLUMNS: usize = 2048;

/// The sizes of a [`LayerNorm`](super::LayerNorm) call on elements of type `T`. See [`Shape`].
#[derive(Clone, Copy, Debug)]
pub struct LayerNormShape<T> {
    rows: usize,
    columns: usize,
    baseline: bool,
    element: PhantomData<T>,
}

#[derive(Clone, Copy)]
pub(super) enum Form<T> {
    Tiled(tiled::Kernel<T>),
    ByRow(by_row::Kernel<T>),
    Sliced(sliced::Kernel<T>),
    Streamed(streamed::Kernel<T>),
    Baseline(baseline::Kernel<T>),
}

pub(super) struct Launch<T> {
    pub(super) form: Form<T>,
    pub(super) split: RowSplit,
    pub(super) m: i32,
    pub(super) n: i32,
}

impl<T: Float> LayerNormShape<T> {
    /// `columns` is the length of the last axis, and `rows` the product of the others.
    pub fn new(rows: usize, columns: usize) -> Self {
        Self {
            rows,
            columns,
            baseline: false,
            element: PhantomData,
        }
    }

    pub(super) fn baseline(self, baseline: bool) -> Self {
        Self { baseline, ..self }
    }

    #[inline]
    pub(super) fn launch(&self, cores: Cores) -> Result<Launch<T>> {
        let (m, n) = (length("rows", self.rows)?, length("columns", self.columns)?);
        let rows = if n == 0 { 0 } else { self.rows };
        let split = |tile_rows| RowSplit::new(rows, tile_rows, cores.vector);
        let holds_a_row = |cols| cols >= self.columns;

        let (form, split) = if self.baseline {
            check_baseline_size("LayerNorm", [rows, self.columns], 1)?;
            let program_per_row = RowSplit {
                blocks: rows,
                share: 1,
            };
            (Form::Baseline(baseline::Kernel::new()?), program_per_row)
        } else if let Some(kernel) = self.tile(cores) {
            (Form::Tiled(kernel), split(kernel.constants().rows))
        } else if let Some(kernel) =
            by_row::Kernel::variants().find(|k| holds_a_row(k.constants().cols))
        {
            (Form::ByRow(kernel), split(1))
        } else if let Some(kernel) =
            sliced::Kernel::variants().find(|k| holds_a_row(k.constants().cols))
        {
            (Form::Sliced(kernel), split(1))
        } else {
            let few_rows = rows <= FEW_ROWS_PER_CORE * cores.vector as usize;
            let kernel = streamed::Kernel::select(|c| (c.rows == 1) == few_rows)?;
            (Form::Streamed(kernel), split(kernel.constants().rows))
        };
        Ok(Launch { form, split, m, n })
    }

    /// The tile for rows of this length, unless taking them one at a time is faster.
    #[inline]
    fn tile(&self, cores: Cores) -> Option<tiled::Kernel<T>> {
        let kernel = tiled::Kernel::variants().find(|k| k.constants().cols >= self.columns)?;
        let tiled::Constants {
            rows, cols, reach, ..
        } = kernel.constants();
        let step = by_row::Kernel::<T>::variants().next()?.constants().step;
        // A tile takes as long however few of its rows are real.
        let one_at_a_time = self.rows * (self.columns.next_multiple_of(step) + PASS_COLUMNS);
        let one_tile_each = cores.vector as usize * (rows * cols + PASS_COLUMNS);
        (self.columns > cols - reach && one_at_a_time > one_tile_each).then_some(kernel)
    }
}

impl<T: Float> Sealed for LayerNormShape<T> {
    fn rehearse(&self, dry_run: &DryRun) -> Result<()> {
        length("rows", self.rows)?;
        length("columns", self.columns)?;
        let mut x = dry_run.tensor::<T>(&[self.rows, self.columns])?;
        LayerNorm::new().run_in_place(dry_run, &mut x)
    }
}

impl<T: Float> Shape for LayerNormShape<T> {}
