//! How the library moves a layout between global memory and UB, and the layouts that it gets wrong.
//!
//! The hardware moves *bursts*, runs that are contiguous on both sides and start a block of UB.

use crate::machine::fault::FaultKind;
use crate::machine::library::layout::is_whole_blocks;
use crate::machine::library::on_chip::BLOCK;
use crate::machine::view::View;

/// The most bursts that one instruction moves.
const MAX_BURSTS: i64 = 4095;

const MISPLACED: FaultKind = FaultKind::InvalidOperands(
    "the library's load or store takes each row or strided element to start a 32-byte block of \
     UB, and these do not; transfer a whole tensor whose last axis is contiguous in global memory",
);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// Pipe S copies the elements, and pads nothing after them.
    Scalar,
    /// A burst for each row.
    Rows,
    /// A burst for each element.
    Elements,
}

impl Route {
    /// `left` elements of padding come before each row in UB.
    #[inline]
    pub fn of_load(global: &View, ub: &View, left: i64) -> Result<Self, FaultKind> {
        let ((columns, step), (_, global_step)) = (ub.inner_axis(), global.inner_axis());
        let head = until_next_block(&ub.shifted(left.wrapping_mul(step).wrapping_neg()));
        let rest = columns - (head - left).max(0);
        if !has_hardware_strides(ub) || (head > 0 && step != 1) || rest <= 0 {
            return Ok(Self::Scalar);
        }
        match Self::choose(global, ub, rest) {
            Self::Elements if is_single(ub, rest) => Ok(Self::Elements),
            Self::Elements if step == 1 && (ub.rank() == 1 || global_step > 1) => Ok(Self::Scalar),
            route => route.check_blocks(ub, rest),
        }
    }

    #[inline]
    pub fn of_store(ub: &View, global: &View, is_atomic: bool) -> Result<Self, FaultKind> {
        let (columns, step) = ub.inner_axis();
        let (head, strides_fit) = (until_next_block(ub), has_hardware_strides(ub));
        if is_atomic && (head > 0 || !strides_fit) {
            return Err(FaultKind::InvalidOperands(
                "the library silently skips an atomic store whose rows in UB are not aligned to \
                 32 bytes; store a whole tensor, not a slice",
            ));
        }
        if !strides_fit {
            // Two shortcuts hand such a matrix to the hardware all the same.
            let is_packed = |view: &View| view.strides() == [columns, 1];
            let takes_shortcut =
                ub.rank() == 2 && (ub.sizes()[0] == 1 || (is_packed(ub) && is_packed(global)));
            return if takes_shortcut {
                Err(MISPLACED)
            } else {
                Ok(Self::Scalar)
            };
        }
        let rest = columns - head;
        if (head > 0 && step != 1) || rest <= 0 {
            return Ok(Self::Scalar);
        }
        let route = Self::choose(global, ub, rest).check_blocks(ub, rest)?;
        if is_atomic && route == Self::Scalar {
            return Err(FaultKind::InvalidOperands(
                "the library overwrites where this atomic store of a transposed block should \
                 combine; make the block's last axis the contiguous one in global memory",
            ));
        }
        if ub.element.bits() == 64 && route.needs_second_instruction(global, ub, rest) {
            return Err(FaultKind::InvalidOperands(
                "the library's store misplaces 64-bit values after the first 4095 rows or strided \
                 elements; store fewer at a time",
            ));
        }
        Ok(route)
    }

    /// The route of the last `columns` of each row. Pipe S copies those before the first block.
    #[inline]
    fn choose(global: &View, ub: &View, columns: i64) -> Self {
        if is_single(ub, columns) {
            return Self::Elements;
        }
        match (global.strides(), ub.strides()) {
            ([.., 1], [.., 1]) => Self::Rows,
            (&[global_row, global_step], &[row, step])
                if (global_row < global_step || row < step)
                    && !(is_whole_blocks(ub, row) && is_whole_blocks(ub, step)) =>
            {
                Self::Scalar
            }
            _ => Self::Elements,
        }
    }

    /// The size of each axis along which bursts repeat, with its index.
    fn repeats(self, ub: &View, columns: i64) -> impl Iterator<Item = (usize, i64)> {
        let last = ub.rank() - 1;
        let count = match self {
            Self::Scalar => 0,
            Self::Rows => last,
            Self::Elements => last + 1,
        };
        let sizes = ub.sizes()[..last].iter().copied().chain([columns]);
        sizes.enumerate().take(count)
    }

    /// The library lets any stride of 1 pass, though it suits only the axis within a burst.
    #[inline]
    fn check_blocks(self, ub: &View, columns: i64) -> Result<Self, FaultKind> {
        let fits = |(axis, size)| size == 1 || is_whole_blocks(ub, ub.strides()[axis]);
        match self.repeats(ub, columns).all(fits) {
            true => Ok(self),
            false => Err(MISPLACED),
        }
    }

    /// Bursts that overlap, run backwards or lie 4 GiB apart get an instruction each instead.
    fn needs_second_instruction(self, global: &View, ub: &View, columns: i64) -> bool {
        let burst = if self == Self::Rows { columns } else { 1 };
        let largest_gap = i64::from(u32::MAX) / ub.element.bytes() as i64;
        self.repeats(ub, columns).any(|(axis, size)| {
            size > MAX_BURSTS
                && ub.strides()[axis] >= burst
                && (burst..=burst + largest_gap).contains(&global.strides()[axis])
        })
    }
}

/// How many elements lie between a view's start and the next block.
pub fn until_next_block(view: &View) -> i64 {
    (view.address().wrapping_neg() as usize % BLOCK / view.element.bytes()) as i64
}

/// Whether a matrix or a stack of them has one element, for which the library ignores strides.
fn is_single(ub: &View, columns: i64) -> bool {
    let outer = &ub.sizes()[..ub.rank() - 1];
    columns == 1 && !outer.is_empty() && outer.iter().all(|&size| size == 1)
}

/// The library's own test of strides in UB.
fn has_hardware_strides(ub: &View) -> bool {
    let mut axes = ub.sizes().iter().zip(ub.strides());
    axes.all(|(&size, &stride)| {
        stride == 1 || is_whole_blocks(ub, stride) || (size == 1 && ub.rank() > 1)
    })
}
