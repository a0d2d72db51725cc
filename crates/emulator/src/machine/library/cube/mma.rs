//! `mma_tile`: one matrix product from L1 into L0C, with the flags that the library uses inside.

use super::gemm::{self, Product};
use super::shape::{self, FRACTAL, Operand};
use super::simd::Simd;
use crate::machine::fault::FaultKind;
use crate::machine::library::context::Context;
use crate::machine::library::on_chip::{BLOCK, check_tile, check_view};
use crate::machine::library::operands::Operands;
use crate::machine::observer::{Event, Factor, Multiply, Stage};
use crate::machine::types::{Element, Pipe, Space, Type};
use crate::machine::view::Tile;

/// The size of the cube's own buffer for each factor.
const STAGE_BYTES: usize = 64 << 10;

/// The size of the cube's bias table, in 32-bit values.
const BIAS_COLUMNS: usize = 256;

/// How many multiply-adds count as one byte against the step budget.
const PRODUCTS_PER_BYTE: usize = 4;

/// An event operand that names no flag.
const NO_EVENT: i64 = -1;

/// `mma_tile(a, b, init, m, k, n, [bias,] c, wait a, wait b, set a, set b, loop index, event 0,
/// event 1, unit flag)`
#[derive(Clone, Copy)]
pub struct Mma {
    transposed: [bool; 2],
    has_bias: bool,
    in_hf32: bool,
}

/// The flags of one call.
struct Events {
    /// From MTE2, for each factor: it has arrived in L1.
    loaded: [i64; 2],
    /// To MTE2, for each factor: its place in L1 is free.
    consumed: [i64; 2],
    loop_index: i64,
    /// From M to MTE1, for each half of the cube's buffers: it is free. For those that the program
    /// does not manage, the library uses ids 0 and 1.
    halves: [i64; 2],
}

impl Mma {
    pub fn resolve(symbol: &str, types: &[Type]) -> Option<Self> {
        let form = symbol.strip_prefix("mma_tile_")?;
        let without_hf32 = form.strip_suffix("_hf32");
        let (form, in_hf32) = (without_hf32.unwrap_or(form), without_hf32.is_some());
        let without_b = form.strip_suffix("_tb");
        let without_a = without_b.unwrap_or(form).strip_suffix("_ta");
        let has_bias = form.starts_with("with_");
        let view = |position: usize, space| match types.get(position)? {
            &Type::View {
                element,
                space: found,
                rank: 4,
            } if found == space => Some(element),
            _ => None,
        };
        let c = 6 + usize::from(has_bias);
        let (factors, product) = (view(0, Space::L1)?, view(c, Space::L0c)?);
        let plain_suffix = without_a
            .or(without_b)
            .unwrap_or(form)
            .rsplit_once("_to_")?
            .1;
        let known = match (factors, product) {
            (Element::F16 | Element::Bf16 | Element::F32, Element::F32) => plain_suffix == "float",
            (Element::I8, Element::I32) => plain_suffix == "int32_t",
            _ => false,
        };
        let scalars = |types: &[Type]| types.iter().all(|ty| matches!(ty, Type::Scalar(_)));
        // A bias is one contiguous row, whatever its rank.
        let is_bias = |ty| {
            matches!(ty, Type::View { element, space: Space::L1, .. }
                if element.is_float() == product.is_float() && element != Element::I1)
        };
        let declared = view(1, Space::L1)? == factors
            && (!in_hf32 || factors == Element::F32)
            && types.len() == c + 9
            && scalars(&types[2..6])
            && scalars(&types[c + 1..])
            && (!has_bias || is_bias(types[6]));
        let transposed = [without_a.is_some(), without_b.is_some()];
        (known && declared).then_some(Self {
            transposed,
            has_bias,
            in_hf32,
        })
    }

    pub fn run(
        self,
        context: &mut Context<'_, '_>,
        symbol: &str,
        operands: &Operands<'_>,
    ) -> Result<(), FaultKind> {
        let c = 6 + usize::from(self.has_bias);
        let pair = |first: usize| [operands.int(c + first), operands.int(c + first + 1)];
        let loop_index = operands.int(c + 5);
        let events = Events {
            loaded: pair(1),
            consumed: pair(3),
            loop_index,
            halves: pair(6),
        };
        if (3..6).any(|position| operands.int(position) == 0) {
            (0..2).try_for_each(|factor| events.await_load(context, factor))?;
            return (0..2).try_for_each(|factor| events.release(context, factor));
        }
        super::refuse_unit_flag(operands.int(c + 8))?;

        let operand = |factor: usize| {
            let tile = shape::whole_tile(operands.view(factor))?;
            Ok(Operand {
                tile,
                k_along_columns: self.transposed[factor] == (factor == 1),
            })
        };
        let factors: [Operand; 2] = [operand(0)?, operand(1)?];
        let most = factors[0].depth().min(factors[1].depth()) as i64;
        let k = FaultKind::limit("a product's K", operands.int(4), 1, most)?;
        // The hardware computes every row of the accumulator, whatever `m` says.
        let whole = shape::whole_tile(operands.view(c))?;
        let n = FaultKind::limit("a product's N", operands.int(5), 1, whole.columns as i64)?;
        // It also computes whole blocks of the right factor's columns. Those of i8 are 32 wide, so
        // a product can end past its accumulator.
        let unit = match factors[1].k_along_columns {
            true => FRACTAL,
            false => FRACTAL.max(factors[1].tile.block_columns),
        };
        let result = Tile {
            columns: n.next_multiple_of(unit),
            ..whole
        };
        check_tile(&result)?;
        if self.has_bias && factors[1].breadth() > BIAS_COLUMNS {
            return Err(FaultKind::InvalidOperands(
                "`mma_tile` with a bias overruns the cube's bias table; make the tile at most 256 \
                 columns wide",
            ));
        }
        let accumulate = operands.int(2) == 0;
        let mut bias = None;
        if self.has_bias && !accumulate {
            let view = operands.view(6).with_axes(&[(result.columns as i64, 1)]);
            check_view(&view)?;
            bias = Some(view);
        }

        let product = Product {
            factors,
            k,
            result,
            accumulate,
            bias,
            in_hf32: self.in_hf32,
        };
        events.pipeline(context, symbol, &product)?;
        context.charge((result.rows * result.columns * k / PRODUCTS_PER_BYTE) as u64);
        gemm::multiply(Simd::detect(), &product, context.chip);
        Ok(())
    }
}

