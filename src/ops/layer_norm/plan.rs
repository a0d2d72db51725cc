//! Picks the LayerNorm kernel: the narrowest tile that holds a row, or else the streamed form.

use std::marker::PhantomData;

use crate::kernels::{
    layer_norm_baseline as baseline, layer_norm_sliced as sliced, layer_norm_streamed as streamed,
    layer_norm_tiled as tiled,
};
use crate::ops::plan::{Plan, RowSplit, Sealed, Shape, check_baseline_size, length};
use crate::{Cores, Float, Kernel, Result};

/// Up to here, streaming one row at a time beats sharing the weights among several, which would
/// leave cores idle. From `scripts/sweep`.
const FEW_ROWS_PER_CORE: usize = 4;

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

    #[doc(hidden)]
    pub fn baseline(self, baseline: bool) -> Self {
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
        } else if let Some(kernel) =
            tiled::Kernel::variants().find(|k| holds_a_row(k.constants().cols))
        {
            (Form::Tiled(kernel), split(kernel.constants().rows))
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
}

impl<T: Float> Form<T> {
    /// Every form but the baseline.
    pub(super) fn general() -> impl Iterator<Item = Self> {
        tiled::Kernel::variants()
            .map(Self::Tiled)
            .chain(sliced::Kernel::variants().map(Self::Sliced))
            .chain(streamed::Kernel::variants().map(Self::Streamed))
    }

    pub(super) fn untyped(self) -> Result<Kernel> {
        match self {
            Self::Tiled(kernel) => kernel.untyped(),
            Self::Sliced(kernel) => kernel.untyped(),
            Self::Streamed(kernel) => kernel.untyped(),
            Self::Baseline(kernel) => kernel.untyped(),
        }
    }
}

impl<T> Sealed for LayerNormShape<T> {}

impl<T: Float> Shape for LayerNormShape<T> {
    fn plan(&self, cores: Cores) -> Result<Plan> {
        let Launch { form, split, .. } = self.launch(cores)?;
        Ok(Plan {
            kernel: form.untyped()?,
            blocks: split.blocks,
        })
    }
}
