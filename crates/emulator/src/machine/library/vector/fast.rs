//! The calls in which kernels spend their time, computed in place a row at a time.
//!
//! Each function gives `None`, with nothing written, for a type, layout or overlap that it does
//! not serve and for operands that are at fault. Results are those of the general definition, but
//! for the order of a sum and the payload of a NaN.

use std::cell::Cell;

use bytemuck::{Pod, cast_slice, pod_read_unaligned};
use half::bf16;

use super::alignment::scalar_columns;
use super::arithmetic::{Binary, Comparison, Unary, exp, maximum, minimum};
use super::call::{Call, Input, VectorMemory};
use super::convert::Rounding;
use super::grid::{Grid, LAST, RANK};
use super::half_rows;
use super::operation::Operation;
use super::simd::{self, Row, elements, widest};
use crate::machine::types::Element::{self, Bf16, F16, F32, I1, I32};

/// Evaluates an expression with the host's widest SIMD instructions.
macro_rules! wide {
    ($work:expr) => {
        widest(
            #[inline(always)]
            || $work,
        )
    };
}

/// Makes a [`RowFn`] of a function of elements.
macro_rules! vectorised {
    (|$a:ident| $result:expr) => {
        |[row], target| {
            wide!(simd::map(
                row,
                target,
                #[inline(always)]
                |$a| $result
            ))
        }
    };
    (|$a:ident, $b:ident| $result:expr) => {
        |rows, target| wide!(simd::zip(rows, target, |$a, $b| $result))
    };
}

