//! The names of the library's vector calls.
//!
//! A name is words, a rank and one or two C types, joined by underscores in an order that depends
//! on the family: `vadds_vs_2d_float`, `vcast_half_to_float_1d_with_mode`.

use super::arithmetic::{Binary, Comparison, Unary};
use super::grid::{LAST, RANK};
use super::operation::{Broadcast, Operation, Rows, Search};
use crate::machine::types::Element;

/// What a name says about its call.
pub struct Symbol {
    pub operation: Operation,
    /// The type of the values that the call reads.
    pub element: Element,
    /// Of every view but the scratch ones.
    pub rank: usize,
}

pub fn parse(symbol: &str) -> Option<Symbol> {
    let (mut words, mut elements, mut rank) = (Vec::new(), Vec::new(), None);
    let mut parts = symbol.split('_').peekable();
    while let Some(part) = parts.next() {
        if parts.next_if_eq(&"t").is_some() {
            elements.push(Element::from_c_name(&format!("{part}_t"))?);
        } else if let Some(element) = Element::from_c_name(part) {
            elements.push(element);
        } else if let Some(index) = ["1d", "2d", "3d"].iter().position(|&name| name == part) {
            rank = Some(index + 1);
        } else {
            words.push(part);
        }
    }
    let (operation, element, rank) = match (&words[..], &elements[..], rank) {
        (["vcast", "to", "with", form @ ..], &[from, to], Some(rank)) => {
            (cast(form, from, to)?, from, rank)
        }
        (["vsel", "vv"], &[mask @ (Element::I1 | Element::I8), element], Some(rank)) => {
            (Operation::Select { mask }, element, rank)
        }
        (words, &[element], Some(rank)) => (
            element_wise(words, element).or_else(|| movement(words, rank))?,
            element,
            rank,
        ),
        (words, &[element], None) => {
            let (axis, rank) = words.iter().find_map(|word| axes(word))?;
            (along_axis(words, axis)?, element, rank)
        }
        _ => return None,
    };
    Some(Symbol {
        operation,
        element,
        rank,
    })
}

fn cast(form: &[&str], from: Element, to: Element) -> Option<Operation> {
    match form {
        ["mode"] => Some(Operation::Cast { to }),
        ["overflow"] | ["overflow", "no", "size", "align"] => {
            (!from.is_float() && to.bits() < from.bits()).then_some(Operation::Wrap { to })
        }
        ["temp"] => (from.bits() <= 8).then_some(Operation::ExpandMask { to }),
        _ => None,
    }
}

fn element_wise(words: &[&str], element: Element) -> Option<Operation> {
    let binary = |op: Binary| op.is_defined_for(element).then_some(Operation::Binary(op));
    let unary = |op: Unary| op.is_defined_for(element).then_some(Operation::Unary(op));
    match words {
        ["vadd"] | ["vadds", "vs"] => binary(Binary::Add),
        ["vsub"] | ["vsub", "vs" | "sv"] => binary(Binary::Subtract),
        ["vmul"] | ["vmuls", "vs"] => binary(Binary::Multiply),
        ["vdiv"] | ["vdiv", "vs" | "sv"] => binary(Binary::Divide),
        ["vmax"] | ["vmaxs", "vs"] => binary(Binary::Maximum),
        ["vmin"] | ["vmins", "vs"] => binary(Binary::Minimum),
        ["vand"] => binary(Binary::And),
        ["vor"] => binary(Binary::Or),
        ["vxor"] => binary(Binary::Xor),
        ["vshls", "vs"] => binary(Binary::ShiftLeft),
        ["vshrs", "vs"] => binary(Binary::ShiftRight),
        ["vpow"] => binary(Binary::Power),
        ["vnot"] => unary(Unary::Not),
        ["vrelu"] => unary(Unary::Relu),
        ["vabs"] => unary(Unary::Abs),
        ["vexp"] => unary(Unary::Exp),
        ["vln"] => unary(Unary::Ln),
        ["vsqrt"] => unary(Unary::Sqrt),
        ["vrsqrt"] => unary(Unary::ReciprocalSqrt),
        ["vrec"] => unary(Unary::Reciprocal),
        ["mul", "extended"] => (element == Element::I16).then_some(Operation::WideMultiply),
        ["vsel", "vs" | "sv" | "ss"] => Some(Operation::Select { mask: Element::I1 }),
        ["vcmp" | "vcmps", relation] => Some(Operation::Compare(match *relation {
            "eq" => Comparison::Equal,
            "ne" => Comparison::NotEqual,
            "lt" => Comparison::Less,
            "le" => Comparison::LessOrEqual,
            "gt" => Comparison::Greater,
            "ge" => Comparison::GreaterOrEqual,
            _ => return None,
        })),
        _ => None,
    }
}

