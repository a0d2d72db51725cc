//! The definition of every operation, for any element type, layout and overlap.
//!
//! Each one copies its inputs into lanes of 64 bits, works on those, and only then writes its
//! results. So operands can share memory in any way, and no loop is compiled once per type. Only a
//! flip reads what it has written, as the library's does.

mod along_axis;
mod element_wise;
mod movement;

use super::arithmetic::Binary;
use super::call::{Call, Input, VectorMemory};
use super::grid::{Grid, LAST};
use super::operation::Operation;
use crate::machine::buffer::Buffer;
use crate::machine::fault::FaultKind;

type Outcome = Result<(), FaultKind>;

pub fn run(call: &Call<'_>, memory: &mut VectorMemory<'_>) -> Outcome {
    let element = call.element;
    let mut run = Run {
        call,
        ub: memory.ub,
        scratch: memory.scratch,
    };
    match call.operation {
        Operation::Unary(op) => run.unary(op),
        Operation::Binary(Binary::Power) => run.power(),
        Operation::Binary(op) => run.element_wise(|[a, b]| op.apply(element, a, b)),
        Operation::WideMultiply => run.wide_multiply(),
        Operation::Compare(op) => run.element_wise(|[a, b]| op.apply(element, a, b).into()),
        Operation::Select { .. } => run.select(),
        Operation::Cast { to } => run.cast(to),
        Operation::Wrap { .. } | Operation::Copy | Operation::Fill | Operation::Broadcast(_) => {
            run.element_wise(|[a]| a)
        }
        Operation::ExpandMask { to } => run.expand_mask(to),
        Operation::Arange { rank } => run.arange(rank),
        Operation::Transpose(first, second) => run.pick(&|all, _| Ok(all.swap_axes(first, second))),
        Operation::Flip => run.flip(),
        Operation::Interleave => run.interleave(),
        Operation::Deinterleave(channel) => run.pick(&|all, count| match channel {
            Some(channel) => all.every(channel, 2, count),
            None => all.every(0, all.shape[LAST].div_ceil(count), count),
        }),
        Operation::Gather => run.gather(),
        Operation::Compress => run.compress(),
        Operation::Reduce { op, axis } => run.reduce(op, axis),
        Operation::FindExtreme(search) => run.find_extreme(search),
        Operation::Scan { op, axis, reverse } => run.scan(op, axis, reverse),
        Operation::Sort { with_index } => run.sort(with_index),
    }
}

/// `N` arrays of `len` lanes, which hold whatever an earlier call left.
fn lanes<const N: usize>(scratch: &mut Buffer, len: usize) -> [&mut [u64]; N] {
    let mut rest = scratch.slice(N * len);
    std::array::from_fn(|_| rest.split_off_mut(..len).unwrap_or_default())
}

struct Run<'a> {
    call: &'a Call<'a>,
    ub: &'a mut [u8],
    scratch: &'a mut Buffer,
}

impl Run<'_> {
    /// Writes `op` of the first `N` operands to the one that follows them.
    fn element_wise<const N: usize>(&mut self, op: impl FnMut([u64; N]) -> u64) -> Outcome {
        let (call, target) = (self.call, self.call.grid(N));
        self.map(target, |position| call.input(position, target.shape), op)
    }

    /// Writes `op` of `N` inputs to `target`, in row-major order.
    fn map<const N: usize>(
        &mut self,
        target: Grid,
        input: impl Fn(usize) -> Result<Input, FaultKind>,
        mut op: impl FnMut([u64; N]) -> u64,
    ) -> Outcome {
        if target.is_empty() {
            return Ok(());
        }
        let mut inputs = lanes::<N>(self.scratch, target.len());
        for (position, lanes) in inputs.iter_mut().enumerate() {
            match input(position)? {
                Input::Grid(grid) => grid.read(self.ub, lanes),
                Input::Scalar(bits) => lanes.fill(bits),
            }
        }
        #[expect(clippy::needless_range_loop, reason = "it indexes each of the inputs")]
        for lane in 0..target.len() {
            inputs[0][lane] = op(std::array::from_fn(|position| inputs[position][lane]));
        }
        target.write(self.ub, inputs[0]);
        Ok(())
    }
}
