//! A rank's call of a collective.

use std::fmt;

use ascend_aot_sys as sys;

use super::call::{Call, Kind};
use super::group::{Communicator, disagreement, misuse, refuse};
use crate::label;
use crate::runtime::state::{Locked, State};
use crate::runtime::task::{Resource, Task, Work};
use crate::runtime::{Failure, Handle, Outcome, Runtime};

/// One rank's share of a collective.
pub struct Collective {
    pub(super) call: Call,
    pub(super) communicator: Communicator,
    pub(super) device: usize,
    pub(super) from: u64,
    pub(super) to: u64,
    /// Its number among the rank's captured collectives, if it is one.
    pub(super) captured: Option<u64>,
    pub(super) label: label::Text,
}

impl fmt::Display for Collective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.call.fmt(f)?;
        (self.captured).map_or(Ok(()), |number| {
            write!(f, ", as its captured collective {number}")
        })
    }
}

impl Runtime {
    /// Enqueues it. The first call of each kind first blocks until every rank has made it.
    pub fn collective(
        &self,
        call: Call,
        [from, to]: [u64; 2],
        handle: Handle,
        stream: Handle,
    ) -> Outcome {
        if call.count == 0 {
            return Ok(());
        }
        if from == 0 || to == 0 || stream == Handle::NULL {
            return Err(refuse(sys::HCCL_E_PTR, "a buffer or the stream is null"));
        }
        let mut state = self.state.lock();
        let communicator = state.communicator(handle)?;
        let device = own_device(&mut state, communicator)?;
        let stream = state.resolve_stream(stream)?;
        let ranks = state.groups.get(communicator.group)?.members.len();
        call.check(ranks)?;
        let needs = self.check_buffers(call, [from, to], device, [communicator.rank, ranks])?;
        self.connect(&mut state, communicator, call)?;

        let is_captured = state.streams.get(stream)?.capture.is_some();
        let member = &mut state.groups.get_mut(communicator.group)?.members[communicator.rank];
        member.captured += u64::from(is_captured);
        let captured = is_captured.then_some(member.captured);
        let work = Work::Collective(Collective {
            call,
            communicator,
            device,
            from,
            to,
            captured,
            label: label::current(),
        });
        self.submit(&mut state, stream, Task { work, needs })
    }

    fn check_buffers(
        &self,
        call: Call,
        addresses: [u64; 2],
        device: usize,
        [rank, ranks]: [usize; 2],
    ) -> Outcome<Vec<Resource>> {
        let (sizes, mut needs) = (call.buffer_bytes(ranks), Vec::new());
        for ((address, size), name) in addresses.into_iter().zip(sizes).zip(["input", "output"]) {
            let allocation = self.memories[device].find(address).filter(|allocation| {
                address.is_multiple_of(call.element_bytes())
                    && address + size <= allocation.address() + allocation.size()
            });
            let allocation = allocation.ok_or_else(|| {
                misuse(format!("the {name} of rank {rank}'s {call} is not {size} aligned bytes of device {device}"))
            })?;
            needs.push(Resource::Allocation(allocation.address()));
        }
        let ([from, to], own_part) = (addresses, rank as u64 * call.part_bytes());
        let is_in_place = match call.kind {
            Kind::AllReduce(_) | Kind::Broadcast { .. } => from == to,
            Kind::AllGather => from == to + own_part,
            Kind::ReduceScatter(_) => to == from + own_part,
            Kind::AllToAll => false,
        };
        if !is_in_place && from < to + sizes[1] && to < from + sizes[0] {
            return Err(misuse(format!(
                "the buffers of rank {rank}'s {call} overlap"
            )));
        }
        Ok(needs)
    }

    fn connect(
        &self,
        state: &mut Locked<'_>,
        Communicator {
            group: handle,
            rank,
        }: Communicator,
        call: Call,
    ) -> Outcome {
        let (group, name) = (state.groups.get_mut(handle)?, call.kind.name());
        if let Some(reason) = &group.broken {
            return Err(refuse(sys::HCCL_E_REMOTE, reason));
        }
        if group.connected.contains(&name) {
            return Ok(());
        }
        if group.members[rank].connecting.replace(call).is_some() {
            return Err(misuse(format!(
                "two threads are calling HCCL for rank {rank}"
            )));
        }
        if let Some(calls) = group
            .members
            .iter()
            .map(|member| member.connecting)
            .collect::<Option<Vec<_>>>()
        {
            match disagreement(&calls) {
                Some(reason) => drop(group.fail(reason)),
                None => {
                    group.connected.push(name);
                    group
                        .members
                        .iter_mut()
                        .for_each(|member| member.connecting = None);
                }
            }
        }
        self.note_progress(state);
        let waited = self.block_until(state, handle, &call.to_string(), |group| {
            let absent = group.name_ranks(|member| member.connecting.is_none());
            absent.filter(|_| !group.connected.contains(&name))
        });
        state.groups.get_mut(handle)?.members[rank].connecting = None;
        waited
    }
}

/// The rank's device, if this thread has the context in which the rank is used.
fn own_device(state: &mut State, Communicator { group, rank }: Communicator) -> Outcome<usize> {
    let (context, device) = (state.context()?.0, state.device()?);
    let member = &mut state.groups.get_mut(group)?.members[rank];
    if member.device != Some(device) || *member.context.get_or_insert(context) != context {
        return Err(misuse(format!(
            "rank {rank} is called in another context than its own, on device {device}"
        )));
    }
    Ok(device)
}

impl State {
    /// Notes that `collective` is now the last task of `stream`.
    pub(in crate::runtime) fn expect_collective(
        &mut self,
        collective: &Collective,
        stream: Handle,
    ) -> Result<(), Failure> {
        let Communicator { group, rank } = collective.communicator;
        let stamp = self.streams.get(stream)?.stamp.clone();
        let group = self.groups.get_mut(group)?;
        let member = &mut group.members[rank];
        member.pending.push_back(stream);
        if member.is_destroyed {
            group.fail(format!(
                "rank {rank} replays a graph of a destroyed communicator"
            ));
        } else if member
            .last_enqueued
            .replace(stamp.clone())
            .is_some_and(|last| !last.is_before(&stamp))
        {
            group.fail(format!(
                "rank {rank} has collectives on two streams, with no event between them"
            ));
        }
        self.waits.epoch += 1;
        Ok(())
    }
}
