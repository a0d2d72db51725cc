//! What each piece of work costs a core that has the chip to itself, in cycles.
//!
//! `tools/calibrate/README.md` says which constants are published, fitted or assumed.

use crate::machine::{
    Element, Factor, Multiply, Role, Stage, Transfer, TransferKind, VectorOperation, View, Work,
};

/// One scalar instruction of the scheduled program.
pub const SCALAR_OP: u64 = 1;
/// One scalar load or store that needs no trip to global memory.
pub const SCALAR_ACCESS: u64 = 10;
/// The scalar work with which a library call sets up its instructions.
pub const CALL: u64 = 20;
/// Issuing a barrier, or setting or waiting for a flag.
pub const SYNC: u64 = 1;
/// A trip beyond the core: a scalar access that misses its cache, a lock, or a signal.
pub const ROUND_TRIP: u64 = 192;
/// The line of the scalar pipe's data cache.
pub const SCALAR_LINE_BYTES: u64 = 64;

/// A burst takes at least as long as one of this length.
const SHORTEST_BURST_BYTES: u64 = 256;
const VECTOR_LATENCY: u64 = 35;
const CUBE_LATENCY: u64 = 20;
/// What a vector instruction handles in one repeat, and the blocks that this consists of.
const REPEAT_BITS: u64 = 256 * 8;
const BLOCK_BITS: u64 = 32 * 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cost {
    /// Until the pipe can start its next piece of work.
    pub occupancy: u64,
    /// From then until the result is there, which is what flags and barriers wait for.
    pub latency: u64,
}

impl Cost {
    pub const fn blocking(occupancy: u64) -> Self {
        Self {
            occupancy,
            latency: 0,
        }
    }
}

pub fn transfer(transfer: &Transfer<'_>) -> Cost {
    // A lone transfer takes `head + bytes / rate`. Of the head, only `start_up` holds up the pipe.
    let (start_up, head, rate) = match transfer.kind {
        TransferKind::GmToUb => (50, 280, 64),
        TransferKind::UbToGm | TransferKind::UbToGmAtomic => (40, 190, 64),
        TransferKind::GmToL1 => (50, 187, 171),
        TransferKind::GmToL1Fractal => (50, 770, 178),
        TransferKind::L0cToGm | TransferKind::L0cToGmAtomic => (30, 55, 182),
        TransferKind::FillL1 => (50, 50, 256),
    };
    let bytes = transfer.bursts * transfer.burst_bytes.max(SHORTEST_BURST_BYTES);
    Cost {
        occupancy: start_up + bytes.div_ceil(rate),
        latency: head - start_up,
    }
}

pub fn stage(stage: &Stage) -> Cost {
    let tile = &stage.tile;
    let elements =
        tile.rows.next_multiple_of(16) * tile.columns.next_multiple_of(tile.block_columns);
    let rate = match stage.factor {
        Factor::Left => 263,
        Factor::Right => 132,
    };
    Cost::blocking(2 + (elements * tile.element.bytes()).div_ceil(rate) as u64)
}

pub fn multiply(multiply: &Multiply<'_>) -> Cost {
    // A cycle yields 16 by 16 sums, each over this many products.
    let depth = match multiply.element.bytes() {
        1 => 32,
        2 => 16,
        _ => 4,
    };
    let fractals = multiply.product.rows.div_ceil(16) * multiply.product.columns.div_ceil(16);
    Cost {
        occupancy: (fractals * multiply.k.div_ceil(depth)) as u64,
        latency: CUBE_LATENCY,
    }
}

/// The cost on the vector pipe, or `None` for a call that has no elements to work on.
pub fn vector(operation: &VectorOperation<'_>) -> Option<Cost> {
    let widest = operands(operation).max_by_key(|view| repeats(view))?;
    let half = widest.element == Element::F16;
    let inputs = operation
        .views
        .iter()
        .filter(|(role, _)| *role == Role::Read)
        .count();
    let per_repeat = |cycles: u64| repeats(widest) * cycles;
    let occupancy = match operation.work {
        Work::Cast => repeats(widest).div_ceil(2),
        Work::Fill | Work::Copy | Work::Unary => per_repeat(1),
        Work::Compare if inputs == 1 => per_repeat(1),
        Work::Divide => per_repeat(4),
        Work::Transcendental if half => per_repeat(4),
        Work::Binary | Work::Compare | Work::Select | Work::Transcendental => per_repeat(2),
        Work::ReduceRows | Work::Shuffle => per_repeat(2),
        Work::SumAcrossLanes | Work::ExtremeAcrossLanes => {
            let input = operands(operation).max_by_key(|view| view.len())?;
            let is_fast = operation.work == Work::SumAcrossLanes && !half;
            across_lanes(input, if is_fast { 3 } else { 7 })
        }
        Work::Sort => per_repeat(32),
        Work::ScalarLoop => return None,
    };
    Some(Cost {
        occupancy: occupancy.max(3),
        latency: VECTOR_LATENCY,
    })
}

