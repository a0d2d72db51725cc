//! What a call does, which operands that takes, and how it looks to an observer.

use super::arithmetic::{Binary, Comparison, Unary};
use super::grid::{LAST, RANK};
use crate::machine::observer::{Flow, Role, Work};
use crate::machine::types::{Element, Space, Type};

/// What a call does, apart from its element type. Axes count as in a [`Grid`](super::grid::Grid).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Unary(Unary),
    Binary(Binary),
    /// The high and the low half of each product.
    WideMultiply,
    Compare(Comparison),
    /// `mask` is bits, or bytes that hold eight conditions each (one each for 64-bit values).
    Select {
        mask: Element,
    },
    /// Rounds by its last operand, and saturates.
    Cast {
        to: Element,
    },
    /// Keeps the low bits of an integer.
    Wrap {
        to: Element,
    },
    /// Gives 0 or 1 for each bit of a mask, which can be declared as bytes.
    ExpandMask {
        to: Element,
    },
    Copy,
    /// Writes a scalar to every element.
    Fill,
    Broadcast(Broadcast),
    /// A first value, plus a step for each axis.
    Arange {
        rank: usize,
    },
    /// Swaps two axes.
    Transpose(usize, usize),
    Flip,
    Interleave,
    /// Picks one of two channels, or with `None` the first of as many as the sizes imply.
    Deinterleave(Option<usize>),
    Gather,
    /// Packs the elements that a mask picks, and counts them.
    Compress,
    Reduce {
        op: Binary,
        axis: usize,
    },
    FindExtreme(Search),
    Scan {
        op: Binary,
        axis: usize,
        reverse: bool,
    },
    Sort {
        with_index: bool,
    },
}

/// Which axis of size 1 a call repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Broadcast {
    /// The only one.
    Element,
    First(Rows),
    Middle,
    Last(Rows),
}

/// What the name of a broadcast says about the rows of its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows {
    /// Each starts a block.
    Aligned,
    /// Each follows the one before.
    Packed,
    /// Their stride tells which.
    Either,
}

/// A search along an axis for the extreme value and its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Search {
    /// How a better value compares with the best so far.
    pub better: Comparison,
    pub axis: usize,
    /// Whether the last of equal values wins.
    pub from_end: bool,
    /// Whether a second input holds the index to report for each position.
    pub labelled: bool,
}

/// One of the leading operands of a call.
#[derive(Clone, Copy)]
enum Slot {
    Read(Element),
    Scalar(Element),
    ViewOrScalar(Element),
    Written(Element),
}

/// The operands of a call: `slots`, any number of scratch views, and at least `settings` scalars.
pub struct Signature {
    slots: Vec<Slot>,
    settings: usize,
}

impl Signature {
    /// How many operands come before the first result.
    pub fn inputs(&self) -> usize {
        let is_input = |slot: &&Slot| !matches!(slot, Slot::Written(_));
        self.slots.iter().take_while(is_input).count()
    }

    /// The role of each view of a call of `rank`, if `types` fit.
    pub fn check(&self, types: &[Type], rank: usize) -> Option<Vec<Role>> {
        let (leading, rest) = types.split_at_checked(self.slots.len())?;
        let mut roles = Vec::new();
        for (&slot, &declared) in self.slots.iter().zip(leading) {
            let (Slot::Read(wanted)
            | Slot::Scalar(wanted)
            | Slot::ViewOrScalar(wanted)
            | Slot::Written(wanted)) = slot;
            let element = match declared {
                Type::Scalar(element)
                    if matches!(slot, Slot::Scalar(_) | Slot::ViewOrScalar(_)) =>
                {
                    element
                }
                Type::View {
                    element,
                    space: Space::Ub,
                    rank: axes,
                } if axes == rank && !matches!(slot, Slot::Scalar(_)) => {
                    let written = matches!(slot, Slot::Written(_));
                    roles.push(if written { Role::Written } else { Role::Read });
                    element
                }
                _ => return None,
            };
            // Signedness comes from the symbol: declarations mostly leave it out.
            if element.bits() != wanted.bits() {
                return None;
            }
        }
        let in_ub = |declared: &&Type| {
            matches!(
                declared,
                Type::View {
                    space: Space::Ub,
                    ..
                }
            )
        };
        let (scratch, settings) = rest.split_at(rest.iter().take_while(in_ub).count());
        roles.extend(scratch.iter().map(|_| Role::Scratch));

        (settings.len() >= self.settings && !settings.iter().any(is_view)).then_some(roles)
    }
}

fn is_view(declared: &Type) -> bool {
    matches!(declared, Type::View { .. })
}

