//! What a launch tells the checker and the profiler.
//!
//! An observer sees the blocks of one host thread, in ascending order. Each core's events come in
//! program order, after their bounds were checked and before they take effect. The cores of a
//! mixed block take turns, and a wait always comes after the sets that satisfy it.

use std::ops::Range;

use super::types::{Core, Element, Flag, Pipe};
use super::view::{Tile, View};

/// Follows a launch.
pub trait Observer {
    /// A block starts, with nothing known about its on-chip memory.
    fn begin_block(&mut self, block: u32);

    fn event(&mut self, site: Site, event: &Event<'_>);

    /// Asked after each [`Event::ScalarLoad`], with the same view: the taint of the loaded value.
    fn loaded_taint(&mut self, _site: Site, _element: &View) -> Taint {
        CLEAN
    }

    /// Every core of the block has ended. Not called after a fault.
    fn end_block(&mut self, block: u32);
}

/// A mark of the observer's choosing on a scalar value. The result of scalar arithmetic carries
/// the largest mark of the operands that it depends on.
pub type Taint = u32;

/// The taint of a value that depends on no marked one.
pub const CLEAN: Taint = 0;

/// Where an event comes from. `Kernel::location` turns it into a Python line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub core: Core,
    pub instruction: u32,
    /// Scalar instructions that the core has run since its previous event.
    pub scalar_ops: u32,
}

