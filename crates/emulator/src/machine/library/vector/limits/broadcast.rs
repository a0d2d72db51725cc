//! Fills and broadcasts. A broadcast falls back on scalar code only if its source starts within a
//! block; its other strides, and where its result starts, are taken on trust.

use super::super::alignment::{
    bits_into_block, has_gaps, is_laid_out_in, round_up, rows_start_blocks, starts_block,
    suits_vector_unit,
};
use super::super::call::Call;
use super::super::operation::{Broadcast, Rows};
use super::super::overrun::Footprint;
use super::{MAX_REPEATS, Verdict, WORD_BITS, require};
use crate::machine::library::layout::{is_packed, is_whole_blocks, per_block, steps_by_blocks};
use crate::machine::types::Element::I1;
use crate::machine::view::View;

/// How many elements one repeat of the hardware's broadcast turns into a block each.
const SPREAD_AT_ONCE: i64 = 8;

const ALIGNED: &str = "the library broadcasts as if each row were contiguous and aligned to 32 \
                       bytes; broadcast a whole tensor into one of its own, and slice that";
const PACKED: &str = "the library broadcasts as if the rows were packed, from a multiple of 32 \
                      bytes; broadcast a whole tensor into one of its own, and slice that";

#[inline]
pub fn fill(target: &View, footprint: &mut Footprint) -> Verdict {
    if target.element == I1 {
        footprint.whole_units(target, WORD_BITS);
        return require(suits_vector_unit(target), ALIGNED);
    }
    if !rows_start_blocks(target) {
        return Ok(());
    }
    if let (8, &[rows, _], &[stride, _]) = (target.element.bits(), target.sizes(), target.strides())
    {
        footprint.run(target, rows.saturating_mul(stride));
    }
    require(
        !has_gaps(target),
        "the library fills an aligned row as if it had no gaps; fill a whole tensor",
    )
}

pub fn check(call: &Call<'_>, kind: Broadcast, footprint: &mut Footprint) -> Verdict {
    let (source, target) = (call.view(0), call.target());
    match kind {
        Broadcast::Element => element(source, target, footprint),
        Broadcast::First(rows @ (Rows::Packed | Rows::Either)) if target.rank() == 3 => {
            planes_as_rows(source, target, rows, footprint)
        }
        Broadcast::Last(_) if target.element == I1 => mask_columns(source, target, footprint),
        _ if !starts_block(source) => by_scalar_code(source, target, footprint),
        Broadcast::First(_) if target.rank() == 3 => aligned_planes(source, target, footprint),
        Broadcast::First(rows) => first_axis(source, target, rows, footprint),
        Broadcast::Middle => middle_axis(source, target, footprint),
        Broadcast::Last(rows) => last_axis(source, target, rows, footprint),
    }
}

/// It follows every stride, but moves masks by words.
fn by_scalar_code(source: &View, target: &View, footprint: &mut Footprint) -> Verdict {
    if target.element != I1 {
        return Ok(());
    }
    footprint.whole_units(target, WORD_BITS);
    let in_words = |view| is_laid_out_in(view, WORD_BITS);
    require(in_words(source) && in_words(target), ALIGNED)
}

fn element(source: &View, target: &View, footprint: &mut Footprint) -> Verdict {
    match target.element.bits() {
        1 => footprint.whole_units(target, WORD_BITS),
        // It gives the hardware the number of bytes as the number of words.
        8 => footprint.rows(target, 2 * (target.inner_axis().0 & !1)),
        _ => {}
    }
    // It takes the offset of a bit for that of a byte.
    let finds_source = source.element != I1 || source.offset == 0;
    require(finds_source && suits_vector_unit(target), ALIGNED)
}

/// Whether the library writes the rows of a matrix one right after another.
fn packs(target: &View, rows: Rows) -> bool {
    match rows {
        Rows::Aligned => false,
        Rows::Packed => true,
        Rows::Either => !is_whole_blocks(target, target.strides()[0]),
    }
}

