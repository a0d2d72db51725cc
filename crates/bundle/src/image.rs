//! Code that a device can load, and what its launch needs.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::blob::Blob;

/// What an image's code is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ImageKind {
    /// An ELF binary from CANN's compiler.
    Npu,
    /// The compiler's scheduled program as generic MLIR text. It serves every emulated chip.
    Emulator,
}

/// The cores that one block of a kernel runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CoreType {
    /// One vector core.
    Vector,
    /// One cube core.
    Cube,
    /// One cube core and one vector core.
    MixedOneToOne,
    /// One cube core and two vector cores.
    MixedOneToTwo,
}

impl CoreType {
    /// Whether a block has both a cube core and vector cores.
    pub fn is_mixed(self) -> bool {
        matches!(self, Self::MixedOneToOne | Self::MixedOneToTwo)
    }
}

impl fmt::Display for CoreType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Vector => "vector",
            Self::Cube => "cube",
            Self::MixedOneToOne => "mixed 1:1",
            Self::MixedOneToTwo => "mixed 1:2",
        })
    }
}

/// What a launch must provide, as told by the very compile that made the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Launch {
    /// The cores of a block. The load magic comes from [`MixMode`](crate::MixMode) instead.
    pub core_type: CoreType,
    /// Whether the argument block starts with the hardware sync address.
    pub sync_address: bool,
    /// Uninitialised device memory for each block of the grid.
    pub workspace_bytes_per_block: u64,
    /// 8-byte lock slots, to be zeroed before every launch.
    pub lock_slots: u64,
}

/// The highest address that a program uses in each on-chip memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OnChipMemory {
    /// The vector core's unified buffer.
    pub ub_bytes: u64,
    /// The cube core's operand buffer.
    pub l1_bytes: u64,
    /// The cube core's accumulator.
    pub l0c_bytes: u64,
}

/// One variant compiled for one device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Image {
    /// NPU binary or emulator program.
    pub kind: ImageKind,
    /// The chip that it was compiled for, such as `Ascend910B4`.
    pub soc: String,
    /// That chip's family: `A2` or `A3`.
    pub family: String,
    /// The release of `bishengir-compile` that made it.
    pub compiler: String,
    /// What a launch must provide.
    pub launch: Launch,
    /// Known only for an emulator program; an NPU binary does not say.
    pub memory: Option<OnChipMemory>,
    /// What `aclrtBinaryLoadFromData` is given.
    pub code: Blob,
}
