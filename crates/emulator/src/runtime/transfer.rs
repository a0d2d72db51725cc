//! Submitting copies and memsets.

use std::sync::Arc;

use ascend_aot_sys as sys;

use super::failure::{Failure, Outcome};
use super::graph::check_blocking_allowed;
use super::objects::Handle;
use super::state::{Locked, State};
use super::task::{Place, Resource, Task, Work};
use super::{Cann, Runtime};
use crate::machine::DEVICE_ADDRESSES_START;

const COPY_ALIGNMENT: u64 = 64;

/// A copy or a memset, as its caller describes it.
pub struct Transfer {
    pub to: u64,
    /// How many bytes the caller says that `to` has.
    pub capacity: u64,
    pub source: Source,
    pub size: u64,
    /// `None` for a blocking call, which no stream orders.
    pub stream: Option<Handle>,
}

pub enum Source {
    Value(u8),
    /// With no direction, the addresses decide.
    Memory(u64, Option<Direction>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Direction {
    pub from_device: bool,
    pub to_device: bool,
}

impl Runtime {
    /// # Safety
    ///
    /// Host addresses are valid for `size` bytes, which nothing else uses until the transfer has
    /// run.
    pub unsafe fn transfer(&self, transfer: &Transfer) -> Outcome {
        if transfer.size == 0 {
            return match self.settings.cann {
                Cann::V8_5 => Err(Failure::invalid("the size is zero")),
                Cann::V9 => Ok(()),
            };
        }
        let mut state = self.state.lock();
        state.context()?;
        let mut task = self.plan(&state, transfer)?;
        let Some(stream) = transfer.stream else {
            check_blocking_allowed(&state)?;
            // SAFETY: the caller vouches for the host's memory until this returns.
            return unsafe { self.run_now(state, &task.work) };
        };
        let stream = state.resolve_stream(stream)?;
        let pageable = match &task.work {
            Work::Copy { to, from, .. } => to.is_pageable() || from.is_pageable(),
            Work::Fill { to, .. } => to.is_pageable(),
            _ => false,
        };
        if !pageable {
            if let Some(fault) = self.misalignment(transfer) {
                task.work = Work::Fault(fault);
            }
            return self.submit(&mut state, stream, task);
        }
        if state.streams.get(stream)?.capture.is_some() {
            let code = match self.settings.cann {
                Cann::V8_5 => sys::ACL_ERROR_RT_STREAM_CAPTURED,
                Cann::V9 => sys::ACL_ERROR_RT_PARAM_INVALID,
            };
            let message = "a captured copy needs host memory from aclrtMallocHost";
            return Err(Failure::new(code, message));
        }
        self.drain(&mut state, stream)?;
        // SAFETY: the caller vouches for the host's memory until this returns.
        unsafe { self.run_now(state, &task.work) }
    }

    /// CANN demands aligned addresses of an async copy, and does not check them. Its 9.x headers
    /// demand that only between device addresses.
    fn misalignment(&self, transfer: &Transfer) -> Option<Failure> {
        let (Source::Memory(from, _), to) = (&transfer.source, transfer.to) else {
            return None;
        };
        let demanded = self.settings.cann == Cann::V8_5 || to.min(*from) >= DEVICE_ADDRESSES_START;
        (demanded && !(from | to).is_multiple_of(COPY_ALIGNMENT)).then(|| {
            let message = format!(
                "an async copy from {from:#x} to {to:#x} needs both addresses aligned to \
                 {COPY_ALIGNMENT} bytes"
            );
            Failure::misuse(sys::ACL_ERROR_RT_PARAM_INVALID, message)
        })
    }

    /// # Safety
    ///
    /// As for [`execute`](Self::execute).
    unsafe fn run_now(&self, mut state: Locked<'_>, work: &Work) -> Outcome {
        let stamp = state.timelines.perform();
        drop(state);
        // SAFETY: the caller's duty is the same.
        unsafe { self.execute(work, &stamp) }
    }

    fn plan(&self, state: &State, transfer: &Transfer) -> Outcome<Task> {
        let &Transfer { size, capacity, .. } = transfer;
        if size > capacity {
            return Err(Failure::invalid(format!(
                "{size} bytes do not fit in {capacity}"
            )));
        }
        let mut needs = Vec::new();
        let to = self.locate(state, transfer.to, size, &mut needs)?;
        let work = match transfer.source {
            Source::Value(value) => Work::Fill { to, value, size },
            Source::Memory(address, stated) => {
                let from = self.locate(state, address, size, &mut needs)?;
                let on_device = |place: &Place| place.device_address().is_some();
                let actual = Direction {
                    from_device: on_device(&from),
                    to_device: on_device(&to),
                };
                if stated.is_some_and(|stated| stated != actual) {
                    let side = |device| if device { "device" } else { "host" };
                    let (from, to) = (side(actual.from_device), side(actual.to_device));
                    let message = format!("the copy's kind is wrong: it is {from} to {to}");
                    return Err(Failure::misuse(sys::ACL_ERROR_RT_PARAM_INVALID, message));
                }
                Work::Copy { to, from, size }
            }
        };
        Ok(Task { work, needs })
    }

    fn locate(
        &self,
        state: &State,
        address: u64,
        size: u64,
        needs: &mut Vec<Resource>,
    ) -> Outcome<Place> {
        if address == 0 {
            return Err(Failure::new(
                sys::ACL_ERROR_INVALID_PARAM,
                "an address is null",
            ));
        }
        if address >= DEVICE_ADDRESSES_START {
            let nearest = state.allocations.range(..=address).next_back();
            let device = nearest.map_or(0, |(_, &device)| device);
            let (allocation, _) = self.memories[device].locate(address, size)?;
            needs.push(Resource::Allocation(allocation.address()));
            return Ok(Place::Device { device, address });
        }
        let nearest = state
            .pinned
            .range(..=address)
            .next_back()
            .map(|(_, pinned)| pinned);
        let pinned = nearest
            .filter(|pinned| address < pinned.end())
            .map(Arc::clone);
        if let Some(pinned) = &pinned {
            if size > pinned.end() - address {
                let message = format!("{size} bytes at {address:#x} overrun their pinned buffer");
                return Err(Failure::misuse(sys::ACL_ERROR_RT_PARAM_INVALID, message));
            }
            needs.push(Resource::Pinned(pinned.address()));
        }
        Ok(Place::Host { address, pinned })
    }
}
