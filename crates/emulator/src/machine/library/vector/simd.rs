//! Loops over contiguous rows, written so that the compiler turns them into SIMD code.
//!
//! Rows are slices of cells, since a result often overwrites an input. Each loop reads a whole
//! block before it writes one, which the compiler can vectorise without proving the rows apart.

use std::cell::Cell;
use std::hint::black_box;

use bytemuck::Pod;

/// The elements in a block: one 512-bit register of `f32`.
pub const LANES: usize = 16;

/// Runs `work`, compiled for the widest vector instructions that the host has. It and all that it
/// calls must be `#[inline(always)]`. On aarch64 that is NEON, which every build may use.
#[inline(always)]
pub fn widest<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f")]
        fn avx512<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        #[target_feature(enable = "avx2")]
        fn avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        if is_x86_feature_detected!("avx512f") {
            // SAFETY: the host has the feature that the function needs.
            return unsafe { avx512(work) };
        }
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the host has the feature that the function needs.
            return unsafe { avx2(work) };
        }
    }
    work()
}

/// The same memory, as elements of another type.
#[inline]
pub fn elements<T: Pod>(bytes: &[Cell<u8>]) -> &[Cell<T>] {
    // SAFETY: a `Cell<T>` is laid out as a `T`, every bit pattern is a valid `T` and it has no
    // padding, and shared references to cells may overlap.
    let (unaligned, elements, _) = unsafe { bytes.align_to() };
    assert!(unaligned.is_empty(), "UB is aligned for every element type");
    elements
}

/// The input for one row of results.
#[derive(Clone, Copy)]
pub enum Row<'a, T: Copy> {
    Elements(&'a [Cell<T>]),
    Repeated(T),
}

impl<T: Copy> Row<'_, T> {
    /// Cutting a row to the length of a loop takes the bounds checks out of that loop.
    #[inline(always)]
    fn first(self, len: usize) -> Self {
        match self {
            Self::Elements(cells) => Self::Elements(&cells[..len]),
            Self::Repeated(_) => self,
        }
    }

    #[inline(always)]
    fn get(self, index: usize) -> T {
        match self {
            Self::Elements(cells) => cells[index].get(),
            Self::Repeated(value) => value,
        }
    }

    #[inline(always)]
    fn block(self, index: usize) -> [T; LANES] {
        match self {
            Self::Elements(cells) => load(&cells.as_chunks().0[index]),
            Self::Repeated(value) => [value; LANES],
        }
    }
}

#[inline(always)]
fn load<T: Copy, const N: usize>(cells: &[Cell<T>; N]) -> [T; N] {
    // SAFETY: an array of cells is laid out as an array of their values, and no other thread can
    // hold a reference to a cell.
    unsafe { cells.as_ptr().cast::<[T; N]>().read() }
}

#[inline(always)]
fn store<T: Copy, const N: usize>(cells: &[Cell<T>; N], values: [T; N]) {
    // SAFETY: as in `load`; the contents of cells may be written through a shared reference.
    unsafe { cells.as_ptr().cast::<[T; N]>().cast_mut().write(values) }
}

/// `std::array::from_fn`, which is not always inlined and then uses the narrowest instructions.
#[inline(always)]
fn from_fn<T: Pod, const N: usize>(value: impl Fn(usize) -> T) -> [T; N] {
    let mut values = [T::zeroed(); N];
    for (lane, slot) in values.iter_mut().enumerate() {
        *slot = value(lane);
    }
    values
}

