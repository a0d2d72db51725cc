//! The checks and the tiling that both kinds of grouped matmul share.

use ascend_aot::extend::{axes, check_shape, length, misshapen};
use ascend_aot::{Queue, Result, TensorRef, TensorView};

use crate::checks::check_single;
use crate::moe::kernels::check_groups;
use crate::tiling::even_width;

/// The cube's block along each axis.
const BLOCK: usize = 16;

/// A call's sizes, under the kernels' names.
#[derive(Clone, Copy)]
pub(super) struct Groups {
    pub(super) r: i32,
    pub(super) e: i32,
    pub(super) n: i32,
    pub(super) c: i32,
}

impl Groups {
    /// Checks the shapes for `rows` rows of the width of `x`.
    #[inline]
    pub(super) fn new<X, T>(
        rows: usize,
        [x, weights]: [&TensorRef<X>; 2],
        offsets: &TensorRef<i32>,
        out: &TensorRef<T>,
        flag: Option<&TensorRef<i32>>,
    ) -> Result<Self> {
        let ([_, depth], [experts, n, c]) = (axes("x", x)?, axes("weights", weights)?);
        if depth == 0 {
            return Err(misshapen("x", "of at least one column", x));
        }
        if c != depth {
            let expected = format_args!("[E, N, {depth}], since `x` has {depth} columns");
            return Err(misshapen("weights", expected, weights));
        }
        let groups = Self {
            r: length("rows", rows)?,
            e: length("experts", experts)?,
            n: length("N", n)?,
            c: length("C", c)?,
        };
        length("tiles", rows * n.div_ceil(BLOCK))?;
        check_shape("offsets", offsets, &[experts + 1])?;
        check_shape("out", out, &[rows, n])?;
        check_single("flag", flag)?;
        Ok(groups)
    }

    /// The programs to launch and the width of their tiles, which is at most `cols`.
    #[inline]
    pub(super) fn tiling(self, queue: &impl Queue, cols: usize) -> (usize, i32) {
        let (rows, n) = (self.r as usize, self.n as usize);
        let cores = queue.cores().cube as usize;
        let most_active = rows.min(self.e as usize);
        if most_active == 0 || n == 0 {
            return (0, 1);
        }
        let width = even_width(n, cols, most_active, cores);
        (cores.min(rows * n.div_ceil(width)), width as i32)
    }

    /// Enqueues the search for bad offsets, and for bad sources among this many tokens.
    #[inline]
    pub(super) fn report(
        self,
        queue: &impl Queue,
        offsets: &TensorRef<i32>,
        sources: Option<(&TensorRef<i32>, i32)>,
        flag: &mut TensorRef<i32>,
    ) -> Result<()> {
        let absent = TensorView::absent();
        let (sources, tokens) = sources.unwrap_or((&absent, 0));
        let args = check_groups::Args {
            offsets,
            sources,
            flag,
            r: self.r,
            e: self.e,
            tokens,
        };
        // SAFETY: it reads `e + 1` offsets, and `r` sources if there are any.
        unsafe { check_groups::Kernel::new()?.launch(queue, usize::from(self.r > 0), args) }
    }
}