impl Events {
    /// Sets and waits for flags as the library does while it feeds the cube in slices along K.
    fn pipeline(
        &self,
        context: &mut Context<'_, '_>,
        symbol: &str,
        product: &Product,
    ) -> Result<(), FaultKind> {
        let (depth, double_buffered) = slice_depth(product)?;
        check_right_stage(product, double_buffered)?;
        let own_halves = (0..2).filter(|&half| self.halves[half as usize] == NO_EVENT);
        own_halves
            .clone()
            .try_for_each(|id| context.set_flag(Pipe::M, Pipe::Mte1, id))?;
        let slices = product.k.div_ceil(depth);
        for slice in 0..slices {
            let earlier = if self.loop_index == NO_EVENT {
                0
            } else {
                self.loop_index as usize
            };
            let half = if double_buffered {
                earlier.wrapping_mul(slices).wrapping_add(slice) % 2
            } else {
                0
            };
            let id = if self.halves[half] == NO_EVENT {
                half as i64
            } else {
                self.halves[half]
            };
            let (start, k) = (slice * depth, depth.min(product.k - slice * depth));
            context.wait_flag(Pipe::M, Pipe::Mte1, id)?;
            for factor in 0..2 {
                if slice == 0 {
                    self.await_load(context, factor)?;
                }
                if context.is_observed() {
                    context.emit(Event::Stage(stage(product, factor, start, k)));
                }
                if slice + 1 == slices {
                    self.release(context, factor)?;
                }
            }
            context.set_flag(Pipe::Mte1, Pipe::M, id)?;
            context.wait_flag(Pipe::Mte1, Pipe::M, id)?;
            context.emit(Event::Multiply(Multiply {
                symbol,
                element: product.factors[0].tile.element,
                product: product.result,
                k,
                accumulate: product.accumulate || slice > 0,
                bias: product.bias.as_ref().filter(|_| slice == 0),
            }));
            context.set_flag(Pipe::M, Pipe::Mte1, id)?;
        }
        own_halves
            .into_iter()
            .try_for_each(|id| context.wait_flag(Pipe::M, Pipe::Mte1, id))
    }

    fn await_load(&self, context: &mut Context<'_, '_>, factor: usize) -> Result<(), FaultKind> {
        match self.loaded[factor] {
            NO_EVENT => Ok(()),
            id => context.wait_flag(Pipe::Mte2, Pipe::Mte1, id),
        }
    }

    fn release(&self, context: &mut Context<'_, '_>, factor: usize) -> Result<(), FaultKind> {
        match self.consumed[factor] {
            NO_EVENT => Ok(()),
            id => context.set_flag(Pipe::Mte1, Pipe::Mte2, id),
        }
    }
}

/// How much of K fits the cube's buffers at a time, and whether that takes only half of them.
fn slice_depth(product: &Product) -> Result<(usize, bool), FaultKind> {
    let [a, b] = &product.factors;
    let width = a.tile.element.bytes();
    let unit = FRACTAL.max(BLOCK / width);
    let breadth = a.breadth().max(b.breadth()).next_multiple_of(unit);
    let depth = |bytes: usize| bytes / width / breadth / unit * unit;
    match (depth(STAGE_BYTES / 2), depth(STAGE_BYTES)) {
        (0, 0) => Err(FaultKind::InvalidOperands(
            "a factor is too wide for the cube's buffers",
        )),
        (0, whole) => Ok((whole, false)),
        (half, _) => Ok((half, true)),
    }
}

/// For a transposed right factor of which only some rows are used, the library can stage all of K
/// for each slice, whatever room there is.
fn check_right_stage(product: &Product, double_buffered: bool) -> Result<(), FaultKind> {
    let (right, used) = (&product.factors[1], product.result.columns);
    let blocks = right.tile.columns / right.tile.block_columns;
    let stages_all = right.k_along_columns && used < right.breadth() && blocks <= used / FRACTAL;
    let room = STAGE_BYTES / if double_buffered { 2 } else { 1 };
    if stages_all && blocks * BLOCK * used > room {
        return Err(FaultKind::InvalidOperands(
            "with a partial tile of a transposed right factor, the library overruns the cube's \
             buffers; make the tile at least as many 32-byte blocks deep as it is 16-column \
             blocks wide",
        ));
    }
    Ok(())
}

/// The part of a factor that one slice reads.
fn stage(product: &Product, factor: usize, start: usize, k: usize) -> Stage {
    let operand = &product.factors[factor];
    let Operand {
        tile,
        k_along_columns,
    } = *operand;
    let breadth = [product.result.rows, product.result.columns][factor].min(operand.breadth());
    let tile = if k_along_columns {
        Tile {
            address: tile.address_of(0, start),
            rows: breadth,
            columns: k,
            ..tile
        }
    } else {
        Tile {
            address: tile.address_of(start, 0),
            rows: k,
            columns: breadth,
            ..tile
        }
    };
    Stage {
        factor: [Factor::Left, Factor::Right][factor],
        tile,
        k_along_columns,
    }
}
