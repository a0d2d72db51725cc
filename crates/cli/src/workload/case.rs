//! An op, its sizes and its type: all that is needed to generate its data.

use std::fmt;

use ascend_aot::ops::{BiasShape, LayerNormShape, MatmulShape, ReorderShape, Shape};
use ascend_aot::{Cores, Kernel, Result};

use super::float_type::{FloatType, Real, with_float};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexSource {
    Checked,
    OnDeviceI32,
    OnDeviceI64,
}

#[derive(Clone, Copy, Debug)]
pub enum Op {
    LayerNorm {
        rows: usize,
        columns: usize,
    },
    Matmul {
        m: usize,
        n: usize,
        k: usize,
        transpose_y: bool,
        bias: BiasShape,
    },
    /// A permutation of all the rows.
    Reorder {
        rows: usize,
        columns: usize,
        indices: IndexSource,
    },
}

impl Op {
    /// The only matmul that the baseline can do.
    pub const SMALL_MATMUL: Self = Self::Matmul {
        m: 16,
        n: 16,
        k: 16,
        transpose_y: false,
        bias: BiasShape::Full,
    };

    /// As `run` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::LayerNorm { .. } => "layer-norm",
            Self::Matmul { .. } => "matmul-bias",
            Self::Reorder { .. } => "token-reorder",
        }
    }

    pub fn shape(self) -> String {
        match self {
            Self::LayerNorm { rows, columns } | Self::Reorder { rows, columns, .. } => {
                format!("[{rows},{columns}]")
            }
            Self::Matmul {
                m,
                n,
                k,
                transpose_y,
                bias,
            } => {
                let y = if transpose_y {
                    format!("[{n},{k}]^T")
                } else {
                    format!("[{k},{n}]")
                };
                let bias = match bias {
                    BiasShape::Row => format!("+[{n}]"),
                    BiasShape::Full => format!("+[{m},{n}]"),
                    _ => String::new(),
                };
                format!("[{m},{k}]x{y}{bias}")
            }
        }
    }

    pub fn in_type(self, float_type: FloatType) -> Case {
        Case {
            op: self,
            float_type,
            baseline: false,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub op: Op,
    pub float_type: FloatType,
    pub baseline: bool,
}

impl Case {
    /// The same work on the baseline kernel, if that can do it.
    pub fn on_baseline(self, cores: Cores) -> Option<Self> {
        let case = Self {
            baseline: true,
            ..self
        };
        let checked =
            !matches!(self.op, Op::Reorder { indices, .. } if indices != IndexSource::Checked);
        (checked && case.kernel(cores).is_ok()).then_some(case)
    }

    /// The variant that the library picks.
    pub fn kernel(self, cores: Cores) -> Result<Kernel> {
        with_float!(self.float_type, T => self.kernel_for::<T>(cores))
    }

    fn kernel_for<T: Real>(self, cores: Cores) -> Result<Kernel> {
        let baseline = self.baseline;
        let plan = match self.op {
            Op::LayerNorm { rows, columns } => LayerNormShape::<T>::new(rows, columns)
                .baseline(baseline)
                .plan(cores),
            Op::Matmul {
                m,
                n,
                k,
                transpose_y,
                bias,
            } => MatmulShape::<T>::new(m, n, k)
                .transpose_y(transpose_y)
                .bias(bias)
                .baseline(baseline)
                .plan(cores),
            Op::Reorder {
                rows,
                columns,
                indices: IndexSource::OnDeviceI64,
            } => ReorderShape::<T, i64>::new(rows, rows, columns).plan(cores),
            Op::Reorder { rows, columns, .. } => ReorderShape::<T, i32>::new(rows, rows, columns)
                .baseline(baseline)
                .plan(cores),
        };
        Ok(plan?.kernel)
    }

    /// The traffic if each input is read once and each output written once.
    pub fn floor_bytes(self) -> usize {
        let size = self.float_type.scalar().size();
        match self.op {
            Op::LayerNorm { rows, columns } => {
                2 * (rows + 1) * columns * size + 2 * rows * size_of::<f32>()
            }
            Op::Matmul { m, n, k, bias, .. } => {
                let bias = bias_shape(bias, m, n).map_or(0, |shape| shape.iter().product());
                (m * k + k * n + m * n + bias) * size
            }
            Op::Reorder {
                rows,
                columns,
                indices,
            } => {
                let index_size = if indices == IndexSource::OnDeviceI64 {
                    8
                } else {
                    4
                };
                rows * (2 * columns * size + index_size)
            }
        }
    }

    /// Multiplications and additions on the cube, for the op that has any.
    pub fn flops(self) -> Option<usize> {
        match self.op {
            Op::Matmul { m, n, k, .. } => Some(2 * m * n * k),
            _ => None,
        }
    }
}

/// The axes of a matmul's bias, if it has one.
pub(super) fn bias_shape(bias: BiasShape, m: usize, n: usize) -> Option<Vec<usize>> {
    match bias {
        BiasShape::Row => Some(vec![n]),
        BiasShape::Full => Some(vec![m, n]),
        _ => None,
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {} {}",
            self.op.name(),
            self.op.shape(),
            self.float_type
        )
    }
}
