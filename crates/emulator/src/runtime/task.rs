//! What waits in a stream's queue.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use ascend_aot_sys::{self as sys, aclError};

use super::collective::Collective;
use super::failure::Failure;
use super::objects::Handle;
use super::pinned::Pinned;
use crate::checker::Stamp;
use crate::machine::{Core, Kernel};

/// Work for a device. A graph's replays share its tasks.
pub struct Task {
    pub work: Work,
    /// What must stay alive until the work is done.
    pub needs: Vec<Resource>,
}

pub enum Work {
    Launch(KernelLaunch),
    Collective(Collective),
    Copy {
        to: Place,
        from: Place,
        size: u64,
    },
    Fill {
        to: Place,
        value: u8,
        size: u64,
    },
    /// Work that a card accepts and then gets wrong, or a fault that a test planted.
    Fault(Failure),
    Record(Arc<Mark>),
    Wait(Arc<Mark>),
}

pub struct KernelLaunch {
    pub kernel: Arc<Kernel>,
    pub device: usize,
    pub blocks: u32,
    pub arguments: Box<[u8]>,
    pub witness: Option<Arc<dyn super::Witness>>,
    pub label: crate::label::Text,
}

impl KernelLaunch {
    pub fn is_vector_only(&self) -> bool {
        !self.kernel.cores().contains(&Core::Cube)
    }

    /// The status with which a card reports that this kernel faulted.
    pub fn exception_code(&self) -> aclError {
        if self.is_vector_only() {
            sys::ACL_ERROR_RT_VECTOR_CORE_EXCEPTION
        } else {
            sys::ACL_ERROR_RT_AICORE_EXCEPTION
        }
    }
}

/// One end of a copy.
pub enum Place {
    Device {
        device: usize,
        address: u64,
    },
    /// Pageable unless it is `pinned`, and then only valid until the call that names it returns.
    Host {
        address: u64,
        pinned: Option<Arc<Pinned>>,
    },
}

impl Place {
    pub fn device_address(&self) -> Option<u64> {
        match self {
            Self::Device { address, .. } => Some(*address),
            Self::Host { .. } => None,
        }
    }

    pub fn is_pageable(&self) -> bool {
        matches!(self, Self::Host { pinned: None, .. })
    }
}

/// The point in a stream at which an event was recorded.
pub struct Mark {
    pub stream: Handle,
    /// That of the work before it.
    pub stamp: Stamp,
    pub reached: OnceLock<Instant>,
}

/// Something that its owner can release while a task needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Allocation(u64),
    Pinned(u64),
    Binary(Handle),
    Graph(Handle),
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Allocation(address) => write!(f, "device memory at {address:#x} was freed"),
            Self::Pinned(address) => write!(f, "pinned host memory at {address:#x} was freed"),
            Self::Binary(handle) => write!(f, "binary {handle} was unloaded"),
            Self::Graph(handle) => write!(f, "graph {handle} was destroyed"),
        }
    }
}

impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Launch(launch) => write!(f, "kernel `{}`", launch.kernel.name()),
            Self::Collective(collective) => collective.fmt(f),
            Self::Copy { .. } => f.write_str("a copy"),
            Self::Fill { .. } => f.write_str("a memset"),
            Self::Fault(_) => f.write_str("a faulty task"),
            Self::Record(_) | Self::Wait(_) => f.write_str("an event"),
        }
    }
}

impl From<Work> for Task {
    fn from(work: Work) -> Self {
        Self {
            work,
            needs: Vec::new(),
        }
    }
}