/// The views that a call reads or writes elements of.
pub fn operands<'a>(operation: &VectorOperation<'a>) -> impl Iterator<Item = &'a View> + use<'a> {
    let views = operation.views.iter();
    views
        .filter(|(role, view)| *role != Role::Scratch && !view.is_empty())
        .map(|(_, view)| view)
}

/// A pass reduces each repeat of a row to one element, and the next pass waits for its results.
fn across_lanes(input: &View, cycles_per_repeat: u64) -> u64 {
    let lanes = REPEAT_BITS / u64::from(input.element.bits());
    let mut row = input.inner_axis().0 as u64;
    let (rows, mut cycles) = (input.len() / row, 0);
    loop {
        row = row.div_ceil(lanes);
        cycles += rows * row * cycles_per_repeat;
        if row == 1 {
            return cycles;
        }
        cycles += VECTOR_LATENCY;
    }
}

/// The repeats that cover a view. A repeat takes eight blocks at a fixed stride, so it holds part
/// of one contiguous run, or eight runs that each fit a block.
fn repeats(view: &View) -> u64 {
    let mut run = 1;
    for (&size, &stride) in view.sizes().iter().zip(view.strides()).rev() {
        if size != 1 && stride != run {
            break;
        }
        run *= size;
    }
    let (runs, run_bits) = (
        view.len() / run as u64,
        run as u64 * u64::from(view.element.bits()),
    );
    if run_bits <= BLOCK_BITS {
        runs.div_ceil(8)
    } else {
        runs * run_bits.div_ceil(REPEAT_BITS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::{CLEAN, Flow, Pipe, Space, Tile};

    fn vector_cycles(work: Work, element: Element, axes: &[(i64, i64)]) -> Option<u64> {
        let view = View::new(Space::Ub, element, 0).with_axes(axes);
        let views = [
            (Role::Read, view),
            (Role::Read, view),
            (Role::Written, view),
        ];
        let (pipe, flow) = (Pipe::V, Flow::Aligned);
        let call = VectorOperation {
            symbol: "",
            pipe,
            work,
            flow,
            views: &views,
            overrun: &[],
            taint: CLEAN,
            ub: &[],
        };
        vector(&call).map(|cost| cost.occupancy + cost.latency)
    }

    #[test]
    fn a_vector_call_costs_its_repeats_and_a_start_up() {
        // Published: 101 cycles.
        assert_eq!(
            vector_cycles(Work::Binary, Element::F32, &[(2048, 1)]),
            Some(64 + 35)
        );
        assert_eq!(
            vector_cycles(Work::Binary, Element::F16, &[(2048, 1)]),
            Some(32 + 35)
        );
        assert_eq!(
            vector_cycles(Work::Divide, Element::F32, &[(2048, 1)]),
            Some(128 + 35)
        );
        assert_eq!(
            vector_cycles(Work::Binary, Element::F32, &[(4, 8), (0, 1)]),
            None
        );
    }

    #[test]
    fn a_long_row_takes_two_passes_across_lanes() {
        let cycles = |axes| vector_cycles(Work::SumAcrossLanes, Element::F32, axes).unwrap();
        assert_eq!(cycles(&[(10, 64), (64, 1)]), 10 * 3 + 35);
        assert_eq!(cycles(&[(2048, 1)]), (32 * 3 + 35) + (3 + 35));
    }

    #[test]
    fn rows_with_gaps_do_not_share_a_repeat_unless_they_fit_a_block() {
        let cycles = |axes| vector_cycles(Work::Unary, Element::F32, axes).unwrap() - 35;
        assert_eq!(cycles(&[(64, 16), (16, 1)]), 16);
        assert_eq!(cycles(&[(64, 32), (16, 1)]), 64);
        assert_eq!(cycles(&[(64, 32), (8, 1)]), 8);
    }

    #[test]
    fn the_cube_runs_f32_at_a_quarter_of_its_f16_rate() {
        let cycles = |element| {
            let (space, rows, columns) = (Space::L0c, 128, 256);
            let product = Tile {
                space,
                element: Element::F32,
                address: 0,
                rows,
                columns,
                block_columns: 16,
                block_rows: rows,
            };
            multiply(&Multiply {
                symbol: "",
                element,
                product,
                k: 64,
                accumulate: true,
                bias: None,
            })
            .occupancy
        };
        assert_eq!(
            [Element::I8, Element::Bf16, Element::F32].map(cycles),
            [256, 512, 2048]
        );
    }
}
