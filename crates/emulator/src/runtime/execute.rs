//! Doing a task's work. The runtime's state is not locked here.

use std::{ptr, slice};

use ascend_aot_sys as sys;

use super::Runtime;
use super::failure::{Failure, Outcome, catch_panic};
use super::non_finite::Watch;
use super::observers::Observers;
use super::task::{KernelLaunch, Place, Work};
use crate::checker::{Finding, LaunchCheck, Stamp, check_in_parallel};
use crate::machine::{Fault, FaultKind, Launch, Observer};
use crate::profiler;

impl Runtime {
    /// # Safety
    ///
    /// The host memory that `work` names is still valid.
    pub(super) unsafe fn execute(&self, work: &Work, stamp: &Stamp) -> Outcome {
        // A stream must finish its task whatever happens, or its waiters would sleep for ever.
        catch_panic(|| match work {
            Work::Launch(launch) => self.with_witness(launch, || self.run_kernel(launch, stamp)),
            Work::Copy { to, from, size } => {
                // SAFETY: the caller's duty is the same.
                unsafe { self.copy(to, from, *size) }?;
                self.check_transfer(stamp, to, from.device_address(), *size)
            }
            Work::Fill { to, value, size } => {
                // SAFETY: the caller's duty is the same.
                unsafe { self.fill(to, *value, *size) }?;
                self.check_transfer(stamp, to, None, *size)
            }
            Work::Fault(failure) => Err(failure.clone()),
            Work::Record(_) | Work::Wait(_) | Work::Collective(_) => Ok(()),
        })
    }

    fn run_kernel(&self, launch: &KernelLaunch, stamp: &Stamp) -> Outcome {
        let profiled = self.settings.is_profiled();
        let trial = self.trial.lock().clone();
        let mut profiler = (trial.as_ref().map(|trial| trial.lock()))
            .or_else(|| profiled.then(|| self.profilers[launch.device].lock()));
        let mut watch =
            (self.settings.stop_on_nan).then(|| Watch::new(launch, &self.memories[launch.device]));
        let mut profile = profiler
            .as_mut()
            .map(|profiler| profiler::Launch::new(profiler, &launch.kernel));
        let others = [
            profile.as_mut().map(|profile| profile as &mut dyn Observer),
            watch.as_mut().map(|watch| watch as &mut dyn Observer),
        ];
        let (check, ended) = self.run_observed(launch, others.into_iter().flatten().collect());
        if let (Ok(()), Some(profile)) = (&ended, profile) {
            profile.finish(&launch.label);
        }
        match (ended, check.map_or(Ok(()), |check| check.finish(stamp))) {
            (Ok(()), Ok(())) => watch.map_or(Ok(()), Watch::finish),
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

    /// Runs the blocks on all cores, unless one of `observers` needs to see them in order.
    fn run_observed<'a>(
        &'a self,
        launch: &'a KernelLaunch,
        observers: Vec<&mut dyn Observer>,
    ) -> (Option<LaunchCheck<'a>>, Result<(), Fault>) {
        let (kernel, memory) = (&launch.kernel, &self.memories[launch.device]);
        let unobserved = || Launch {
            blocks: launch.blocks,
            arguments: &launch.arguments,
            memory,
            step_budget: self.settings.step_budget(),
            observer: None,
        };
        if observers.is_empty() {
            let Some(checker) = &self.checker else {
                return (None, kernel.launch(unobserved()));
            };
            if let Some((check, ended)) = check_in_parallel(checker, kernel, unobserved()) {
                return (Some(check), ended);
            }
        }
        let mut check = (self.checker.as_ref())
            .map(|checker| LaunchCheck::new(checker, kernel, &launch.arguments, memory));
        let checks = check.iter_mut().map(|check| check as &mut dyn Observer);
        let others = observers
            .into_iter()
            .map(|other| other as &mut dyn Observer);
        let ended = kernel.launch(Launch {
            observer: Some(&mut Observers(checks.chain(others).collect())),
            ..unobserved()
        });
        (check, ended)
    }

    fn check_transfer(&self, stamp: &Stamp, to: &Place, from: Option<u64>, size: u64) -> Outcome {
        let Some(checker) = &self.checker else {
            return Ok(());
        };
        let checked = checker.transfer(stamp, to.device_address(), from, size);
        checked.map_err(|Finding(text)| Failure::new(sys::ACL_ERROR_RT_SUSPECT_REMOTE_ERROR, text))
    }

    /// # Safety
    ///
    /// A place on the host is valid for `size` bytes.
    unsafe fn copy(&self, to: &Place, from: &Place, size: u64) -> Outcome {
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
                // SAFETY: the caller vouches for the range.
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

    /// # Safety
    ///
    /// A place on the host is valid for `size` bytes.
    unsafe fn fill(&self, to: &Place, value: u8, size: u64) -> Outcome {
        match *to {
            Place::Device { device, address } => {
                self.memories[device].fill(address, size, value)?
            }
            // SAFETY: the caller vouches for the range.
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