/// Computes a row of results from rows of inputs.
type RowFn<T, U, const N: usize> = fn([Row<'_, T>; N], &[Cell<U>]);

pub fn run(call: &Call<'_>, memory: &mut VectorMemory<'_>) -> Option<()> {
    if let (Operation::Reduce { op, axis: LAST }, F32) = (call.operation, call.element) {
        return reduce_rows(call, memory, op);
    }
    let ub = Cell::from_mut(&mut *memory.ub).as_slice_of_cells();
    match (call.operation, call.element) {
        (Operation::Binary(op), F32) => element_wise(call, ub, float_binary(op)?),
        (Operation::Binary(op), I32) => element_wise(call, ub, integer_binary(op)?),
        (Operation::Unary(op), F32) if scalar_columns(call) == 0 => {
            element_wise(call, ub, float_unary(op)?)
        }
        (Operation::Cast { to }, from) => cast(call, ub, from, to),
        (Operation::Compare(op), F32) => compare::<f32>(call, ub, op),
        (Operation::Compare(op), I32) => compare::<i32>(call, ub, op),
        (Operation::Unary(Unary::Not), I1) => {
            mask_logic(call, ub, |[row], target| simd::map(row, target, |a| !a))
        }
        (Operation::Binary(Binary::And), I1) => mask_logic(call, ub, |rows, target| {
            simd::zip(rows, target, |a, b| a & b)
        }),
        (Operation::Select { mask: I1 }, F32 | I32) => select(call, ub),
        (Operation::Arange { rank: 1 }, I32) => arange(call, ub),
        (Operation::Copy | Operation::Fill | Operation::Broadcast(_), element) => {
            match element.bits() {
                16 => element_wise::<u16, u16, 1>(call, ub, vectorised!(|a| a)),
                32 => element_wise::<u32, u32, 1>(call, ub, vectorised!(|a| a)),
                _ => None,
            }
        }
        _ => None,
    }
}

fn float_binary(op: Binary) -> Option<RowFn<f32, f32, 2>> {
    Some(match op {
        Binary::Add => vectorised!(|a, b| a + b),
        Binary::Subtract => vectorised!(|a, b| a - b),
        Binary::Multiply => vectorised!(|a, b| a * b),
        Binary::Divide => vectorised!(|a, b| a / b),
        Binary::Maximum => |rows, target| simd::zip(rows, target, maximum),
        Binary::Minimum => |rows, target| simd::zip(rows, target, minimum),
        _ => return None,
    })
}

/// Index arithmetic, and the bit tests that the compiler makes for NaN.
fn integer_binary(op: Binary) -> Option<RowFn<i32, i32, 2>> {
    Some(match op {
        Binary::Add => vectorised!(|a, b| a.wrapping_add(b)),
        Binary::Multiply => vectorised!(|a, b| a.wrapping_mul(b)),
        Binary::Maximum => vectorised!(|a, b| a.max(b)),
        Binary::Minimum => vectorised!(|a, b| a.min(b)),
        Binary::And => |rows, target| simd::zip(rows, target, |a, b| a & b),
        _ => return None,
    })
}

fn float_unary(op: Unary) -> Option<RowFn<f32, f32, 1>> {
    Some(match op {
        Unary::Abs => |[row], target| simd::map(row, target, f32::abs),
        Unary::Sqrt => |[row], target| simd::map(row, target, f32::sqrt),
        Unary::Exp => vectorised!(|a| exp(a)),
        _ => return None,
    })
}

fn cast(call: &Call<'_>, ub: &[Cell<u8>], from: Element, to: Element) -> Option<()> {
    let nearest = call.rounding().ok()? == Rounding::NearestEven;
    match (from, to) {
        (F16, F32) => element_wise(call, ub, |[row], target| half_rows::widen(row, target)),
        (F32, F16) if nearest => {
            element_wise(call, ub, |[row], target| half_rows::narrow(row, target))
        }
        (Bf16, F32) => {
            element_wise::<u16, u32, 1>(call, ub, vectorised!(|bits| u32::from(bits) << 16))
        }
        (F32, Bf16) if nearest => element_wise(call, ub, vectorised!(|a| nearest_bf16(a))),
        (I32, F32) if nearest => element_wise::<i32, f32, 1>(call, ub, vectorised!(|a| a as f32)),
        _ => None,
    }
}

/// `bf16::from_f32`, without its branches.
#[inline(always)]
fn nearest_bf16(value: f32) -> bf16 {
    const QUIET: u32 = 1 << 22;
    let bits = value.to_bits();
    let rounded = bits.wrapping_add(0x7fff + (bits >> 16 & 1));
    let result = if value.is_nan() {
        bits | QUIET
    } else {
        rounded
    };
    bf16::from_bits((result >> 16) as u16)
}

/// Whether computing `target` in order never overwrites an element of `source` before its use.
#[inline(always)]
fn can_stream(source: &Grid, target: &Grid) -> bool {
    let (read, written) = (source.span(), target.span());
    let apart = || read.end <= written.start || written.end <= read.start;
    let trails = || {
        written.start <= read.start
            && target.bits <= source.bits
            && source.is_dense()
            && target.is_dense()
    };
    let in_place = || {
        let [planes, rows, columns] = target.shape.map(|size| size as isize);
        let [plane_stride, row_stride, _] = target.strides;
        let rows_are_distinct = (rows == 1 || row_stride >= columns)
            && (planes == 1 || plane_stride >= (rows - 1) * row_stride + columns);
        read == written && source.strides == target.strides && rows_are_distinct
    };
    apart() || trails() || (source.bits == target.bits && in_place())
}

/// Operands from `first` on, as inputs for `target`, if rows can be streamed from them to it.
#[inline(always)]
fn streams<const N: usize>(call: &Call<'_>, first: usize, target: &Grid) -> Option<[Input; N]> {
    if target.is_empty() || (target.shape[LAST] > 1 && target.strides[LAST] != 1) {
        return None;
    }
    let mut inputs = [Input::Scalar(0); N];
    for (position, input) in (first..).zip(&mut inputs) {
        *input = call.input(position, target.shape).ok()?;
        if let Input::Grid(grid) = input
            && !(matches!(grid.strides[LAST], 0 | 1) && can_stream(grid, target))
        {
            return None;
        }
    }
    Some(inputs)
}

/// The row of each input that starts at `[plane, row, 0]`, and runs on to the end of UB.
#[inline(always)]
fn rows_at<'a, T: Pod, const N: usize>(
    inputs: &[Input; N],
    ub: &'a [Cell<T>],
    plane: usize,
    row: usize,
) -> [Row<'a, T>; N] {
    let mut rows = [Row::Repeated(T::zeroed()); N];
    for (slot, input) in rows.iter_mut().zip(inputs) {
        *slot = match input {
            Input::Scalar(bits) => {
                Row::Repeated(pod_read_unaligned(&bits.to_le_bytes()[..size_of::<T>()]))
            }
            Input::Grid(grid) => match &ub[grid.row_start(plane, row) as usize..] {
                cells if grid.strides[LAST] == 0 => Row::Repeated(cells[0].get()),
                cells => Row::Elements(cells),
            },
        };
    }
    rows
}

/// Applies `op` to the rows of the first `N` operands and of the one that follows them.
fn element_wise<T: Pod, U: Pod, const N: usize>(
    call: &Call<'_>,
    ub: &[Cell<u8>],
    op: RowFn<T, U, N>,
) -> Option<()> {
    let target = call.grid(N);
    let inputs = streams::<N>(call, 0, &target)?;
    let spans_rows = |input: &Input| match input {
        Input::Grid(grid) => {
            grid.strides == [0; RANK] || (grid.strides[LAST] == 1 && grid.is_dense())
        }
        Input::Scalar(_) => true,
    };
    let is_one_row = target.is_dense() && inputs.iter().all(spans_rows);
    let [planes, rows, len] = if is_one_row {
        [1, 1, target.len()]
    } else {
        target.shape
    };
    let (sources, results) = (elements::<T>(ub), elements::<U>(ub));
    for plane in 0..planes {
        for row in 0..rows {
            let start = target.row_start(plane, row) as usize;
            op(
                rows_at(&inputs, sources, plane, row),
                &results[start..][..len],
            );
        }
    }
    Some(())
}

/// The bytes from the start of a mask that is one row of bits and starts at a whole byte.
fn mask_bytes<'a>(mask: &Grid, ub: &'a [Cell<u8>]) -> Option<&'a [Cell<u8>]> {
    let is_plain = mask.shape[..LAST] == [1, 1] && mask.is_dense() && mask.origin % 8 == 0;
    is_plain.then(|| &ub[mask.origin as usize / 8..])
}

