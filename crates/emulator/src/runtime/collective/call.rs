//! What the ranks of a collective must agree on.

use std::fmt;

use ascend_aot_sys::{self as sys, HcclDataType, HcclReduceOp};

use super::group::refuse;
use crate::machine::Element;
use crate::runtime::Outcome;

const MAX_COUNT: u64 = (1 << 35) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    AllReduce(HcclReduceOp),
    ReduceScatter(HcclReduceOp),
    AllGather,
    Broadcast { root: u32 },
    AllToAll,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    pub kind: Kind,
    /// The elements of one rank's part.
    pub count: u64,
    pub element: HcclDataType,
}

/// By HCCL's code: a type's name and size, and what it is if HCCL can reduce it.
const TYPES: [(&str, u64, Option<Element>); 12] = [
    ("i8", 1, Some(Element::I8)),
    ("i16", 2, Some(Element::I16)),
    ("i32", 4, Some(Element::I32)),
    ("f16", 2, Some(Element::F16)),
    ("f32", 4, Some(Element::F32)),
    ("i64", 8, Some(Element::I64)),
    ("u64", 8, None),
    ("u8", 1, None),
    ("u16", 2, None),
    ("u32", 4, None),
    ("f64", 8, None),
    ("bf16", 2, Some(Element::Bf16)),
];
const REDUCTIONS: [&str; 4] = ["sum", "product", "maximum", "minimum"];

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::AllReduce(_) => "HcclAllReduce",
            Self::ReduceScatter(_) => "HcclReduceScatter",
            Self::AllGather => "HcclAllGather",
            Self::Broadcast { .. } => "HcclBroadcast",
            Self::AllToAll => "HcclAlltoAll",
        }
    }

    pub(super) fn reduction(self) -> Option<HcclReduceOp> {
        match self {
            Self::AllReduce(reduction) | Self::ReduceScatter(reduction) => Some(reduction),
            _ => None,
        }
    }
}

impl Call {
    /// Refuses what HCCL does, with its codes.
    pub(super) fn check(&self, ranks: usize) -> Outcome {
        let unsupported = || {
            Err(refuse(
                sys::HCCL_E_NOT_SUPPORT,
                format!("HCCL has no {self}"),
            ))
        };
        let Some(&(_, _, reducible)) = TYPES.get(self.element as usize) else {
            return unsupported();
        };
        match (self.kind.reduction(), reducible) {
            (Some(_), None) | (Some(4..), _) => return unsupported(),
            (Some(sys::HCCL_REDUCE_PROD), Some(Element::I16 | Element::Bf16)) => {
                return unsupported();
            }
            _ => {}
        }
        if self.count > MAX_COUNT {
            return Err(refuse(
                sys::HCCL_E_PARA,
                format!("{self} has more than {MAX_COUNT} elements"),
            ));
        }
        match self.kind {
            Kind::Broadcast { root } if root as usize >= ranks => Err(refuse(
                sys::HCCL_E_PARA,
                format!("root {root} is not one of {ranks} ranks"),
            )),
            _ => Ok(()),
        }
    }

    pub(super) fn element_bytes(&self) -> u64 {
        TYPES.get(self.element as usize).map_or(1, |row| row.1)
    }

    pub(super) fn reduced_element(&self) -> Option<Element> {
        TYPES.get(self.element as usize)?.2
    }

    pub(super) fn part_bytes(&self) -> u64 {
        self.count * self.element_bytes()
    }

    /// The bytes of a rank's input and of its output.
    pub(super) fn buffer_bytes(&self, ranks: usize) -> [u64; 2] {
        let (one, all) = (self.part_bytes(), self.part_bytes() * ranks as u64);
        match self.kind {
            Kind::AllReduce(_) | Kind::Broadcast { .. } => [one, one],
            Kind::ReduceScatter(_) => [all, one],
            Kind::AllGather => [one, all],
            Kind::AllToAll => [all, all],
        }
    }

    /// What a rank sends to each other rank, if all pairs talk directly.
    pub(super) fn bytes_per_peer(&self, ranks: usize) -> u64 {
        match self.kind {
            Kind::AllReduce(_) => 2 * self.part_bytes().div_ceil(ranks as u64),
            _ => self.part_bytes(),
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = TYPES
            .get(self.element as usize)
            .map_or("unknown", |row| row.0);
        write!(f, "{} of {} {element}", self.kind.name(), self.count)?;
        match (self.kind, self.kind.reduction()) {
            (Kind::Broadcast { root }, _) => write!(f, " from rank {root}"),
            (_, Some(code)) => write!(
                f,
                " by {}",
                REDUCTIONS.get(code as usize).unwrap_or(&"unknown")
            ),
            _ => Ok(()),
        }
    }
}
