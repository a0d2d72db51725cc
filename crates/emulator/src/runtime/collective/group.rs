//! The ranks that share a root info.

use std::collections::VecDeque;

use ascend_aot_sys::{self as sys, HcclResult};

use super::call::Call;
use crate::checker::Stamp;
use crate::runtime::{Failure, Handle};

#[derive(Default)]
pub struct Group {
    /// Empty until the first rank says how many there are.
    pub(super) members: Vec<Member>,
    /// The kinds of collective whose first call, which blocks, is done.
    pub(super) connected: Vec<&'static str>,
    /// Why every later call and collective fails.
    pub(super) broken: Option<String>,
}

#[derive(Default)]
pub(super) struct Member {
    /// `None` until it has joined.
    pub(super) device: Option<usize>,
    /// That of its first call, which all others must have.
    pub(super) context: Option<Handle>,
    pub(super) is_destroyed: bool,
    /// The first call of a kind, in which it is blocked.
    pub(super) connecting: Option<Call>,
    /// The stream of each collective that it has enqueued and that has not run.
    pub(super) pending: VecDeque<Handle>,
    pub(super) last_enqueued: Option<Stamp>,
    /// How many collectives it has captured. Those of two graphs pair only if this is equal.
    pub(super) captured: u64,
}

/// One rank's handle on a group.
#[derive(Clone, Copy)]
pub struct Communicator {
    pub(super) group: Handle,
    pub(super) rank: usize,
}

impl Group {
    /// The first reason is the one that explains.
    pub(super) fn fail(&mut self, reason: String) -> &str {
        self.broken.get_or_insert(reason)
    }

    /// The ranks for which `is_named` holds, in words.
    pub(super) fn name_ranks(&self, is_named: impl Fn(&Member) -> bool) -> Option<String> {
        let ranks = (self.members.iter().enumerate()).filter(|(_, member)| is_named(member));
        let ranks: Vec<_> = ranks.map(|(rank, _)| rank.to_string()).collect();
        let noun = if ranks.len() == 1 { "rank" } else { "ranks" };
        (!ranks.is_empty()).then(|| format!("{noun} {}", ranks.join(", ")))
    }
}

pub(super) fn refuse(code: HcclResult, message: impl Into<String>) -> Failure {
    Failure::new(code.cast_signed(), message)
}

/// A call whose effect on a card is undefined.
pub(super) fn misuse(message: impl Into<String>) -> Failure {
    Failure::misuse(sys::HCCL_E_PARA.cast_signed(), message)
}

/// Two ranks' calls, if they are not all the same.
pub(super) fn disagreement<T: PartialEq + std::fmt::Display>(calls: &[T]) -> Option<String> {
    let rank = calls.iter().position(|call| *call != calls[0])?;
    Some(format!(
        "the ranks disagree: rank 0 has {}, but rank {rank} has {}",
        calls[0], calls[rank]
    ))
}
