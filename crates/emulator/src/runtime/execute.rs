//! Doing a task's work. The runtime's state is not locked here.

use std::{ptr, slice};

use ascend_aot_sys as sys;

use super::Runtime;
use super::failure::{Failure, Outcome, catch_panic};
use super::observers::Observers;
use super::task::{KernelLaunch, Place, Work};
use crate::checker::{Finding, LaunchCheck, Stamp};
use crate::machine::{Fault, FaultKind, Launch, Observer};
use crate::profiler;

impl Runtime {
    pub(super) fn execute(&self, work: &Work, stamp: &Stamp) -> Outcome {
        // A stream must finish its task whatever happens, or its waiters would sleep for ever.
        catch_panic(|| match work {
            Work::Launch(launch) => self.run_kernel(launch, stamp),
            Work::Copy { to, from, size } => {
                self.copy(to, from, *size)?;
                self.check_transfer(stamp, to, from.device_address(), *size)
            }
            Work::Fill { to, value, size } => {
                self.fill(to, *value, *size)?;
                self.check_transfer(stamp, to, None, *size)
            }
            Work::Fault(failure) => Err(failure.clone()),
            Work::Record(_) | Work::Wait(_) => Ok(()),
        })
    }

    fn run_kernel(&self, launch: &KernelLaunch, stamp: &Stamp) -> Outcome {
        let KernelLaunch {
            kernel, arguments, ..
        } = launch;
        let mut check = self
            .checker
            .as_ref()
            .map(|checker| LaunchCheck::new(checker, kernel, arguments));
        let profiled = self.settings.profile || self.settings.trace;
        let mut profiler = profiled.then(|| self.profiler.lock());
        let mut profile = profiler
            .as_mut()
            .map(|profiler| profiler::Launch::new(profiler, kernel));
        let observers = [
            check.as_mut().map(|check| check as &mut dyn Observer),
            profile.as_mut().map(|profile| profile as &mut dyn Observer),
        ];
        let mut observers = Observers(observers.into_iter().flatten().collect());
        let ended = kernel.launch(Launch {
            blocks: launch.blocks,
            arguments,
            memory: &self.memories[launch.device],
            step_budget: self.settings.budget,
            observer: if observers.0.is_empty() {
                None
            } else {
                Some(&mut observers)
            },
        });
        if let (Ok(()), Some(profile)) = (&ended, profile) {
            profile.finish();
        }
        match (ended, check.map_or(Ok(()), |check| check.finish(stamp))) {
            (Ok(()), Ok(())) => Ok(()),
            (Ok(()), Err(Finding(finding))) => Err(Failure::new(launch.exception_code(), finding)),
            (Err(fault), Ok(())) => {
                Err(Failure::new(fault_code(launch, &fault), fault.to_string()))
            }
            (Err(fault), Err(Finding(finding))) => Err(Failure::new(
                fault_code(launch, &fault),
                format!("{finding}\n{fault}"),
            )),
        }
    }

    fn check_transfer(&self, stamp: &Stamp, to: &Place, from: Option<u64>, size: u64) -> Outcome {
        let Some(checker) = &self.checker else {
            return Ok(());
        };
        let checked = checker.transfer(stamp, to.device_address(), from, size);
        checked.map_err(|Finding(text)| Failure::new(sys::ACL_ERROR_RT_SUSPECT_REMOTE_ERROR, text))
    }

    fn copy(&self, to: &Place, from: &Place, size: u64) -> Outcome {
        let len = size as usize;
        match (to, from) {
            (
                &Place::Device { device, address },
                &Place::Device {
                    device: other,
                    address: from,
                },
            ) => {
                self.memories[device].copy(address, &self.memories[other], from, size)?;
            }
            (&Place::Device { device, address }, &Place::Host { address: from, .. }) => {
                // SAFETY: the caller of `transfer` vouched for the range, and it is still there.
                let bytes = unsafe { slice::from_raw_parts(host(from), len) };
                self.memories[device].write(address, bytes)?;
            }
            (&Place::Host { address: to, .. }, &Place::Device { device, address }) => {
                // SAFETY: as above. The bytes may be uninitialised, but are only written.
                let bytes = unsafe { slice::from_raw_parts_mut(host(to), len) };
                self.memories[device].read(address, bytes)?;
            }
            (&Place::Host { address: to, .. }, &Place::Host { address: from, .. }) => {
                // SAFETY: as above.
                unsafe { ptr::copy(host(from), host(to), len) };
            }
        }
        Ok(())
    }

    fn fill(&self, to: &Place, value: u8, size: u64) -> Outcome {
        match *to {
            Place::Device { device, address } => {
                self.memories[device].fill(address, size, value)?
            }
            // SAFETY: the caller of `transfer` vouched for the range, and it is still there.
            Place::Host { address, .. } => unsafe {
                host(address).write_bytes(value, size as usize)
            },
        }
        Ok(())
    }
}

fn host(address: u64) -> *mut u8 {
    ptr::with_exposed_provenance_mut(address as usize)
}

fn fault_code(launch: &KernelLaunch, fault: &Fault) -> sys::aclError {
    let hangs = matches!(
        fault.kind,
        FaultKind::Deadlock(_) | FaultKind::BudgetExhausted(_)
    );
    match (hangs, launch.is_vector_only()) {
        (false, _) => launch.exception_code(),
        (true, true) => sys::ACL_ERROR_RT_VECTOR_CORE_TIMEOUT,
        (true, false) => sys::ACL_ERROR_RT_AICORE_TIMEOUT,
    }
}
