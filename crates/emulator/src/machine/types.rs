//! The vocabulary of a scheduled program: element types, memory spaces, pipes and cores.

use std::fmt;

/// The type of a scalar, or of a buffer's elements. MLIR's `index` is [`Element::I64`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// One bit. Buffers of it are packed, lowest bit first.
    I1,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    Bf16,
    F32,
    F64,
}

impl Element {
    pub const fn bits(self) -> u32 {
        match self {
            Self::I1 => 1,
            Self::I8 | Self::U8 => 8,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 16,
            Self::I32 | Self::U32 | Self::F32 => 32,
            Self::I64 | Self::U64 | Self::F64 => 64,
        }
    }

    /// The size in bytes, rounded up: 1 for [`Element::I1`].
    pub const fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    pub const fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// Reads the spelling that library symbols use, such as `half` or `uint8_t`.
    pub fn from_c_name(name: &str) -> Option<Self> {
        Some(match name {
            "bool" => Self::I1,
            "int8_t" => Self::I8,
            "int16_t" => Self::I16,
            "int32_t" => Self::I32,
            "int64_t" => Self::I64,
            "uint8_t" => Self::U8,
            "uint16_t" => Self::U16,
            "uint32_t" => Self::U32,
            "uint64_t" => Self::U64,
            "half" => Self::F16,
            "bfloat16_t" => Self::Bf16,
            "float" => Self::F32,
            _ => return None,
        })
    }
}

/// Where a buffer lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Global memory, shared by all cores.
    Gm,
    /// A vector core's unified buffer.
    Ub,
    /// A cube core's operand buffer.
    L1,
    /// A cube core's accumulator buffer.
    L0c,
}

impl Space {
    /// The size in bytes on every A2 and A3 chip; 0 for global memory, which has no fixed size.
    pub const fn capacity(self) -> usize {
        match self {
            Self::Gm => 0,
            Self::Ub => 192 << 10,
            Self::L1 => 512 << 10,
            Self::L0c => 128 << 10,
        }
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Gm => "global memory",
            Self::Ub => "UB",
            Self::L1 => "L1",
            Self::L0c => "L0C",
        })
    }
}

/// The declared type of a value, as far as execution depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Scalar(Element),
    View {
        element: Element,
        space: Space,
        rank: usize,
    },
}

/// One of a core's instruction queues. Each runs in order; only flags order one after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Pipe {
    /// Scalar arithmetic, loads and stores. It also issues the work of every other pipe.
    S,
    /// Vector arithmetic.
    V,
    /// Matrix multiplication.
    M,
    /// Transfers from L1 to the cube's own buffers.
    Mte1,
    /// Transfers from global memory.
    Mte2,
    /// Transfers to global memory.
    Mte3,
    /// Transfers from L0C.
    Fix,
}

impl Pipe {
    /// Every pipe, in the order of `pipe as usize`.
    pub const ALL: [Self; 7] = [
        Self::S,
        Self::V,
        Self::M,
        Self::Mte1,
        Self::Mte2,
        Self::Mte3,
        Self::Fix,
    ];

    /// The compiler's name for the pipe, without its `PIPE_` prefix.
    pub const fn name(self) -> &'static str {
        ["S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX"][self as usize]
    }
}

impl fmt::Display for Pipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A flag by which one pipe of a core waits for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Flag {
    /// The pipe that sets it.
    pub from: Pipe,
    /// The pipe that waits for it.
    pub to: Pipe,
    /// Below [`Flag::IDS`].
    pub id: u8,
}

impl Flag {
    /// How many flags each ordered pair of pipes has.
    pub const IDS: usize = 8;
    /// How many flags a core has.
    pub const COUNT: usize = Pipe::ALL.len() * Pipe::ALL.len() * Self::IDS;

    /// A number below [`Flag::COUNT`] that no other flag has.
    pub const fn index(self) -> usize {
        (self.from as usize * Pipe::ALL.len() + self.to as usize) * Self::IDS + self.id as usize
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "flag {} from {} to {}", self.id, self.from, self.to)
    }
}

/// How many flags the cores of a block have for waiting on each other.
pub const CORE_FLAG_IDS: usize = 16;

/// One of the cores that run a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Core {
    Cube,
    /// The only core of a vector kernel, or the first vector core of a mixed one.
    Vector0,
    Vector1,
}

impl Core {
    /// Every core, in the order of `core as usize`.
    pub const ALL: [Self; 3] = [Self::Cube, Self::Vector0, Self::Vector1];
}

impl fmt::Display for Core {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["the cube core", "vector core 0", "vector core 1"][*self as usize])
    }
}