impl Operation {
    pub fn signature(self, element: Element) -> Signature {
        use Element::{I1, I32, I64};
        use Slot::{Read, Scalar, ViewOrScalar, Written};
        let (read, either, written) = (Read(element), ViewOrScalar(element), Written(element));
        let (slots, settings) = match self {
            Self::Binary(_) => (vec![either, either, written], 0),
            Self::WideMultiply => (vec![read, read, written, written], 0),
            Self::Compare(_) => (vec![read, either, Written(I1)], 0),
            Self::Select { mask } => (vec![Read(mask), either, either, written], 0),
            Self::Cast { to } | Self::Wrap { to } | Self::ExpandMask { to } => {
                (vec![read, Written(to)], 1)
            }
            Self::Fill => (vec![Scalar(element), written], 0),
            Self::Arange { rank } => (vec![written], 1 + rank),
            Self::Interleave => (vec![read, read, written], 0),
            Self::Gather => (vec![read, Read(I32), written], 0),
            Self::Compress => (vec![read, Read(I1), written, Written(I64)], 0),
            Self::FindExtreme(Search { labelled: true, .. }) => {
                (vec![read, Read(I32), written, Written(I32)], 0)
            }
            Self::FindExtreme(_) => (vec![read, written, Written(I32)], 0),
            Self::Sort { with_index: true } => (vec![read, written, Written(I32)], 1),
            Self::Sort { .. } | Self::Reduce { .. } => (vec![read, written], 1),
            Self::Unary(_)
            | Self::Copy
            | Self::Broadcast(_)
            | Self::Transpose(..)
            | Self::Flip
            | Self::Deinterleave(_)
            | Self::Scan { .. } => (vec![read, written], 0),
        };
        Signature { slots, settings }
    }

    /// Whether the first operand is a mask that is declared as bytes, of eight conditions each.
    #[inline]
    pub fn has_packed_mask(self, element: Element) -> bool {
        match self {
            Self::Select { mask } => mask.bits() == 8 && element.bits() != 64,
            Self::ExpandMask { .. } => element.bits() == 8,
            _ => false,
        }
    }

    #[inline]
    pub fn is_bitwise(self) -> bool {
        match self {
            Self::Binary(op) | Self::Reduce { op, .. } => {
                matches!(op, Binary::And | Binary::Or | Binary::Xor)
            }
            _ => self == Self::Unary(Unary::Not),
        }
    }

    /// The kind of work that a call with these checked operand types is.
    pub fn work(self, types: &[Type], rank: usize) -> Work {
        match self {
            Self::Unary(Unary::Not | Unary::Relu | Unary::Abs) => Work::Unary,
            Self::Unary(_) | Self::Binary(Binary::Power) => Work::Transcendental,
            Self::Binary(Binary::Divide) => Work::Divide,
            Self::Binary(_) if !types[..2].iter().all(is_view) => Work::Unary,
            Self::Binary(_) | Self::WideMultiply => Work::Binary,
            Self::Compare(_) => Work::Compare,
            Self::Select { .. } | Self::ExpandMask { .. } => Work::Select,
            Self::Cast { .. } => Work::Cast,
            Self::Copy | Self::Broadcast(_) => Work::Copy,
            Self::Arange { .. } if rank > 1 => Work::ScalarLoop,
            Self::Fill | Self::Arange { .. } => Work::Fill,
            Self::Flip => Work::ScalarLoop,
            Self::Wrap { .. }
            | Self::Transpose(..)
            | Self::Interleave
            | Self::Deinterleave(_)
            | Self::Gather
            | Self::Compress => Work::Shuffle,
            Self::Reduce {
                op: Binary::Add,
                axis: LAST,
            } => Work::SumAcrossLanes,
            Self::Reduce { axis: LAST, .. } | Self::FindExtreme(Search { axis: LAST, .. }) => {
                Work::ExtremeAcrossLanes
            }
            Self::Reduce { .. } | Self::FindExtreme(_) | Self::Scan { .. } => Work::ReduceRows,
            Self::Sort { .. } => Work::Sort,
        }
    }

    /// Which inputs each result of a call with these checked operand types depends on.
    pub fn flow(self, element: Element, types: &[Type], rank: usize) -> Flow {
        let declared_axis = |axis: usize| axis + rank - RANK;
        match self {
            _ if self.has_packed_mask(element) => Flow::Whole,
            Self::Select { .. } => Flow::Select {
                set_is_view: is_view(&types[1]),
                clear_is_view: is_view(&types[2]),
            },
            Self::Transpose(first, second) => {
                let mut order = std::array::from_fn(|axis| axis as u8);
                order.swap(declared_axis(first), declared_axis(second));
                Flow::Permute { order }
            }
            Self::Interleave => Flow::Interleave,
            Self::Deinterleave(channel) => Flow::Deinterleave {
                first: channel.unwrap_or(0),
            },
            Self::Scan { axis, .. } => Flow::Along(declared_axis(axis)),
            Self::Flip | Self::Sort { .. } => Flow::Along(rank - 1),
            Self::Gather | Self::Compress => Flow::Whole,
            _ => Flow::Aligned,
        }
    }
}