/// Something that a core does.
#[derive(Debug)]
pub enum Event<'a> {
    /// Pipe S reads one element: a view of rank 0.
    ScalarLoad(&'a View),
    /// Pipe S writes one element.
    ScalarStore(&'a View, Taint),
    /// A branch, loop bound, address or size depends on a tainted scalar.
    TaintedControl(Taint),
    Transfer(Transfer<'a>),
    Vector(VectorOperation<'a>),
    Stage(Stage),
    Multiply(Multiply<'a>),
    SetFlag(Flag),
    WaitFlag(Flag),
    /// Later work on this pipe waits for its earlier work; `None` is a barrier across all pipes.
    Barrier(Option<Pipe>),
    /// Signals, once the earlier work of `pipe` is done: from the cube to every vector core, or
    /// from a vector core to the cube. Signals queue up.
    SetCoreFlag {
        id: u8,
        pipe: Pipe,
    },
    /// Pipe S takes one signal: a vector core from the cube, the cube from every vector core. On
    /// these chips that stops the whole core from issuing work, whichever pipe the program names.
    WaitCoreFlag {
        id: u8,
    },
    /// Pipe S takes a lock, after whoever last released one.
    Lock,
    /// Pipe S releases a lock. A barrier across all pipes comes first.
    Unlock,
    /// The core has run its last instruction.
    End,
}

/// A copy to or from global memory, or a fill of L1.
#[derive(Debug)]
pub struct Transfer<'a> {
    pub symbol: &'a str,
    pub kind: TransferKind,
    /// `(source, target)` pairs of equal sizes, copied element by element. Some can be empty.
    pub moves: &'a [(View, View)],
    /// On-chip elements that are set to a constant. Some views can be empty.
    pub padding: &'a [View],
    /// The taint of that constant.
    pub padding_taint: Taint,
    /// The number of contiguous runs in global memory, as the hardware is asked for them.
    pub bursts: u64,
    /// The length of each run.
    pub burst_bytes: u64,
    /// The layout is one that the hardware cannot transfer, so the library copies it on pipe S,
    /// an element to a burst, while the transfer's own pipe waits.
    pub by_scalar: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TransferKind {
    GmToUb,
    UbToGm,
    /// Combines with what is there, atomically. Two of these never race with each other.
    UbToGmAtomic,
    GmToL1,
    /// Into the fractal layout.
    GmToL1Fractal,
    /// Only `padding`.
    FillL1,
    /// Out of the fractal layout, converting the type.
    L0cToGm,
    /// The same, combining atomically with what is there.
    L0cToGmAtomic,
}

impl TransferKind {
    pub const fn pipe(self) -> Pipe {
        match self {
            Self::GmToUb | Self::GmToL1 | Self::GmToL1Fractal | Self::FillL1 => Pipe::Mte2,
            Self::UbToGm | Self::UbToGmAtomic => Pipe::Mte3,
            Self::L0cToGm | Self::L0cToGmAtomic => Pipe::Fix,
        }
    }

    pub const fn is_atomic(self) -> bool {
        matches!(self, Self::UbToGmAtomic | Self::L0cToGmAtomic)
    }
}

/// A library call that works within UB.
#[derive(Debug)]
pub struct VectorOperation<'a> {
    pub symbol: &'a str,
    pub pipe: Pipe,
    pub work: Work,
    pub flow: Flow,
    /// The call's views, in order. Some can be empty.
    pub views: &'a [(Role, View)],
    /// Runs of bits of UB, outside its results, that it overwrites with values that mean nothing.
    pub overrun: &'a [Range<usize>],
    /// The largest taint of its scalar operands.
    pub taint: Taint,
    /// The contents of UB before the call.
    pub ub: &'a [u8],
}

/// What a call does with a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Read,
    Written,
    /// Overwritten with values that mean nothing.
    Scratch,
}

/// Which inputs each result of a call depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// All views have one rank, and a result depends on the inputs at its own index. An input axis
    /// of size 1 is broadcast; a result axis of size 1 gathers the whole input axis.
    Aligned,
    /// As `Aligned`, where the first view is a mask. A result depends on its mask bit, and on the
    /// one operand that the bit picks: a view if the matching field is true, or else a scalar.
    Select {
        set_is_view: bool,
        clear_is_view: bool,
    },
    /// As `Aligned`, but along this axis every result depends on every input.
    Along(usize),
    /// Result axis `i` is input axis `order[i]`.
    Permute { order: [u8; 8] },
    /// Along the last axis, results come from each input in turn.
    Interleave,
    /// Along the last axis, result `i` is input `first + i * step`; `step` is the ratio of the two
    /// sizes.
    Deinterleave { first: usize },
    /// Every result depends on every input.
    Whole,
}

/// The kind of hardware instruction that does most of a call's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Work {
    /// Writing a scalar, or a sequence, to every element.
    Fill,
    /// Copies and broadcasts.
    Copy,
    /// One vector operand: with a scalar, or `abs`, `not` and `relu`.
    Unary,
    /// Two vector operands: add, multiply, maximum, bitwise and the like.
    Binary,
    Divide,
    /// `exp`, `ln` and `sqrt`.
    Transcendental,
    Cast,
    Compare,
    Select,
    /// A sum along the innermost axis.
    SumAcrossLanes,
    /// Any other reduction along the innermost axis.
    ExtremeAcrossLanes,
    /// A reduction or scan along an outer axis.
    ReduceRows,
    /// Transposes, interleaves and gathers.
    Shuffle,
    Sort,
    /// The library loops over the elements on pipe S.
    ScalarLoop,
}

/// Pipe MTE1 copies one slice along K of a factor from L1 to the cube's own buffer. The flags that
/// the library sets and waits for around it are events of their own.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    pub factor: Factor,
    pub tile: Tile,
    /// Whether K runs along the tile's columns, as for a plain left or a transposed right factor.
    pub k_along_columns: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Factor {
    Left,
    Right,
}

/// Pipe M multiplies the two factors staged last. Successive multiplications need no barrier.
#[derive(Clone, Copy, Debug)]
pub struct Multiply<'a> {
    pub symbol: &'a str,
    /// The type of the factors.
    pub element: Element,
    /// M by N, both padded to whole fractals, as the hardware computes them.
    pub product: Tile,
    pub k: usize,
    /// Whether the product is added to what the tile holds, instead of replacing it.
    pub accumulate: bool,
    /// N elements in L1 that are added to every row. Pipe MTE1 read them with the right factor.
    pub bias: Option<&'a View>,
}
