//! Making and destroying communicators.

use std::process;

use ascend_aot_sys as sys;

use super::group::{Communicator, Group, Member, misuse, refuse};
use crate::runtime::state::State;
use crate::runtime::{Handle, Outcome, Runtime};

const MAGIC: u64 = u64::from_le_bytes(*b"emulated");

impl Runtime {
    /// The first words of a root info.
    pub fn root_info(&self) -> Outcome<[u64; 3]> {
        let mut state = self.state.lock();
        state.device()?;
        Ok([
            MAGIC,
            process::id().into(),
            state.groups.add(Group::default()).0,
        ])
    }

    /// Blocks until every rank has joined.
    pub fn join(
        &self,
        [magic, process, group]: [u64; 3],
        rank: u32,
        ranks: u32,
    ) -> Outcome<Handle> {
        let (mut state, group) = (self.state.lock(), Handle(group));
        let device = state.device()?;
        if rank >= ranks {
            return Err(refuse(
                sys::HCCL_E_PARA,
                format!("rank {rank} is not one of {ranks}"),
            ));
        }
        if magic != MAGIC {
            return Err(refuse(
                sys::HCCL_E_PARA,
                "the root info is not one that an emulator made",
            ));
        }
        if process != u64::from(process::id()) || state.groups.find(group).is_none() {
            let message = format!(
                "rank {rank} has the root info of another emulator, in process {process}; the \
                 emulator's ranks must be cards of one emulator in one process"
            );
            return Err(refuse(sys::HCCL_E_NOT_SUPPORT, message));
        }
        let admitted = self.admit(state.groups.get_mut(group)?, rank as usize, ranks, device);
        self.note_progress(&mut state);
        admitted?;
        self.block(&mut state, group, "HcclCommInitRootInfo", |member| {
            member.device.is_none()
        })?;
        Ok(state.communicators.add(Communicator {
            group,
            rank: rank as usize,
        }))
    }

    fn admit(&self, group: &mut Group, rank: usize, ranks: u32, device: usize) -> Outcome {
        if group
            .members
            .iter()
            .any(|member| member.device == Some(device))
        {
            return Err(refuse(
                sys::HCCL_E_PARA,
                format!("device {device} has used this root info already"),
            ));
        }
        if group.members.is_empty() && ranks <= self.settings.devices {
            group.members.resize_with(ranks as usize, Member::default);
        }
        let problem = match group.members.get(rank) {
            _ if ranks > self.settings.devices => {
                format!(
                    "rank {rank} expects {ranks} ranks, but the emulator has {} cards",
                    self.settings.devices
                )
            }
            Some(Member {
                device: Some(other),
                ..
            }) => {
                format!("devices {other} and {device} both want to be rank {rank}")
            }
            _ if group.members.len() != ranks as usize => {
                format!(
                    "rank {rank} expects {ranks} ranks, but another expects {}",
                    group.members.len()
                )
            }
            _ => {
                group.members[rank].device = Some(device);
                return Ok(());
            }
        };
        Err(refuse(sys::HCCL_E_PARA, group.fail(problem)))
    }

    pub fn join_all(&self, devices: &[i32]) -> Outcome<Vec<Handle>> {
        let (mut state, mut group) = (self.state.lock(), Group::default());
        state.require_init()?;
        if devices.is_empty() {
            return Err(refuse(
                sys::HCCL_E_PARA,
                "a communicator needs at least one device",
            ));
        }
        for (rank, &device) in devices.iter().enumerate() {
            if device.cast_unsigned() >= self.settings.devices {
                return Err(refuse(
                    sys::HCCL_E_PARA,
                    format!("there is no device {device}"),
                ));
            }
            self.admit(&mut group, rank, devices.len() as u32, device as usize)?;
        }
        let group = state.groups.add(group);
        let add = |rank| state.communicators.add(Communicator { group, rank });
        Ok((0..devices.len()).map(add).collect())
    }

    /// Its rank, and the count of ranks.
    pub fn communicator_info(&self, handle: Handle) -> Outcome<(u32, u32)> {
        let state = self.state.lock();
        let Communicator { group, rank } = state.communicator(handle)?;
        let group = state.groups.get(group)?;
        Ok((rank as u32, group.members.len() as u32))
    }

    pub fn destroy_communicator(&self, handle: Handle) -> Outcome {
        if handle == Handle::NULL {
            return Ok(());
        }
        let mut state = self.state.lock();
        let Communicator { group, rank } = state.communicator(handle)?;
        state.communicators.remove(handle)?;
        let member = &mut state.groups.get_mut(group)?.members[rank];
        member.is_destroyed = true;
        if !member.pending.is_empty() {
            let message =
                format!("rank {rank} was destroyed with a collective in flight; synchronise first");
            state.note(&misuse(&*message));
            state.groups.get_mut(group)?.fail(message);
        }
        self.note_progress(&mut state);
        Ok(())
    }
}

impl State {
    pub(super) fn communicator(&self, handle: Handle) -> Outcome<Communicator> {
        if handle == Handle::NULL {
            return Err(refuse(sys::HCCL_E_PTR, "the communicator is null"));
        }
        let found = self.communicators.find(handle).copied();
        found.ok_or_else(|| misuse(format!("communicator {handle} is unknown or destroyed")))
    }
}