fn first_axis(source: &View, target: &View, rows: Rows, footprint: &mut Footprint) -> Verdict {
    if packs(target, rows) {
        let is_right = !has_gaps(source) && starts_block(target) && is_packed(target);
        return require(is_right, PACKED);
    }
    footprint.whole_units(target, WORD_BITS);
    require(!has_gaps(source) && suits_vector_unit(target), ALIGNED)
}

fn have_one_stride(source: &View, target: &View, axis: usize) -> bool {
    target.sizes()[axis] == 1 || source.strides()[axis] == target.strides()[axis]
}

/// The library copies a plane as one row, with the padding after each of its own rows.
fn planes_as_rows(source: &View, target: &View, rows: Rows, footprint: &mut Footprint) -> Verdict {
    let stride = target.strides()[1];
    require(
        have_one_stride(source, target, 1)
            && have_one_stride(source, target, 2)
            && (target.inner_axis().0..=i32::MAX.into()).contains(&stride),
        PACKED,
    )?;
    let plane = (target.sizes()[1] * stride, 1);
    let axes = |view: &View| [(view.sizes()[0], view.strides()[0]), plane];
    footprint.cover(target, &axes(target));
    if !starts_block(source) {
        return Ok(());
    }
    let [source, target] = [source, target].map(|view| view.with_axes(&axes(view)));
    first_axis(&source, &target, rows, footprint)
}

fn aligned_planes(source: &View, target: &View, footprint: &mut Footprint) -> Verdict {
    let (from, to) = (source.strides()[1], target.strides()[1]);
    if from == to {
        return planes_as_rows(source, target, Rows::Aligned, footprint);
    }
    require(
        starts_block(target)
            && steps_by_blocks(source)
            && steps_by_blocks(target)
            && have_one_stride(source, target, 2),
        ALIGNED,
    )?;
    footprint.rows(target, from.min(to));
    require(
        target.sizes()[1] <= MAX_REPEATS,
        "the library broadcasts at most 255 rows between different strides; broadcast a whole \
         tensor",
    )
}

fn middle_axis(source: &View, target: &View, footprint: &mut Footprint) -> Verdict {
    // These go a plane at a time, each with its own fallback.
    let by_plane = matches!(source.element.bits(), 8 | 64);
    footprint.whole_units(target, WORD_BITS);
    require(
        suits_vector_unit(target) && !has_gaps(source) && (by_plane || steps_by_blocks(source)),
        ALIGNED,
    )
}

fn last_axis(source: &View, target: &View, rows: Rows, footprint: &mut Footprint) -> Verdict {
    if !packs(target, rows) {
        return require(suits_vector_unit(target), ALIGNED);
    }
    let (count, stride) = (target.sizes()[0], source.strides()[0]);
    let by_element = source.element.bits() == 64;
    require(
        starts_block(target) && is_packed(target) && (by_element || count == 1 || stride == 1),
        PACKED,
    )?;
    let block = per_block(target);
    match (count, stride) {
        _ if by_element => {}
        (1, 1) => footprint.run(target, target.strides()[0]),
        // It first spreads each element over a block, in the result's own memory.
        _ if target.inner_axis().0 > block => {
            footprint.run(target, round_up(count, SPREAD_AT_ONCE) * block);
        }
        _ => {}
    }
    Ok(())
}

fn mask_columns(source: &View, target: &View, footprint: &mut Footprint) -> Verdict {
    let columns = target.inner_axis().0;
    let finds_source = if source.strides()[0] == 1 && target.strides()[0] == columns {
        starts_block(source)
    } else {
        // It gives the hardware the number of bits as the number of words.
        let word = i64::from(WORD_BITS);
        footprint.rows(target, word * round_up(columns, word));
        bits_into_block(source).is_multiple_of(32) && is_laid_out_in(source, WORD_BITS)
    };
    require(finds_source && suits_vector_unit(target), ALIGNED)
}
