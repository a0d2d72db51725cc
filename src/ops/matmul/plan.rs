//! Picks the matmul kernel by the kind of bias, the weights' layout and the number of rows.

use std::marker::PhantomData;

use crate::kernels::{
    matmul_baseline as baseline, matmul_full_bias as full_bias, matmul_row_bias as row_bias,
};
use crate::ops::plan::{Plan, Sealed, Shape, beyond_baseline, length};
use crate::{Cores, DType, Error, Float, Kernel, Result};

/// The transfer that stores a result tile silently cuts its row stride to 32 bits.
const MAX_OUT_STRIDE: usize = u32::MAX as usize;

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

    #[doc(hidden)]
    pub fn baseline(self, baseline: bool) -> Self {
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
        let blocks = tiles.min(cores.cube.max(1) as usize);
        Ok(Launch { form, blocks, mnk })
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

impl<T: Float> Form<T> {
    /// Every form but the baseline.
    pub(super) fn general() -> impl Iterator<Item = Self> {
        row_bias::Kernel::variants()
            .map(Self::RowBias)
            .chain(full_bias::Kernel::variants().map(Self::FullBias))
    }

    pub(super) fn untyped(self) -> Result<Kernel> {
        match self {
            Self::RowBias(kernel) => kernel.untyped(),
            Self::FullBias(kernel) => kernel.untyped(),
            Self::Baseline(kernel) => kernel.untyped(),
        }
    }
}

impl<T> Sealed for MatmulShape<T> {}

impl<T: Float> Shape for MatmulShape<T> {
    fn plan(&self, cores: Cores) -> Result<Plan> {
        let Launch { form, blocks, .. } = self.launch(cores)?;
        Ok(Plan {
            kernel: form.untyped()?,
            blocks,
        })
    }
}
