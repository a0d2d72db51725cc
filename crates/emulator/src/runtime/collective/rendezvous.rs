//! Waiting for the other ranks, and telling when that is in vain.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use ascend_aot_sys as sys;

use super::enqueue::Collective;
use super::group::{Group, Member, refuse};
use crate::runtime::state::{Locked, State};
use crate::runtime::task::Work;
use crate::runtime::{Failure, Handle, Outcome, Runtime};

#[derive(Default)]
pub struct Waits {
    /// Rises with whatever could end a wait.
    pub epoch: u64,
    /// By device: the epoch at which a thread of it last found that it must wait for other ranks.
    blocked: HashMap<usize, u64>,
}

/// What a collective at the front of its stream needs next.
pub enum Meeting {
    /// It can run, or fail.
    Now,
    /// This stream must advance first.
    After(Handle),
    /// Some rank of this group has not enqueued it.
    Incomplete(Handle),
}

impl State {
    pub(in crate::runtime) fn meeting(&self, collective: &Collective) -> Outcome<Meeting> {
        let handle = collective.communicator.group;
        let group = self.groups.get(handle)?;
        if group.broken.is_some() {
            return Ok(Meeting::Now);
        }
        let mut meeting = Meeting::Now;
        for member in &group.members {
            let Some(&next) = member.pending.front() else {
                return Ok(Meeting::Incomplete(handle));
            };
            let stream = self.streams.get(next)?;
            let front = stream.queue.front().map(|queued| &queued.task.work);
            let has_arrived =
                matches!(front, Some(Work::Collective(own)) if own.communicator.group == handle);
            if !has_arrived || stream.running || self.is_held(next) {
                meeting = Meeting::After(next);
            }
        }
        Ok(meeting)
    }

    /// Whether some stream is at work, or a test holds one.
    fn is_busy(&self) -> bool {
        !self.holds.is_empty() || self.streams.values().any(|stream| stream.running)
    }
}

impl Runtime {
    pub(in crate::runtime) fn note_progress(&self, state: &mut State) {
        state.waits.epoch += 1;
        self.progress.notify_all();
    }

    /// Blocks a call of HCCL while some member `is_absent`.
    pub(super) fn block(
        &self,
        state: &mut Locked<'_>,
        group: Handle,
        call: &str,
        is_absent: fn(&Member) -> bool,
    ) -> Outcome {
        self.block_until(state, group, call, |group| group.name_ranks(is_absent))
    }

    /// Blocks a call of HCCL while `absent` names some ranks.
    pub(super) fn block_until(
        &self,
        state: &mut Locked<'_>,
        handle: Handle,
        call: &str,
        absent: impl Fn(&Group) -> Option<String>,
    ) -> Outcome {
        loop {
            let group = state.groups.get(handle)?;
            match (&group.broken, absent(group)) {
                (Some(reason), _) => return Err(refuse(sys::HCCL_E_REMOTE, reason)),
                (None, None) => return Ok(()),
                (None, Some(ranks)) => {
                    self.sleep(state, handle, &format!("{call} waits for {ranks}"))?
                }
            }
        }
    }

    /// Sleeps for a collective of `handle` that some rank has not enqueued.
    pub(in crate::runtime) fn await_ranks(
        &self,
        state: &mut Locked<'_>,
        handle: Handle,
    ) -> Outcome {
        let group = state.groups.get(handle)?;
        let ranks = group
            .name_ranks(|member| member.pending.is_empty())
            .unwrap_or_default();
        self.sleep(state, handle, &format!("a collective waits for {ranks}"))
    }

    /// Returns after any progress, having failed the group if there can be none.
    fn sleep(&self, state: &mut Locked<'_>, handle: Handle, wait: &str) -> Outcome {
        let epoch = state.waits.epoch;
        if let Ok(device) = state.device() {
            state.waits.blocked.insert(device, epoch);
        }
        let group = state.groups.get(handle)?;
        let is_blocked = |member: &Member| {
            member
                .device
                .is_some_and(|device| state.waits.blocked.get(&device) == Some(&epoch))
        };
        let mut reason = match group.name_ranks(|member| member.is_destroyed) {
            Some(gone) => Some(format!(
                "{wait}, but the communicator of {gone} has been destroyed"
            )),
            None if group.members.iter().all(is_blocked) && !state.is_busy() => Some(format!(
                "{wait}, but every rank is blocked: their calls differ in kind, number or order"
            )),
            None => None,
        };

        let (own_limit, limit) = (state.thread().wait_limit, self.settings.collective_timeout);
        let patience = own_limit.map_or(limit, |own| own.min(limit));
        let mut since = Instant::now();
        while reason.is_none() && state.waits.epoch == epoch {
            let left = patience.saturating_sub(since.elapsed());
            if state.is_busy() {
                self.progress
                    .wait_for(state, patience.max(Duration::from_millis(1)));
                since = Instant::now();
            } else if !left.is_zero() {
                self.progress.wait_for(state, left);
            } else if own_limit == Some(patience) {
                // As on a card, the work stays in its queue.
                state.waits.blocked.clear();
                self.note_progress(state);
                let message = format!("{wait}, and {patience:?} have passed");
                return Err(Failure::new(sys::ACL_ERROR_RT_STREAM_SYNC_TIMEOUT, message));
            } else {
                reason = Some(format!(
                    "{wait}, and {patience:?} have passed; each rank needs a thread of its own"
                ));
            }
        }
        if let Some(reason) = reason {
            state.groups.get_mut(handle)?.fail(reason);
            self.note_progress(state);
        }
        Ok(())
    }

    /// Fails the group of a collective whose ranks wait for each other in a circle.
    pub(in crate::runtime) fn fail_crossed(
        &self,
        state: &mut State,
        collective: &Collective,
    ) -> Outcome {
        let rank = collective.communicator.rank;
        let reason =
            format!("rank {rank} and its peers call two communicators in different orders");
        state
            .groups
            .get_mut(collective.communicator.group)?
            .fail(reason);
        self.note_progress(state);
        Ok(())
    }
}