fn compare<T: Pod + PartialOrd>(call: &Call<'_>, ub: &[Cell<u8>], op: Comparison) -> Option<()> {
    let target = call.grid(2);
    let (mask, len) = (mask_bytes(&target, ub)?, target.len());
    let inputs = streams(call, 0, &target)?;
    let [a, b] = rows_at::<T, 2>(&inputs, elements(ub), 0, 0);
    let less = |rows| wide!(simd::compare(rows, mask, len, |a: T, b| a < b));
    let less_or_equal = |rows| wide!(simd::compare(rows, mask, len, |a: T, b| a <= b));
    let equality = |wanted| wide!(simd::compare([a, b], mask, len, |a, b| (a == b) == wanted));
    match op {
        Comparison::Equal => equality(true),
        Comparison::NotEqual => equality(false),
        Comparison::Less => less([a, b]),
        Comparison::LessOrEqual => less_or_equal([a, b]),
        Comparison::Greater => less([b, a]),
        Comparison::GreaterOrEqual => less_or_equal([b, a]),
    }
    Some(())
}

/// Applies `op` to masks of whole bytes.
fn mask_logic<const N: usize>(
    call: &Call<'_>,
    ub: &[Cell<u8>],
    op: RowFn<u8, u8, N>,
) -> Option<()> {
    let target = call.grid(N);
    let results = mask_bytes(&target, ub).filter(|_| target.len().is_multiple_of(8))?;
    let mut rows = [Row::Repeated(0); N];
    for (row, input) in rows.iter_mut().zip(streams::<N>(call, 0, &target)?) {
        let Input::Grid(mask) = input else {
            return None;
        };
        *row = Row::Elements(mask_bytes(&mask, ub)?);
    }
    op(rows, &results[..target.len() / 8]);
    Some(())
}

fn select(call: &Call<'_>, ub: &[Cell<u8>]) -> Option<()> {
    let target = call.grid(3);
    let mask = call.grid(0).exactly(target.shape).ok()?;
    let inputs = streams(call, 1, &target)?;
    let bytes = mask_bytes(&mask, ub).filter(|_| can_stream(&mask, &target))?;
    let values = elements::<u32>(ub);
    let rows = rows_at(&inputs, values, 0, 0);
    let results = &values[target.origin as usize..][..target.len()];
    wide!(simd::select(bytes, rows, results));
    Some(())
}

fn arange(call: &Call<'_>, ub: &[Cell<u8>]) -> Option<()> {
    let target =
        Some(call.grid(0)).filter(|grid| grid.shape[..LAST] == [1, 1] && grid.is_dense())?;
    let mut settings = call.settings(2);
    let (mut value, step) = (settings.next()? as i32, settings.next()? as i32);
    for cell in &elements(ub)[target.origin as usize..][..target.len()] {
        cell.set(value);
        value = value.wrapping_add(step);
    }
    Some(())
}

fn reduce_rows(call: &Call<'_>, memory: &mut VectorMemory<'_>, op: Binary) -> Option<()> {
    let fold: fn(&[f32]) -> f32 = match op {
        Binary::Add => |row| wide!(simd::fold(row, -0.0, |a, b| a + b)),
        Binary::Maximum => |row| wide!(simd::fold(row, f32::NEG_INFINITY, maximum)),
        _ => return None,
    };
    let source = Some(call.grid(0)).filter(|grid| grid.strides[LAST] == 1)?;
    let [planes, rows, len] = source.shape;
    let target = call.grid(1).exactly([planes, rows, 1]).ok()?;
    let values: &[f32] = cast_slice(memory.ub);
    let results = memory.scratch.slice::<u64>(target.len());
    for (plane, results) in results.chunks_mut(rows).enumerate() {
        for (row, result) in results.iter_mut().enumerate() {
            *result = fold(&values[source.row_start(plane, row) as usize..][..len])
                .to_bits()
                .into();
        }
    }
    target.write(memory.ub, results);
    Some(())
}
