//! Submitting kernels.

use std::process;
use std::sync::OnceLock;

use ascend_aot_sys as sys;

use super::Runtime;
use super::failure::{Failure, Outcome};
use super::objects::Handle;
use super::task::{KernelLaunch, Resource, Task, Work};
use crate::machine::{Core, Purpose};

impl Runtime {
    /// Makes a launch fault on the device, after `skipped` more that run as usual.
    pub fn plant_fault(&self, skipped: u64) {
        let mut state = self.state.lock();
        state.faulty_launch = state.launches.checked_add(skipped);
    }

    pub fn sync_address(&self) -> Outcome<u64> {
        self.current_device().map(sync_address)
    }

    pub fn launch(
        &self,
        function: Handle,
        blocks: u32,
        stream: Handle,
        arguments: &[u8],
    ) -> Outcome {
        refuse_forked_child()?;
        let mut state = self.state.lock();
        let (stream, device) = (state.resolve_stream(stream)?, state.device()?);
        if blocks == 0 || arguments.is_empty() {
            return Err(Failure::invalid(
                "a launch needs at least one block, and arguments",
            ));
        }
        let function = state.functions.get(function)?;
        let binary = state.binaries.get(function.binary)?;
        let kernel = function.kernel.clone();
        if state
            .contexts
            .find(binary.context)
            .is_none_or(|context| context.device != device)
        {
            let message = format!(
                "kernel `{}` is not loaded on device {device}",
                kernel.name()
            );
            return Err(Failure::misuse(sys::ACL_ERROR_RT_PARAM_INVALID, message));
        }

        let memory = &self.memories[device];
        let allocations = kernel
            .pointers(arguments)
            .filter_map(|(_, address)| memory.find(address));
        let needs = allocations.map(|allocation| Resource::Allocation(allocation.address()));
        let needs = needs.chain([Resource::Binary(function.binary)]).collect();

        let launch = KernelLaunch {
            kernel,
            device,
            blocks,
            arguments: arguments.into(),
            witness: function.witness.clone(),
            label: crate::label::current(),
        };
        let fault = |reason: &str| {
            let message = format!("{reason}; in kernel `{}`", launch.kernel.name());
            Failure::new(launch.exception_code(), message)
        };
        let work = match silent_mistake(&launch, binary.magic) {
            Some(mistake) => Work::Fault(Failure {
                is_misuse: true,
                ..fault(&mistake)
            }),
            None if state.faulty_launch == Some(state.launches) => {
                Work::Fault(fault("planted fault"))
            }
            None => Work::Launch(launch),
        };
        state.launches += 1;
        self.submit(&mut state, stream, Task { work, needs })
    }
}

/// Fixed for each device, and in no allocation.
fn sync_address(device: usize) -> u64 {
    0x00ff_7500_0000_0000 + ((device as u64) << 20)
}

/// What is wrong with a launch that CANN would accept without a word.
fn silent_mistake(launch: &KernelLaunch, magic: u32) -> Option<String> {
    if launch.blocks > u32::from(u16::MAX) {
        let (asked, run) = (launch.blocks, launch.blocks as u16);
        return Some(format!(
            "a launch has at most 65535 blocks: a card runs {asked} as {run}"
        ));
    }
    let for_vector_cores = magic == sys::ACL_RT_BINARY_MAGIC_ELF_VECTOR_CORE;
    match launch.kernel.cores() {
        [core] if for_vector_cores == (*core == Core::Cube) => Some(format!(
            "the binary's magic {magic:#x} sends it to the wrong kind of core"
        )),
        [_] => None,
        _ => {
            let parameters = launch.kernel.parameters();
            let field = parameters
                .iter()
                .find(|field| field.purpose == Purpose::SyncAddress)?;
            let given = u64::from_le_bytes(*launch.arguments.get(field.offset..)?.first_chunk()?);
            (given != sync_address(launch.device)).then(|| {
                format!(
                    "the sync address {given:#x} is not aclrtGetHardwareSyncAddr's for this device"
                )
            })
        }
    }
}

/// A fork copies none of the threads that run launches, so the child would wait for ever.
fn refuse_forked_child() -> Outcome {
    static FIRST_TO_LAUNCH: OnceLock<u32> = OnceLock::new();
    if *FIRST_TO_LAUNCH.get_or_init(process::id) == process::id() {
        return Ok(());
    }
    Err(Failure::invalid(
        "this process was forked after a launch, and so lacks the emulator's threads; fork before \
         the first launch, or start a new program",
    ))
}
