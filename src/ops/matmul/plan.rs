//! Picks the matmul kernel by the kind of bias, the weights' layout and the number of rows.

use std::marker::PhantomData;

use super::Matmul;
use crate::engine::DryRun;
use crate::extend::length;
use crate::kernels::{
    matmul_baseline as baseline, matmul_f32_result as f32_result, matmul_full_bias as full_bias,
    matmul_row_bias as row_bias,
};
use crate::ops::baseline::beyond_baseline;
use crate::ops::shape::{Sealed, Shape};
use crate::{Cores, DType, Error, Float, Queue, Result};

/// The transfer that stores a result tile silently cuts its row stride to 32 bits.
const MAX_OUT_STRIDE: usize = u32::MAX as usize;

/// The cube works on so many columns at once.
const NARROWEST: usize = 16;

/// The kinds of bias that a [`Matmul`](super::Matmul) takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BiasShape {
    /// No bias.
    #[default]
    None,
    /// `[N]`, added to every row.
    Row,
    /// `[M, N]`.
    Full,
}

/// The sizes of a [`Matmul`](super::Matmul) call on elements of type `T`. See [`Shape`].
#[derive(Clone, Copy, Debug)]
pub struct MatmulShape<T> {
    m: usize,
    n: usize,
    k: usize,
    out_stride: usize,
    transpose_y: bool,
    bias: BiasShape,
    baseline: bool,
    element: PhantomData<T>,
}

#[derive(Clone, Copy)]
pub(super) enum Form<T> {
    RowBias(row_bias::Kernel<T>),
    FullBias(full_bias::Kernel<T>),
    Baseline(baseline::Kernel),
}

pub(super) struct Launch<T> {
    pub(super) form: Form<T>,
    pub(super) blocks: usize,
    pub(super) mnk: [i32; 3],
}

impl<T: Float> MatmulShape<T> {
    /// `[m, k]` times `[k, n]`, with no bias and a contiguous result.
    pub fn new(m: usize, n: usize, k: usize) -> Self {
        Self {
            m,
            n,
            k,
            out_stride: n,
            transpose_y: false,
            bias: BiasShape::None,
            baseline: false,
            element: PhantomData,
        }
    }

    /// Whether the weights are stored `[n, k]`.
    pub fn transpose_y(self, transpose_y: bool) -> Self {
        Self {
            transpose_y,
            ..self
        }
    }

    /// The kind of bias.
    pub fn bias(self, bias: BiasShape) -> Self {
        Self { bias, ..self }
    }

    /// The result's row stride in elements, which must be below 2^32. No other stride has a limit.
    pub fn out_stride(self, out_stride: usize) -> Self {
        Self { out_stride, ..self }
    }

    pub(super) fn baseline(self, baseline: bool) -> Self {
        Self { baseline, ..self }
    }

    #[inline]
    pub(super) fn launch(&self, cores: Cores) -> Result<Launch<T>> {
        let mnk = [
            length("M", self.m)?,
            length("N", self.n)?,
            length("K", self.k)?,
        ];
        if self.m > 1 && self.out_stride > MAX_OUT_STRIDE {
            let expected = format_args!("of row stride at most {MAX_OUT_STRIDE}");
            let found = format_args!("of row stride {}", self.out_stride);
            return Err(Error::invalid("out", expected, found));
        }
        let (form, [rows, cols]) = if self.baseline {
            self.baseline_form()?
        } else {
            self.general_form()?
        };
        let tiles = self.m.div_ceil(rows) * self.n.div_ceil(cols);
        length("tiles", tiles)?;
        // With a row bias, the kernel narrows its tiles until every program has one.
        let narrowest = if matches!(form, Form::RowBias(_)) {
            NARROWEST
        } else {
            cols
        };
        let blocks =
            (self.m.div_ceil(rows) * self.n.div_ceil(narrowest)).min(cores.cube.max(1) as usize);
        Ok(Launch { form, blocks, mnk })
    }

    /// The kernel for an f32 result has the tiles of the one for a row bias.
    #[inline]
    pub(super) fn f32_launch(
        &self,
        cores: Cores,
    ) -> Result<(f32_result::Kernel<T>, usize, [i32; 3])> {
        let Launch { blocks, mnk, .. } = self.launch(cores)?;
        let ((_, tile), transposed) = (self.general_form()?, usize::from(self.transpose_y));
        let kernel =
            f32_result::Kernel::select(|c| [c.rows, c.cols] == tile && c.transposed == transposed)?;
        Ok((kernel, blocks, mnk))
    }

    /// The kernel, and the rows and columns of its tile.
    #[inline]
    fn general_form(&self) -> Result<(Form<T>, [usize; 2])> {
        let transposed = usize::from(self.transpose_y);
        if self.bias == BiasShape::Full {
            let kernel = full_bias::Kernel::select(|c| c.transposed == transposed)?;
            let tile = kernel.constants();
            return Ok((Form::FullBias(kernel), [tile.rows, tile.cols]));
        }
        // The lowest tile that holds all of `x`, so the weights are read once, or else the tallest.
        let mut kernel = row_bias::Kernel::select(|c| c.transposed == transposed)?;
        for taller in
            row_bias::Kernel::variants().filter(|k| k.constants().transposed == transposed)
        {
            if kernel.constants().rows < self.m {
                kernel = taller;
            }
        }
        let tile = kernel.constants();
        Ok((Form::RowBias(kernel), [tile.rows, tile.cols]))
    }

    fn baseline_form(&self) -> Result<(Form<T>, [usize; 2])> {
        let kernel = baseline::Kernel::new()?;
        let baseline::Constants { a, b, c } = kernel.constants();
        let call = (
            T::DTYPE,
            [self.m, self.k, self.n],
            self.bias,
            self.transpose_y,
        );
        if call != (DType::F16, [a, b, c], BiasShape::Full, false) {
            let reach = format_args!(
                "f16 `x` [{a}, {b}], `y` [{b}, {c}] (not transposed) and `bias` [{a}, {c}]"
            );
            return Err(beyond_baseline("matmul", reach));
        }
        Ok((Form::Baseline(kernel), [a, c]))
    }
}

impl<T: Float> Sealed for MatmulShape<T> {
    fn rehearse(&self, dry_run: &DryRun) -> Result<()> {
        // Sizes past the limits are refused by their own names, before any is multiplied out.
        self.launch(dry_run.cores())?;
        let Self { m, n, k, .. } = *self;
        let y = dry_run.tensor::<T>(&if self.transpose_y { [n, k] } else { [k, n] })?;
        let bias = match self.bias {
            BiasShape::None => None,
            BiasShape::Row => Some(dry_run.tensor(&[n])?),
            BiasShape::Full => Some(dry_run.tensor(&[m, n])?),
        };
        let op = Matmul {
            bias: bias.as_deref(),
            ..Matmul::new().transpose_y(self.transpose_y)
        };
        op.run_into(
            dry_run,
            &*dry_run.tensor(&[m, k])?,
            &y,
            &mut *dry_run.tensor(&[m, n])?,
        )
    }
}

impl<T: Float> Shape for MatmulShape<T> {}