fn movement(words: &[&str], rank: usize) -> Option<Operation> {
    Some(match (words, rank) {
        (["copy", "ubuf", "to", "ubuf"], _) => Operation::Copy,
        (["broadcast", "scalar", "to"], _) => Operation::Fill,
        (["broadcast", form @ ..], _) => Operation::Broadcast(broadcast(form, rank)?),
        (["arange"], _) => Operation::Arange { rank },
        (["transpose", "with", "last", "axis"], 2..) => Operation::Transpose(RANK - rank, LAST),
        (["transpose", "without", "last", "axis"], 3) => Operation::Transpose(0, 1),
        (
            [
                "deinterleave",
                "channel",
                channel,
                "from",
                count,
                "channels",
            ],
            _,
        ) => Operation::Deinterleave(match (*channel, *count) {
            ("0", "2") => Some(0),
            ("1", "2") => Some(1),
            ("0", "n") => None,
            _ => return None,
        }),
        (["interleave"], _) => Operation::Interleave,
        (["flip"], _) => Operation::Flip,
        (["gather"], 1) => Operation::Gather,
        (["vgathermask"], 1) => Operation::Compress,
        (["sort"], _) => Operation::Sort { with_index: false },
        (["sort", "with", "index"], _) => Operation::Sort { with_index: true },
        _ => return None,
    })
}

fn broadcast(form: &[&str], rank: usize) -> Option<Broadcast> {
    let rows = |words: &[&str]| match words {
        ["align"] => Some(Rows::Aligned),
        ["unalign"] => Some(Rows::Packed),
        ["unknown", "align"] => Some(Rows::Either),
        _ => None,
    };
    match (form, rank) {
        ([], 1) => Some(Broadcast::Element),
        (["first", "axis", layout @ ..], 2..) => rows(layout).map(Broadcast::First),
        (["middle", "axis", "align"], 3) => Some(Broadcast::Middle),
        (["last", "axis", layout @ ..], 2) => rows(layout).map(Broadcast::Last),
        _ => None,
    }
}

/// Reductions and scans, whose names spell out their axes.
fn along_axis(words: &[&str], axis: usize) -> Option<Operation> {
    // This prefix only chooses among the hardware's instructions. With `enablevcg` the library gets
    // long rows wrong, so that one is unknown here.
    let (["enablevc", words @ ..] | words) = words;
    Some(match words {
        ["reduce", op, _] => Operation::Reduce {
            op: reduction(op)?,
            axis,
        },
        [
            "reduce",
            op,
            "with",
            "index",
            side @ ("left" | "right"),
            labels @ ..,
            _,
        ] => Operation::FindExtreme(Search {
            better: match *op {
                "max" => Comparison::Greater,
                "min" => Comparison::Less,
                _ => return None,
            },
            axis,
            // Along the last axis the library has one search for both sides.
            from_end: *side == "right" && axis != LAST,
            labelled: match labels {
                [] => false,
                ["with", "specified", "index"] => true,
                _ => return None,
            },
        }),
        [name @ ("cumsum" | "cumprod"), _] | [name @ ("cumsum" | "cumprod"), _, "reverse"] => {
            Operation::Scan {
                op: reduction(name.strip_prefix("cum")?)?,
                axis,
                reverse: words.ends_with(&["reverse"]),
            }
        }
        _ => return None,
    })
}

fn reduction(word: &str) -> Option<Binary> {
    Some(match word {
        "sum" => Binary::Add,
        "prod" => Binary::Multiply,
        "max" => Binary::Maximum,
        "min" => Binary::Minimum,
        "andi" => Binary::And,
        "ori" => Binary::Or,
        "xori" => Binary::Xor,
        _ => return None,
    })
}

/// The axis worked along, `r`, among those that are kept, `a`; and how many axes there are.
fn axes(word: &str) -> Option<(usize, usize)> {
    Some(match word {
        "r" => (LAST, 1),
        "ar" => (LAST, 2),
        "aar" => (LAST, 3),
        "ra" => (1, 2),
        "ara" => (1, 3),
        "ra0a1" => (0, 3),
        _ => return None,
    })
}
