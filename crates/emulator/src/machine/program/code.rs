//! A kernel function as the interpreter runs it: flat instructions on numbered registers.

use std::sync::Arc;

use super::reshape::Reshape;
use crate::machine::library::{AtomicKind, Routine};
use crate::machine::scalar::Operator;
use crate::machine::source::Location;
use crate::machine::types::{Element, Pipe};
use crate::machine::view::View;

/// The number of a register. Scalars and views are numbered apart.
pub type Register = u32;

#[derive(Default)]
pub struct Code {
    pub instructions: Vec<Instruction>,
    /// One for each instruction.
    pub locations: Vec<Option<Location>>,
    /// What the registers hold at the start. Those of constants never change.
    pub scalars: Vec<i64>,
    pub views: Vec<View>,
    /// The register of each parameter.
    pub parameters: Vec<Register>,
    /// For each `Space`, the end of the highest buffer at a constant address.
    pub footprint: [usize; 4],
}

pub enum Instruction {
    Scalar {
        operator: Operator,
        element: Element,
        to: Register,
        a: Register,
        b: Register,
    },
    Move {
        to: Register,
        from: Register,
    },
    MoveView {
        to: Register,
        from: Register,
    },
    Select {
        to: Register,
        condition: Register,
        set: Register,
        clear: Register,
    },
    SelectView {
        to: Register,
        condition: Register,
        set: Register,
        clear: Register,
    },
    Reshape {
        to: Register,
        reshape: Box<Reshape>,
    },
    Query {
        to: Register,
        view: Register,
        property: Property,
    },
    Identify {
        to: Register,
        identity: Identity,
    },
    Load {
        to: Register,
        view: Register,
        indices: Box<[Register]>,
    },
    Store {
        from: Register,
        view: Register,
        indices: Box<[Register]>,
    },
    Jump {
        target: u32,
    },
    JumpUnless {
        condition: Register,
        target: u32,
    },
    Call(Box<Call>),
    SetFlag {
        from: Pipe,
        to: Pipe,
        id: Register,
    },
    WaitFlag {
        from: Pipe,
        to: Pipe,
        id: Register,
    },
    Barrier(Option<Pipe>),
    SetCoreFlag {
        pipe: Pipe,
        id: Register,
    },
    WaitCoreFlag {
        id: Register,
    },
    SetAtomic(Option<AtomicKind>),
    Return,
}

pub struct Call {
    pub routine: Arc<Routine>,
    pub operands: Box<[Register]>,
}

/// A part of a view's descriptor.
#[derive(Clone, Copy)]
pub enum Property {
    Base,
    Offset,
    Size(u8),
    Stride(u8),
}

/// A core's place in the launch.
#[derive(Clone, Copy)]
pub enum Identity {
    Block,
    Blocks,
    SubBlock,
    SubBlocks,
}