/// Sets each element of `target` to `op` of the elements of `a` and `b` at its index.
#[inline(always)]
pub fn zip<T: Copy, U: Pod>([a, b]: [Row<'_, T>; 2], target: &[Cell<U>], op: impl Fn(T, T) -> U) {
    use Row::{Elements, Repeated};
    // The common forms each get a loop of their own, with no branch in it.
    match (a, b) {
        (Elements(a), Elements(b)) => zip_loop(Elements(a), Elements(b), target, op),
        (Elements(a), Repeated(b)) => zip_loop(Elements(a), Repeated(b), target, op),
        (Repeated(a), b) => zip_loop(Repeated(a), b, target, op),
    }
}

#[inline(always)]
fn zip_loop<T: Copy, U: Pod>(
    a: Row<'_, T>,
    b: Row<'_, T>,
    target: &[Cell<U>],
    op: impl Fn(T, T) -> U,
) {
    let (a, b) = (a.first(target.len()), b.first(target.len()));
    let (blocks, tail) = target.as_chunks::<LANES>();
    for (index, block) in blocks.iter().enumerate() {
        let (a, b) = (a.block(index), b.block(index));
        store(
            block,
            from_fn(
                #[inline(always)]
                |lane| op(a[lane], b[lane]),
            ),
        );
    }
    for (index, cell) in (blocks.len() * LANES..).zip(tail) {
        cell.set(op(a.get(index), b.get(index)));
    }
}

/// Sets each element of `target` to `op` of the element of `source` at its index.
#[inline(always)]
pub fn map<T: Copy, U: Pod>(source: Row<'_, T>, target: &[Cell<U>], op: impl Fn(T) -> U) {
    zip(
        [source, source],
        target,
        #[inline(always)]
        |value, _| op(value),
    );
}

/// As [`map`], where `whole` does to a block what `single` does to an element.
#[inline(always)]
pub fn map_blocks<T: Copy, U: Copy>(
    source: Row<'_, T>,
    target: &[Cell<U>],
    whole: impl Fn([T; LANES]) -> [U; LANES],
    single: fn(T) -> U,
) {
    let source = source.first(target.len());
    let (blocks, tail) = target.as_chunks::<LANES>();
    for (index, block) in blocks.iter().enumerate() {
        store(block, whole(source.block(index)));
    }
    for (index, cell) in (blocks.len() * LANES..).zip(tail) {
        cell.set(single(source.get(index)));
    }
}

/// Each lane's bit of a mask. A compiler that sees the values handles the lanes one by one.
#[inline(always)]
fn lane_bits() -> [u32; LANES] {
    black_box(from_fn(|lane| 1 << lane))
}

#[inline(always)]
fn ones(condition: bool) -> u32 {
    u32::from(condition).wrapping_neg()
}

/// Sets the first `len` bits of `mask` to `holds` of the elements of `a` and `b`.
#[inline(always)]
pub fn compare<T: Copy>(
    [a, b]: [Row<'_, T>; 2],
    mask: &[Cell<u8>],
    len: usize,
    holds: impl Fn(T, T) -> bool,
) {
    let (a, b, lane_bits) = (a.first(len), b.first(len), lane_bits());
    for (index, bytes) in mask.as_chunks().0[..len / LANES].iter().enumerate() {
        let (a, b) = (a.block(index), b.block(index));
        let bits: [u32; LANES] = from_fn(|lane| ones(holds(a[lane], b[lane])) & lane_bits[lane]);
        store(
            bytes,
            (bits.iter().fold(0, |all, bit| all | bit) as u16).to_le_bytes(),
        );
    }
    for index in len - len % LANES..len {
        let (byte, bit) = (&mask[index / 8], index % 8);
        byte.set(byte.get() & !(1 << bit) | u8::from(holds(a.get(index), b.get(index))) << bit);
    }
}

/// Sets each element of `target` to that of `set` or of `clear`, by its bit of `mask`.
#[inline(always)]
pub fn select(mask: &[Cell<u8>], [set, clear]: [Row<'_, u32>; 2], target: &[Cell<u32>]) {
    let (set, clear) = (set.first(target.len()), clear.first(target.len()));
    let (blocks, tail) = target.as_chunks::<LANES>();
    let lane_bits = lane_bits();
    for (index, (block, bytes)) in blocks.iter().zip(mask.as_chunks().0).enumerate() {
        let bits = u32::from(u16::from_le_bytes(load(bytes)));
        let (set, clear) = (set.block(index), clear.block(index));
        let picked = |lane: usize| ones(bits & lane_bits[lane] != 0);
        store(
            block,
            from_fn(|lane| set[lane] & picked(lane) | clear[lane] & !picked(lane)),
        );
    }
    for (index, cell) in (blocks.len() * LANES..).zip(tail) {
        let chosen = if mask[index / 8].get() >> (index % 8) & 1 != 0 {
            set
        } else {
            clear
        };
        cell.set(chosen.get(index));
    }
}

/// Combines `values` by `op`, in an order that is the same on every host.
#[inline(always)]
pub fn fold(values: &[f32], identity: f32, op: impl Fn(f32, f32) -> f32) -> f32 {
    let combine = |a: [f32; LANES], b: [f32; LANES]| from_fn(|lane| op(a[lane], b[lane]));
    let (blocks, tail) = values.as_chunks::<LANES>();
    let (groups, odd_blocks) = blocks.as_chunks::<4>();
    // Four chains hide the latency of `op`.
    let [mut a, mut b, mut c, mut d] = [[identity; LANES]; 4];
    for group in groups {
        (a, b) = (combine(a, group[0]), combine(b, group[1]));
        (c, d) = (combine(c, group[2]), combine(d, group[3]));
    }
    let mut lanes = combine(combine(a, b), combine(c, d));
    for &block in odd_blocks {
        lanes = combine(lanes, block);
    }
    // Without this the compiler lets the narrow steps below decide the width of the loops above.
    let lanes = black_box(lanes);
    let eight: [f32; 8] = from_fn(|lane| op(lanes[lane], lanes[lane + 8]));
    let four: [f32; 4] = from_fn(|lane| op(eight[lane], eight[lane + 4]));
    let whole = op(op(four[0], four[2]), op(four[1], four[3]));
    op(whole, tail.iter().copied().fold(identity, &op))
}
